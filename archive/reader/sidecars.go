package reader

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"sitewarc/archive/layout"
	"sitewarc/cdxj"
	"sitewarc/resume"
)

// Sidecars are derived, and one may be missing, cut short or behind its WARC. A Reader
// checks them against the sizes in the site's state or in a release's list or, in a copy,
// against the count in its report, and indexes for itself the WARCs whose sidecar fails.

// openSite opens a site's sound sidecars, and returns the WARCs that those do not cover.
func (r *Reader) openSite(dir layout.Dir) (unindexed []Place, err error) {
	takedowns, err := dir.ReadTakedowns()
	if err != nil {
		return nil, err
	}
	if !takedowns.Empty() {
		r.takedowns[string(dir)] = takedowns
	}
	series := dir.Series()
	for _, gap := range series.Gaps() {
		r.Damaged = append(r.Damaged, gap)
	}
	known := readKnown(dir)
	for _, c := range layout.Collections() {
		warcs, err := r.openCollection(series, c, known)
		for attempt := 1; errors.Is(err, fs.ErrNotExist) && attempt < 5; attempt++ { // a run has merged sidecars
			known = readKnown(dir)
			warcs, err = r.openCollection(series, c, known)
		}
		if err != nil {
			return nil, err
		}
		for _, path := range warcs {
			unindexed = append(unindexed, Place{path, string(dir), c})
		}
	}
	return unindexed, nil
}

// collectionFiles is one collection on disk, and what is wrong with it.
type collectionFiles struct {
	dir             layout.Dir
	c               layout.Collection
	warcs, sidecars []string
	unsound         map[string]bool // sidecars, by path
	unindexed       []string
	missing         []error
}

func (r *Reader) openCollection(series layout.Series, c layout.Collection, known knownFiles) (unindexed []string, err error) {
	dir := series.Dir
	files := collectionFiles{dir: dir, c: c, unsound: map[string]bool{}}
	if files.warcs, files.sidecars, err = series.CollectionFiles(c); err != nil {
		return nil, err
	}
	switch {
	case len(known.warcs) > 0:
		files.checkByState(known.warcs, known.running || dir.IsBeingWritten())
	case len(series.Releases) > 0:
		files.checkByReleases(series.Current())
	default:
		if err := files.checkByReport(); err != nil {
			return nil, err
		}
	}
	for _, path := range files.sidecars {
		folder := filepath.Dir(layout.WARCOf(path, "any.warc")) + string(filepath.Separator) // once, and not for every line
		locate := func(filename string) Place { return Place{folder + filepath.Base(filename), string(dir), c} }
		if err := r.openSidecar(path, locate, !files.unsound[path]); err != nil {
			return nil, err
		}
	}
	if len(files.unsound) > 0 {
		behind := fmt.Errorf("the indexes of the %s collection of %s are incomplete, so their WARCs are read through first", c, dir)
		if dir.CheckOurs() == nil {
			behind = dir.NeedsRepair(behind)
		}
		r.Behind = append(r.Behind, behind)
	}
	r.Damaged = append(r.Damaged, files.missing...)
	return slices.DeleteFunc(files.unindexed, func(path string) bool { return layout.Successor(path, files.warcs) != "" }), nil
}

// openSidecar notes a sidecar's size, and uses it if it is sound.
func (r *Reader) openSidecar(path string, locate func(string) Place, sound bool) error {
	if _, open := r.sidecars[path]; open {
		return nil
	}
	f, err := cdxj.Open(path)
	if err != nil {
		return err
	}
	r.sidecars[path] = f.Size()
	if !sound {
		return f.Close()
	}
	r.indexes = append(r.indexes, index{f, f.Close, locate, !layout.IsOurName(filepath.Base(path))})
	return nil
}

// knownFiles is what a site's state said of its files at one moment.
type knownFiles struct {
	warcs   []resume.WARC // none if there is no state that can be read
	running bool          // a run was writing to the site just before
}

