package verify

import (
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"

	"sitewarc/archive/disk"
	"sitewarc/archive/layout"
	"sitewarc/resume"
)

// openState opens the site's state if it has a usable one. It returns a function that closes it.
func (s *siteCheck) openState() (closeState func(), err error) {
	path, cleanUp, err := safePathOf(s.layout.State())
	if err == nil {
		s.state, err = openIntact(path)
	}
	if err == nil {
		return func() { _ = s.state.Close(); cleanUp() }, nil // it was only read
	}
	cleanUp()
	switch {
	case errors.Is(err, fs.ErrNotExist): // a packed copy has neither state nor tree
		if _, err := os.Stat(s.layout.Tree(disk.FS{}).Dir); err == nil {
			s.reportUnfinished(finding(Note, s.layout.State(), "there is no state, so the capture tree was not checked"))
		}
	case errors.Is(err, resume.ErrForeign):
		s.report(finding(Note, s.layout.State(), "%v, so it was not checked", resume.ErrForeign))
	case resume.IsCorrupt(err):
		s.report(finding(Mismatch, s.layout.State(), "the state database is damaged"))
	default:
		return nil, err
	}
	return func() {}, nil
}

func openIntact(path string) (*resume.DB, error) {
	db, err := resume.OpenReadOnly(path)
	if err != nil {
		return nil, err
	}
	if err := db.CheckIntegrity(); err != nil {
		return nil, errors.Join(err, db.Close())
	}
	return db, nil
}

// safePathOf returns a path at which the database can be read without changing the
// site. That is the path of a temporary copy if the database was not closed cleanly,
// since SQLite would then recover it, even for a reader.
func safePathOf(path string) (safe string, cleanUp func(), err error) {
	cleanUp = func() {}
	if closed, err := wasClosed(path); closed || err != nil {
		return path, cleanUp, err
	}
	dir, err := os.MkdirTemp("", "sitewarc-state-*")
	if err != nil {
		return "", cleanUp, errors.New(err.Error()) // unwrapped, or the caller could take it for a missing state
	}
	safe, cleanUp = filepath.Join(dir, filepath.Base(path)), func() { _ = os.RemoveAll(dir) }
	for _, suffix := range []string{"", "-wal", "-journal"} {
		if err := copyFile(safe+suffix, path+suffix); err != nil && !errors.Is(err, fs.ErrNotExist) {
			return "", cleanUp, err
		}
	}
	return safe, cleanUp, nil
}

// wasClosed reports whether the database is one plain file, with no journal
// and not marked as using a write-ahead log.
func wasClosed(path string) (bool, error) {
	const writeVersionAt, writeAheadLog = 18, 2
	file, err := os.Open(path)
	if err != nil {
		return false, err
	}
	defer file.Close()
	var version [1]byte
	if _, err := file.ReadAt(version[:], writeVersionAt); err != nil && !errors.Is(err, io.EOF) {
		return false, err
	}
	_, noJournal := os.Stat(path + "-journal")
	_, noLog := os.Stat(path + "-wal")
	return version[0] != writeAheadLog && noJournal != nil && noLog != nil, nil
}

func copyFile(to, from string) error {
	in, err := os.Open(from)
	if err != nil {
		return err
	}
	defer in.Close()
	out, err := os.Create(to)
	if err != nil {
		return err
	}
	_, err = io.Copy(out, in)
	return errors.Join(err, out.Close())
}

// compareFilesWithState compares the files on disk with those that the state knows.
func (s *siteCheck) compareFilesWithState() error {
	var known []resume.WARC
	if s.state != nil {
		repairing, err := s.state.Get(resume.Repairing)
		if err == nil {
			known, err = s.state.WARCs()
		}
		if err != nil {
			return err
		}
		if repairing != 0 {
			s.report(finding(Mismatch, s.dir, "a repair of this site did not finish"))
		}
	}
	for _, w := range known {
		name := fileName{layout.Collection(w.Collection), w.Name}
		if f := s.byName[name]; f != nil {
			f.state = &w
		} else {
			s.reportMissing(name, "the state")
		}
	}
	for _, f := range s.files {
		s.compareFile(f)
	}
	return nil
}

func (s *siteCheck) compareFile(f *file) {
	switch w := f.state; {
	case w != nil && f.size < w.Size:
		s.report(finding(Lost, f.Path, "the file ends here, but %d bytes were written", w.Size).at(f.size, w.Size-f.size))
	case w != nil && w.Sealed && f.size > w.Size:
		s.report(finding(Mismatch, f.Path, "the file has grown since it was sealed").at(w.Size, f.size-w.Size))
	case w != nil && w.Sealed && f.open():
		s.report(finding(Mismatch, f.Path, "the file was sealed, but is named as if it were being written"))
	case f.open() || w != nil && !w.Sealed:
		s.reportUnfinished(finding(Note, f.Path, "a run stopped before it had sealed this file"))
	case w == nil && s.state != nil:
		s.reportUnfinished(finding(Note, f.Path, "the state does not know this file yet"))
	}
}

// readState adds the state's records to the comparison, except those already reported as lost.
func (s *siteCheck) readState() error {
	for _, f := range s.files {
		if f.state == nil {
			continue
		}
		for rec, err := range s.state.RecordsOf(f.state.ID) {
			if err = errors.Join(err, s.ctx.Err()); err == nil && !f.isLost(rec.Offset) {
				err = s.listings.add(f, rec.Offset, stateListing, fromListing, stateHash(rec, f.state.Imported))
			}
			if err != nil {
				return err
			}
		}
	}
	return nil
}
