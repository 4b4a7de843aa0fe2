package recompress

import (
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"io"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"sitewarc/archive/disk"
	"sitewarc/archive/layout"
)

// sums is a folder's list of checksums, as sha256sum reads it. A file keeps the
// line that it first got, so that packing again hides no later damage.
type sums struct {
	dir string

	mu     sync.Mutex
	byName map[string]string // "" for a file that is yet to be hashed
}

// A name that needs this has a backslash at the start of its line.
var escaper = strings.NewReplacer(`\`, `\\`, "\n", `\n`, "\r", `\r`)

func readSums(dir string) (*sums, error) {
	byName, err := layout.ReadSums(dir)
	return &sums{dir: dir, byName: byName}, err
}

// check reports whether a file is listed, and refuses one that has changed since.
func (s *sums) check(path string) (listed bool, err error) {
	s.mu.Lock()
	want := s.byName[s.nameOf(path)]
	s.mu.Unlock()
	if want == "" {
		return false, nil
	}
	sum, err := sumOf(path)
	if err == nil && hex.EncodeToString(sum) != want {
		err = refuse("%s does not match its line in %s; move it away, and run this again", path, layout.SumsName)
	}
	return true, err
}

func (s *sums) nameOf(path string) string { return filepath.ToSlash(relative(s.dir, path)) }

// add lists the files that are not listed yet.
func (s *sums) add(paths ...string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, path := range paths {
		s.byName[s.nameOf(path)] += ""
	}
}

// forget reports whether any of the files was listed.
func (s *sums) forget(paths ...string) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	before := len(s.byName)
	for _, path := range paths {
		delete(s.byName, s.nameOf(path))
	}
	return len(s.byName) < before
}

func (s *sums) write(fsys disk.FS) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	var text []byte
	for _, name := range slices.Sorted(maps.Keys(s.byName)) {
		if s.byName[name] == "" {
			sum, err := sumOf(filepath.Join(s.dir, filepath.FromSlash(name)))
			if err != nil {
				return err
			}
			s.byName[name] = hex.EncodeToString(sum)
		}
		if escaper.Replace(name) != name {
			text = append(text, '\\')
		}
		text = fmt.Appendf(text, "%s  %s\n", s.byName[name], escaper.Replace(name))
	}
	path := filepath.Join(s.dir, layout.SumsName)
	if old, _ := os.ReadFile(path); string(old) == string(text) { // no file is as good as an empty one
		return nil
	}
	return fsys.Replace(path, func(w io.Writer) error {
		_, err := w.Write(text)
		return err
	})
}

func sumOf(path string) ([]byte, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	h := sha256.New()
	_, err = io.Copy(h, file)
	return h.Sum(nil), err
}
