package site

import (
	"errors"
	"os"

	"sitewarc/archive/reader"
	"sitewarc/resume"
)

// CatchUpOrphans gives their files in the tree to the imported revisits that were
// passed over because their original came later. It must not overlap with Commit.
func (s *Site) CatchUpOrphans() error {
	s.stop()
	defer s.startFollowing()
	warcs, err := s.state.WARCs()
	for _, w := range warcs {
		if w.Imported && err == nil && s.tree.written > 0 {
			err = s.catchUpIn(w)
		}
	}
	return err
}

func (s *Site) catchUpIn(w resume.WARC) error {
	for rec, err := range s.state.RecordsOf(w.ID) {
		if err != nil || rec.ID > s.tree.written {
			return err
		}
		if rec.Type != "revisit" || rec.Serial == 0 {
			continue
		}
		if _, err := os.Lstat(s.Tree(s.opts.FS).Meta(TreeName(rec))); err == nil {
			continue
		}
		switch err := s.Read(rec, func(*reader.Response) error { return nil }); {
		case err == nil:
			return s.state.Update(func(tx *resume.Tx) error { return s.rewindTree(tx, rec.ID) })
		case !errors.Is(err, reader.ErrNoOriginal):
			return err
		}
	}
	return nil
}