func readKnown(dir layout.Dir) knownFiles {
	known := knownFiles{running: dir.IsBeingWritten()}
	state, err := resume.OpenReadOnly(dir.State())
	if err != nil {
		return known
	}
	defer state.Close()
	known.warcs, _ = state.WARCs() // an error gives none
	return known
}

// checkByState trusts the sidecars that a run is publishing meanwhile.
func (f *collectionFiles) checkByState(known []resume.WARC, running bool) {
	sidecarOf := map[string]string{} // by the stem of a WARC
	for _, w := range known {
		if w.Collection != string(f.c) {
			continue
		}
		sidecar := filepath.Join(f.dir.Indexes(f.c), w.Sidecar)
		sidecarOf[layout.FileStem(w.Name)] = sidecar
		info, err := os.Stat(sidecar)
		if !running && (err != nil || !w.Published || info.Size() != w.IndexSize) {
			f.unsound[sidecar] = true
		}
		if path := f.dir.PathOf(w); !running && !f.has(path) {
			f.missing = append(f.missing, f.dir.NeedsRepair(fmt.Errorf("%s is missing", path)))
		}
	}
	for _, path := range f.warcs {
		sidecar, isKnown := sidecarOf[layout.FileStem(path)]
		if !isKnown {
			sidecar = layout.SidecarOf(path)
		}
		if f.unsound[sidecar] || !slices.Contains(f.sidecars, sidecar) && (!running || sidecar == layout.SidecarOf(path)) {
			f.unindexed = append(f.unindexed, path)
		}
	}
}

// has reports whether the WARC at path is there, sealed or not, or a later edition of it.
func (f *collectionFiles) has(path string) bool {
	_, found := slices.BinarySearch(f.warcs, strings.TrimSuffix(path, layout.OpenSuffix))
	return found || slices.Contains(f.warcs, path) || layout.Successor(path, f.warcs) != ""
}

// checkByReleases trusts a sidecar that has the size which its release gives.
func (f *collectionFiles) checkByReleases(released map[string]layout.ReleasedFile) {
	for _, path := range f.sidecars {
		if info, err := os.Stat(path); err != nil || info.Size() != released[path].Size {
			f.unsound[path] = true
		}
	}
	for _, path := range f.warcs {
		if own := layout.SidecarOf(path); f.unsound[own] || !slices.Contains(f.sidecars, own) {
			f.unindexed = append(f.unindexed, path)
		}
	}
}

// checkByReport counts the lines of the sidecars. If they are too few, it cannot tell
// which is short, and trusts none.
func (f *collectionFiles) checkByReport() error {
	var lines int64
	merged := false
	for _, path := range f.sidecars {
		n, err := countLines(path)
		if err != nil {
			return err
		}
		lines, f.unsound[path] = lines+n, n == 0
		merged = merged || !slices.ContainsFunc(f.warcs, func(warc string) bool { return layout.SidecarOf(warc) == path })
	}
	short := lines < reportedCaptures(f.dir, f.c)
	for _, path := range f.warcs {
		own := layout.SidecarOf(path)
		if empty, has := f.unsound[own]; short || empty || !has && !merged {
			f.unindexed = append(f.unindexed, path)
		}
	}
	clear(f.unsound)
	for _, path := range f.sidecars {
		if short {
			f.unsound[path] = true
		}
	}
	return nil
}

func countLines(path string) (int64, error) {
	file, err := cdxj.OpenShared(path)
	if err != nil {
		return 0, err
	}
	defer file.Close()
	var lines lineCounter
	_, err = io.Copy(&lines, file)
	return int64(lines), err
}

type lineCounter int64

func (n *lineCounter) Write(p []byte) (int, error) {
	*n += lineCounter(bytes.Count(p, []byte("\n")))
	return len(p), nil
}

// reportedCaptures returns 0 if there is no report.
func reportedCaptures(dir layout.Dir, c layout.Collection) int64 {
	var report struct {
		Collections map[layout.Collection]resume.Totals `json:"collections"`
	}
	text, _ := os.ReadFile(dir.Report())
	_ = json.Unmarshal(text, &report)
	return report.Collections[c].Captures
}
