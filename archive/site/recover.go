package site

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"sitewarc/archive/layout"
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
		return s.NeedsRepair(errors.New("a repair of this site did not finish"))
	}
	files, err := s.survey()
	if err != nil {
		return err
	}
	if err := s.makeFolders(); err != nil {
		return err
	}
	for _, f := range files {
		if err := s.deleteLeftovers(ctx, f); err != nil {
			return err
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
	leftovers []string
}

// survey returns the site's WARCs. It refuses a site that has lost committed
// bytes: revisits would be written against originals that are gone.
func (s *Site) survey() ([]*foundWARC, error) {
	known, err := s.state.WARCs()
	if err != nil {
		return nil, err
	}
	if len(known) == 0 && !s.opts.Repairing {
		// The sidecars speak for a state that is lost, and are about to be replaced.
		if gaps, err := s.Gaps(); err != nil {
			return nil, err
		} else if len(gaps) > 0 {
			return nil, s.NeedsRepair(gaps[0])
		}
	}
	files, err := findWARCs(s.Dir, known)
	if err != nil {
		return nil, err
	}
	return pairEditions(files)
}

// findWARCs pairs the files on disk with those that a state knows, each of which
// must be there with all its bytes.
func findWARCs(l layout.Dir, known []resume.WARC) ([]*foundWARC, error) {
	var files []*foundWARC
	byName := map[string]*foundWARC{}
	for _, c := range layout.Collections() {
		paths, _, err := layout.CollectionFiles(string(l), c)
		if err != nil {
			return nil, err
		}
		for _, path := range paths {
			info, err := os.Stat(path)
			if errors.Is(err, fs.ErrNotExist) && slices.ContainsFunc(known, func(w resume.WARC) bool { return w.Replaces == filepath.Base(path) }) {
				continue // a link that was being deleted after its file
			} else if err != nil {
				return nil, err
			}
			name := strings.TrimSuffix(filepath.Base(path), layout.OpenSuffix)
			if name != filepath.Base(path) && !layout.IsOurName(name) {
				continue // another tool is writing it
			}
			found := &foundWARC{WARC: resume.WARC{Name: name, Collection: string(c), Sidecar: layout.FileStem(name) + ".cdxj"}, path: path, size: info.Size()}
			files = append(files, found)
			if other := byName[name]; other != nil && other.path+layout.OpenSuffix == path {
				continue // a leftover
			} else if other != nil {
				return nil, fmt.Errorf("%s and %s have one name, so pywb would confuse them; move one of them away", other.path, path)
			}
			byName[name] = found
		}
	}
	for _, w := range known {
		f := byName[w.Name]
		switch {
		case f == nil || f.Collection != w.Collection:
			return nil, l.NeedsRepair(fmt.Errorf("%s is missing", l.PathOf(w)))
		case f.size < w.Size || (w.Sealed && f.size > w.Size):
			return nil, l.NeedsRepair(fmt.Errorf("%s has %d bytes, but %d were written", f.path, f.size, w.Size))
		}
		f.WARC = w
	}
	return files, nil
}
