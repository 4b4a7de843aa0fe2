package site

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"

	"sitewarc/archive/capture"
	"sitewarc/archive/layout"
	"sitewarc/cdxj"
	"sitewarc/resume"
)

// maxSidecars is the most that a run leaves in a collection. pywb opens them all
// for each lookup, and silently skips those past its limit of open files.
const maxSidecars = 32

// sidecarsOf groups the WARCs by the path of the sidecar that lists them.
func sidecarsOf(l layout.Dir, warcs []resume.WARC) map[string][]resume.WARC {
	groups := map[string][]resume.WARC{}
	for _, w := range warcs {
		path := filepath.Join(l.Indexes(layout.Collection(w.Collection)), w.Sidecar)
		groups[path] = append(groups[path], w)
	}
	return groups
}

func unpublished(w resume.WARC) bool { return !w.Published }

// checkSidecar returns an error if the sidecar of these WARCs is gone, or has lost
// or gained bytes since it was published.
func checkSidecar(path string, warcs []resume.WARC) error {
	info, err := os.Stat(path)
	if err == nil && info.Size() != warcs[0].IndexSize {
		err = fmt.Errorf("%s has %d bytes, but %d were written", path, info.Size(), warcs[0].IndexSize)
	}
	return err
}

// publishSidecars makes the index files say what the state says: it writes those
// that are out of date or damaged, then removes those of ours that list nothing any more.
func (s *Site) publishSidecars() error {
	s.publishing.Lock()
	defer s.publishing.Unlock()
	warcs, err := s.state.WARCs()
	if err != nil {
		return err
	}
	groups := sidecarsOf(s.Dir, warcs)
	for path, group := range groups {
		if slices.ContainsFunc(group, unpublished) || checkSidecar(path, group) != nil {
			if err := s.writeSidecar(path, group); err != nil {
				return err
			}
		}
	}
	for _, c := range layout.Collections() {
		paths, err := layout.FilesIn(s.Indexes(c), layout.IsOurName)
		if err != nil {
			return err
		}
		for _, path := range paths {
			if groups[path] == nil && filepath.Ext(path) == ".cdxj" {
				if err := layout.RemoveSidecar(s.opts.FS, path); err != nil {
					return err
				}
			}
		}
	}
	return nil
}

func (s *Site) writeSidecar(path string, warcs []resume.WARC) error {
	sorter := cdxj.NewSorter(s.Temp())
	defer sorter.Close()
	var text []byte
	for _, w := range warcs {
		filename := filepath.Base(s.PathOf(w))
		for rec, err := range s.state.RecordsOf(w.ID) {
			if err == nil && cdxj.HasMethod(rec.SURT) {
				rec.Request, err = s.state.RequestOf(rec.ID)
			}
			if err == nil && rec.SURT != "" {
				rec.Filename = filename
				text = capture.LineOf(rec).Append(text[:0])
				err = sorter.Add(text)
			}
			if err != nil {
				return err
			}
		}
	}
	if err := layout.WriteSidecar(s.opts.FS, path, sorter); err != nil {
		return err
	}
	info, err := os.Stat(path)
	if err != nil {
		return err
	}
	return s.updateWARCs(warcs, func(tx *resume.Tx, w resume.WARC) error { return tx.MarkPublished(w, info.Size()) })
}

// mergeSidecars gives all of a crowded collection's WARCs one sidecar.
func (s *Site) mergeSidecars() error {
	all, err := s.state.WARCs()
	if err != nil {
		return err
	}
	for _, c := range layout.Collections() {
		warcs := slices.DeleteFunc(slices.Clone(all), func(w resume.WARC) bool { return w.Collection != string(c) })
		if len(sidecarsOf(s.Dir, warcs)) <= maxSidecars {
			continue
		}
		merged := layout.NewName("merged", 0) + ".cdxj"
		err := s.updateWARCs(warcs, func(tx *resume.Tx, w resume.WARC) error {
			w.Sidecar, w.Published = merged, false
			return tx.SaveWARC(&w)
		})
		if err != nil {
			return err
		}
	}
	return s.publishSidecars()
}

func (s *Site) updateWARCs(warcs []resume.WARC, update func(*resume.Tx, resume.WARC) error) error {
	return s.state.Update(func(tx *resume.Tx) error {
		for _, w := range warcs {
			if err := update(tx, w); err != nil {
				return err
			}
		}
		return nil
	})
}
