package verify

import (
	"errors"
	"io/fs"
	"maps"
	"path/filepath"
	"slices"

	"sitewarc/archive/container"
	"sitewarc/archive/disk"
	"sitewarc/archive/layout"
)

// checkCopySums checks the SHA256SUMS of a copy. It skips that of a working site, which
// is left from when the site was a copy, and is out of date once a run has changed it.
func (s *siteCheck) checkCopySums() error {
	if len(s.series.Releases)+len(s.series.Missing) > 0 {
		return s.checkReleases()
	}
	if s.state != nil || disk.Exists(filepath.Dir(s.layout.State())) {
		s.sumsChecked[s.dir] = true
		return nil
	}
	s.repairable = false // only a copy has such a list
	return s.checkSums(s.dir)
}

// checkSums compares the files in dir with its SHA256SUMS, if it has one. Nothing else
// shows that a WARC is gone together with its index.
func (g *group) checkSums(dir string) error {
	dir = filepath.Clean(dir)
	if g.sumsChecked[dir] {
		return nil
	}
	g.sumsChecked[dir] = true
	if disk.Exists(filepath.Join(dir, layout.CopyTempName)) {
		g.report(finding(Mismatch, dir, "the run that makes this copy has not ended, so files may be missing"))
	}
	sums, err := layout.ReadSums(dir)
	if _, unreadable := errors.AsType[*fs.PathError](err); unreadable {
		return err
	} else if err != nil && g.dir != "" { // outside a site, the list may be another tool's
		g.report(finding(Mismatch, filepath.Join(dir, layout.SumsName), "the list has a line that is no checksum"))
	}
	listed := map[string]bool{}
	for _, name := range slices.Sorted(maps.Keys(sums)) {
		local := filepath.FromSlash(name)
		if !filepath.IsLocal(local) || g.superseded[filepath.Join(dir, local)] || g.dir == "" && !container.IsFileName(local) {
			continue
		}
		listed[filepath.Join(dir, local)] = true
		if err := g.checkSum(filepath.Join(dir, local), sums[name]); err != nil {
			return err
		}
	}
	if len(listed) > 0 {
		g.reportSurplus(dir, listed)
	}
	return nil
}

func (g *group) checkSum(path, want string) error {
	severity := Mismatch // an index or a manifest can be made again
	if container.IsFileName(path) {
		severity = Lost
	}
	switch sum, err := layout.SumOf(g.ctx, path); {
	case errors.Is(err, fs.ErrNotExist):
		g.report(finding(severity, path, "the file is missing, though SHA256SUMS lists it"))
	case err != nil:
		return err
	case sum != want:
		g.report(finding(severity, path, "the file does not match its line in SHA256SUMS"))
	}
	return nil
}

// reportSurplus names the files of records in dir that SHA256SUMS does not list.
func (g *group) reportSurplus(dir string, listed map[string]bool) {
	for _, f := range g.files {
		if inside, err := filepath.Rel(dir, f.Path); err == nil && filepath.IsLocal(inside) && !listed[filepath.Clean(f.Path)] {
			g.report(finding(Mismatch, f.Path, "the file is surplus: SHA256SUMS does not list it"))
		}
	}
}
