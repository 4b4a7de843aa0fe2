package site

import (
	"context"
	"errors"
	"fmt"
	"iter"
	"os"
	"path/filepath"

	"sitewarc/archive/capture"
	"sitewarc/archive/container"
	"sitewarc/archive/disk"
	"sitewarc/archive/layout"
	"sitewarc/archive/record"
	"sitewarc/resume"
)

// Replace puts a later edition in the place of one of the site's own sealed WARCs.
// Fill writes the same records in the same order, except that a cut may leave out
// what takedowns cover, and may turn a revisit into a whole capture with the same ID.
//
// The new file is verified, and then gets its name. From that moment any start of
// the site finishes the job, even without the state: it moves the records' rows to
// the new file, publishes the sidecar, and only then deletes the old file. Rows keep
// their IDs and serials, so cursors and the tree stay right.
//
// It returns the new WARC. Calls must not overlap with each other or with Commit.
func (s *Site) Replace(ctx context.Context, old resume.WARC, next layout.Edition, fill Filler) (resume.WARC, error) {
	if was, _ := layout.EditionOf(old.Name); !old.Sealed || !next.Replaces(was) {
		return old, fmt.Errorf("%s cannot be replaced by %s", s.PathOf(old), next.FileName())
	}
	s.stop()
	defer s.startFollowing()
	if err := s.failure(); err != nil {
		return old, err
	}
	path := filepath.Join(s.Archive(layout.Collection(old.Collection)), next.FileName())
	if err := s.writeBeside(ctx, s.PathOf(old), path, fill); err != nil {
		if _, statErr := os.Lstat(path); statErr == nil {
			s.fail(err) // it has its name, so only the next start may go on
		}
		return old, err
	}
	w, err := s.switchTo(context.WithoutCancel(ctx), old, path)
	if err == nil {
		err = s.publish()
	}
	s.fail(err)
	return w, err
}

// writeBeside writes the replacement of the WARC at old. If that is a symbolic link,
// so is the replacement, to a file in the same folder as the old one's.
func (s *Site) writeBeside(ctx context.Context, old, path string, fill Filler) error {
	target := linkTarget(old)
	if target == "" {
		return WriteVerified(ctx, s.opts.FS, path, fill, nil)
	}
	target = filepath.Join(filepath.Dir(target), filepath.Base(path))
	if err := WriteVerified(ctx, s.opts.FS, target, fill, nil); err != nil {
		return err
	}
	return s.opts.FS.Step(disk.OpLink, path, func() error { return os.Symlink(target, path) })
}

// switchTo makes the state describe the file at path in the place of old.
func (s *Site) switchTo(ctx context.Context, old resume.WARC, path string) (resume.WARC, error) {
	file, err := container.Open(path)
	if err != nil {
		return old, err
	}
	defer file.Close()
	w := old
	w.Name, w.Replaces, w.Published = filepath.Base(path), old.Name, false
	if layout.FileStem(old.Sidecar) == layout.FileStem(old.Name) {
		w.Sidecar = layout.FileStem(w.Name) + ".cdxj"
	}
	if w.Size, err = file.Size(); err != nil {
		return old, err
	}
	if err := s.opts.FS.SyncDir(filepath.Dir(path)); err != nil {
		return old, err
	}
	rows, stop := iter.Pull2(s.state.RecordsOf(old.ID))
	defer stop()
	was, _ := layout.EditionOf(old.Name)
	now, _ := layout.EditionOf(w.Name)
	return w, s.state.Update(func(tx *resume.Tx) error {
		m := &move{Site: s, tx: tx, to: &w, rows: rows, cut: now.Cuts > was.Cuts}
		err := container.Scanner[resume.Record]{Visit: capture.DescribeRecord, Emit: m.take}.Scan(ctx, file, 0)
		if _, damaged := errors.AsType[*record.DamageError](err); damaged {
			return s.NeedsRepair(err)
		} else if err != nil {
			return err
		}
		return m.finish()
	})
}

