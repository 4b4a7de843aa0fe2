package site

import (
	"bufio"
	"errors"
	"io"
	"path/filepath"
	"slices"

	"sitewarc/archive/capture"
	"sitewarc/archive/disk"
	"sitewarc/archive/layout"
	"sitewarc/archive/reader"
	"sitewarc/resume"
)

// openWARC is the file that a collection's entries are appended to.
type openWARC struct {
	resume.WARC // whose Size runs ahead of the state during a commit
	path        string
	file        *disk.File
	buffer      *bufio.Writer
	synced      int64
}

// Commit appends entries, syncs them, and records them in one transaction with
// whatever also changes. An entry that the site has already is left out. Calls
// that overlap take turns, and after one fails all do.
func (s *Site) Commit(entries []*capture.Entry, also func(*resume.Tx) error) error {
	s.committing.Lock()
	defer s.committing.Unlock()
	if err := s.failure(); err != nil {
		return err
	}
	var full []*openWARC
	err := s.state.Update(func(tx *resume.Tx) error {
		if err := s.appendAll(tx, entries, &full); err != nil {
			s.dropUnsynced()
			return err
		}
		if also != nil {
			if err := also(tx); err != nil {
				return err
			}
		}
		return s.opts.FS.Step(disk.OpCommit, s.Dir.State(), func() error { return nil })
	})
	for _, w := range full {
		if err == nil {
			err = s.seal(&w.WARC)
		}
	}
	if err == nil && len(full) > 0 {
		err = s.publishSidecars()
	}
	s.fail(err)
	s.signalCommit()
	return err
}

// appendAll also adds the WARCs that it filled and closed to full.
func (s *Site) appendAll(tx *resume.Tx, entries []*capture.Entry, full *[]*openWARC) error {
	for _, e := range entries {
		wanted, receipt, err := s.wanted(tx, e)
		if err != nil {
			return err
		}
		e.SetReceipt(receipt)
		if receipt.Duplicate {
			continue
		}
		if w := s.writing[e.Collection()]; w != nil && w.Size+e.Size() > s.opts.WARCSize {
			// Sync now: a revisit in the next file may refer to this one.
			if err := w.sync(tx); err != nil {
				return err
			}
			delete(s.writing, e.Collection())
			if err := w.file.Close(); err != nil {
				return err
			}
			*full = append(*full, w)
		}
		if s.writing[e.Collection()] == nil {
			if err := s.startWARC(tx, e.Collection()); err != nil {
				return err
			}
			receipt.Bytes += s.writing[e.Collection()].Size
			e.SetReceipt(receipt)
		}
		if err := s.writing[e.Collection()].append(tx, e, wanted); err != nil {
			return err
		}
	}
	for _, w := range s.writing {
		if err := w.sync(tx); err != nil {
			return err
		}
	}
	return nil
}

// wanted numbers an entry's capture, and says which of its records to write. None is
// wanted if the site has the capture, or if it is taken down. An import also leaves
// out each record that the site has under its ID.
func (s *Site) wanted(tx *resume.Tx, e *capture.Entry) ([]bool, capture.Receipt, error) {
	records, receipt := e.Records(), e.Receipt()
	wanted := make([]bool, len(records))
	receipt.Bytes = 0
	for i := range records {
		rec := &records[i]
		rec.Collection = string(e.Collection())
		// A source may end up at another URL than the one that was queued.
		if !s.opts.Importing && capture.IsVersion(rec) && s.takedowns.Covers(layout.SubjectOf(*rec)) {
			return nil, capture.Receipt{Duplicate: true}, nil
		}
		same, err := number(tx, rec)
		if same != nil && s.opts.Importing {
			same, err = sameImported(tx, rec)
		}
		if same != nil {
			return nil, capture.Receipt{RecordID: same.RecordID, Duplicate: true}, nil
		}
		if s.opts.Importing && err == nil {
			same, err = tx.SameRecord(rec)
		}
		if err != nil {
			return nil, receipt, err
		}
		if same == nil {
			wanted[i], receipt.Bytes = true, receipt.Bytes+rec.Length
		}
	}
	// Only the request beside it shows that a reply is to a POST, so that goes with it
	// even if the site has it elsewhere, as it does after losing the reply.
	if reply := slices.IndexFunc(records, func(rec resume.Record) bool { return rec.Request.Method != "" }); reply >= 0 && wanted[reply] {
		for i, rec := range records {
			if rec.Type == "request" && !wanted[i] {
				wanted[i], receipt.Bytes = true, receipt.Bytes+rec.Length
			}
		}
	}
	receipt.Duplicate = receipt.Bytes == 0
	return wanted, receipt, nil
}

