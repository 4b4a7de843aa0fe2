package verify

import (
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"io"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"

	"sitewarc/archive/container"
	"sitewarc/archive/layout"
)

// checkPackedSums checks a packed copy's list. A working site's, left from
// when it was one, is out of date as soon as a run changes the site.
func (s *siteCheck) checkPackedSums() error {
	if s.state != nil {
		s.summed[s.dir] = true
		return nil
	}
	s.repairable = false // only a copy has such a list
	return s.checkSums(s.dir)
}

// checkSums checks the WARCs that dir's SHA256SUMS lists, if it has one. Only
// that shows a whole file gone from a copy that has no indexes.
func (g *group) checkSums(dir string) error {
	if dir = filepath.Clean(dir); g.summed[dir] {
		return nil
	}
	g.summed[dir] = true
	sums, err := layout.ReadSums(dir)
	if _, unreadable := errors.AsType[*fs.PathError](err); unreadable { // another tool may list other things too
		return err
	}
	for _, name := range slices.Sorted(maps.Keys(sums)) {
		if local := filepath.FromSlash(name); filepath.IsLocal(local) && container.IsFileName(local) {
			if err := g.checkSum(filepath.Join(dir, local), sums[name]); err != nil {
				return err
			}
		}
	}
	return nil
}

func (g *group) checkSum(path, want string) error {
	file, err := os.Open(path)
	if errors.Is(err, fs.ErrNotExist) {
		g.report(finding(Lost, path, "the file is missing, though SHA256SUMS lists it"))
		return nil
	}
	if err != nil {
		return err
	}
	defer file.Close()
	h := sha256.New()
	for err == nil {
		if err = g.ctx.Err(); err == nil {
			_, err = io.CopyN(h, file, 8<<20)
		}
	}
	if !errors.Is(err, io.EOF) {
		return err
	}
	if hex.EncodeToString(h.Sum(nil)) != want {
		g.report(finding(Lost, path, "the file does not match its line in SHA256SUMS"))
	}
	return nil
}