// move walks the rows of a WARC in step with the records of its replacement.
type move struct {
	*Site
	tx      *resume.Tx
	to      *resume.WARC
	rows    func() (resume.Record, error, bool)
	cut     bool // the replacement comes from a takedown
	cutTree bool
}

func (m *move) take(rec resume.Record, span container.Span) error {
	row, err := m.dropUntil(func(row resume.Record) bool {
		return row.RecordID == rec.RecordID && row.URL == rec.URL && row.Timestamp == rec.Timestamp
	})
	if err != nil {
		return err
	}
	if row == nil {
		return m.errBadReplacement()
	}
	if row.Type == rec.Type {
		if row.Offset == span.Offset && row.Length == span.Length {
			return nil
		}
		return m.tx.MoveRecord(row.ID, span.Offset, span.Length)
	}
	// It is a revisit that was made whole, and keeps its keys.
	if err := m.rewindTree(m.tx, row.ID); err != nil {
		return err
	}
	rec.SURT, rec.URLKey = row.SURT, row.URLKey
	rec.ID, rec.Serial, rec.Offset, rec.Length = row.ID, row.Serial, span.Offset, span.Length
	return register(m.tx, m.to, &rec)
}

// dropUntil forgets rows, and their files in the tree, up to one to keep.
func (m *move) dropUntil(keep func(resume.Record) bool) (*resume.Record, error) {
	for {
		row, err, ok := m.rows()
		if err != nil || !ok {
			return nil, err
		}
		if keep(row) {
			return &row, nil
		}
		if err := m.drop(row); err != nil {
			return nil, err
		}
	}
}

// drop trusts no name. A replacement that was cut short between two records, as
// by an interrupted copy of the site, must not pass for a takedown.
func (m *move) drop(row resume.Record) error {
	if !m.cut || row.Type == "warcinfo" {
		return m.errBadReplacement()
	}
	if row.Serial > 0 {
		if !m.takedowns.Covers(layout.SubjectOf(row)) {
			return m.errBadReplacement()
		}
		m.cutTree = true
		if err := m.Tree(m.opts.FS).Remove(TreeName(row)); err != nil {
			return err
		}
	}
	return m.tx.ForgetRecord(row.ID)
}

func (m *move) errBadReplacement() error {
	return fmt.Errorf("%s is named as the replacement of %s, but does not hold its records; move it out of the site", m.PathOf(*m.to), m.to.Replaces)
}

func (m *move) finish() error {
	if _, err := m.dropUntil(func(resume.Record) bool { return false }); err != nil {
		return err
	}
	if m.cutTree {
		if err := m.opts.FS.SyncAll(string(m.Dir)); err != nil {
			return err
		}
	}
	if err := m.tx.SaveWARC(m.to); err != nil {
		return err
	}
	return m.opts.FS.Step(disk.OpCommit, m.Dir.State(), func() error { return nil })
}

// publish brings the sidecars up to date, and then deletes the WARCs that have
// been replaced, since nothing refers to them any more.
func (s *Site) publish() error {
	if err := s.publishSidecars(); err != nil {
		return err
	}
	warcs, err := s.state.WARCs()
	for _, w := range warcs {
		if w.Replaces != "" && err == nil {
			err = s.deleteReplaced(w)
		}
	}
	return err
}

func (s *Site) deleteReplaced(w resume.WARC) error {
	c := layout.Collection(w.Collection)
	if err := s.opts.FS.SyncDir(s.Indexes(c)); err != nil {
		return err
	}
	if err := s.withoutReaders(func() error { return deleteWARC(s.opts.FS, filepath.Join(s.Archive(c), w.Replaces)) }); err != nil {
		return err
	}
	w.Replaces = ""
	return s.state.Update(func(tx *resume.Tx) error { return tx.SaveWARC(&w) })
}
