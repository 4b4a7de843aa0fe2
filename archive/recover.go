package archive

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"sitewarc/resume"
)

// recover makes the state describe the WARCs on disk, and seals them all. It
// reads whatever the state does not cover: the tail of a file after a crash, or
// every file if the state is lost. It may itself be cut off at any point.
func (s *Site) recover(ctx context.Context) error {
	repairing, err := s.state.Get(resume.Repairing)
	if err != nil {
		return err
	}
	if repairing != 0 && !s.opts.Repairing {
		return s.needsRepair(errors.New("a repair of this site did not finish"))
	}
	files, err := s.survey()
	if err == nil {
		files, err = pairEditions(files)
	}
	if err != nil {
		return err
	}
	if err := s.makeFolders(); err != nil {
		return err
	}
	for _, f := range files {
		if _, err := os.Stat(filepath.Join(s.Indexes(Collection(f.Collection)), f.Sidecar)); err != nil && f.Published {
			f.Published = false
			if err := s.state.Update(func(tx *resume.Tx) error { return tx.SaveWARC(&f.WARC) }); err != nil {
				return err
			}
		}
		if !f.Sealed {
			if err := s.adopt(ctx, f); err != nil {
				return err
			}
		}
		if f.successor != "" {
			if _, err := s.switchTo(ctx, f.WARC, f.successor); err != nil {
				return err
			}
		}
	}
	return nil
}

// foundWARC is a file on disk, and what the state knows of it, if anything.
type foundWARC struct {
	resume.WARC
	path string
	size int64

	successor string // the path of a replacement that the state does not know yet
}

// survey pairs the files with the state, and refuses a site that has lost
// committed bytes: revisits would be written against originals that are gone.
func (s *Site) survey() ([]*foundWARC, error) {
	var files []*foundWARC
	byName := map[string]*foundWARC{}
	for _, c := range Collections() {
		paths, _, err := CollectionFiles(string(s.Layout), c)
		if err != nil {
			return nil, err
		}
		for _, path := range paths {
			info, err := os.Stat(path)
			if err != nil {
				return nil, err
			}
			name := strings.TrimSuffix(filepath.Base(path), OpenSuffix)
			if name != filepath.Base(path) && !IsOurName(name) {
				continue // another tool is writing it
			}
			if other := byName[name]; other != nil {
				return nil, fmt.Errorf("%s and %s have one name, so pywb would confuse them; move one of them away", other.path, path)
			}
			byName[name] = &foundWARC{WARC: resume.WARC{Name: name, Collection: string(c), Sidecar: fileStem(name) + ".cdxj"}, path: path, size: info.Size()}
			files = append(files, byName[name])
		}
	}
	known, err := s.state.WARCs()
	if len(known) == 0 && err == nil && !s.opts.Repairing {
		// The sidecars speak for a state that is lost, and are about to be replaced.
		gaps, err := s.Gaps()
		if len(gaps) > 0 {
			err = s.needsRepair(gaps[0])
		}
		return files, err
	}
	for _, w := range known {
		f := byName[w.Name]
		switch {
		case f == nil || f.Collection != w.Collection:
			return nil, s.needsRepair(fmt.Errorf("%s is missing", s.PathOf(w)))
		case f.size < w.Size || (w.Sealed && f.size > w.Size):
			return nil, s.needsRepair(fmt.Errorf("%s has %d bytes, but %d were written", f.path, f.size, w.Size))
		}
		f.WARC = w
	}
	return files, err
}