func (s *Site) startWARC(tx *resume.Tx, c layout.Collection) error {
	stem := layout.NewName(string(c), s.started)
	s.started++
	w := &openWARC{WARC: resume.WARC{Name: stem + ".warc.gz", Collection: string(c), Imported: s.opts.Importing, Sidecar: stem + ".cdxj"}}
	w.path = s.PathOf(w.WARC)
	info, err := capture.WarcinfoEntry(layout.Warcinfo{Software: s.opts.Software, Filename: w.Name, Collection: c, Imported: w.Imported, Tree: s.keepsTree})
	if err != nil {
		return err
	}
	defer info.Close()
	if w.file, err = s.opts.FS.Create(w.path); err != nil {
		return err
	}
	w.buffer = bufio.NewWriterSize(w.file, 256<<10)
	s.writing[c] = w
	if err := s.opts.FS.SyncDir(filepath.Dir(w.path)); err != nil {
		return err
	}
	if err := tx.SaveWARC(&w.WARC); err != nil {
		return err
	}
	return w.append(tx, info, []bool{true})
}

func (w *openWARC) append(tx *resume.Tx, e *capture.Entry, wanted []bool) error {
	members := e.Members()
	for i := range e.Records() {
		rec := &e.Records()[i]
		if !wanted[i] {
			if _, err := io.CopyN(io.Discard, members, rec.Length); err != nil {
				return err
			}
			continue
		}
		if _, err := io.CopyN(w.buffer, members, rec.Length); err != nil {
			return err
		}
		rec.Offset = w.Size
		w.Size += rec.Length
		if err := register(tx, &w.WARC, rec); err != nil {
			return err
		}
	}
	return nil
}

// sync makes what was appended durable, and only then tells the state.
func (w *openWARC) sync(tx *resume.Tx) error {
	if w.synced == w.Size {
		return nil
	}
	if err := w.buffer.Flush(); err != nil {
		return err
	}
	if err := w.file.Sync(); err != nil {
		return err
	}
	w.synced = w.Size
	return tx.SaveWARC(&w.WARC)
}

// dropUnsynced cuts off what a failed commit wrote. After a failed sync the
// system may show bytes that never reached the disk, and recovery would adopt them.
func (s *Site) dropUnsynced() {
	for _, w := range s.writing {
		_ = s.opts.FS.Truncate(w.path, w.synced) // nothing more can be done on a failing disk
	}
}

func (s *Site) sealAll() error {
	for c, w := range s.writing {
		delete(s.writing, c)
		if err := w.file.Close(); err != nil {
			return err
		}
		if err := s.seal(&w.WARC); err != nil {
			return err
		}
	}
	return nil
}

// seal gives a closed WARC its final name. Its sidecar must be published next.
func (s *Site) seal(w *resume.WARC) error {
	open := s.PathOf(*w)
	w.Sealed, w.Published = true, false
	err := s.withoutReaders(func() error { return s.opts.FS.Rename(open, s.PathOf(*w)) })
	if err != nil {
		return err
	}
	return s.state.Update(func(tx *resume.Tx) error { return tx.SaveWARC(w) })
}

// withoutReaders runs change while we have no WARC open for reading, as Windows demands.
func (s *Site) withoutReaders(change func() error) error {
	s.reading.Lock()
	defer s.reading.Unlock()
	err := s.reader.Close()
	s.reader = &reader.Reader{}
	return errors.Join(err, change())
}
