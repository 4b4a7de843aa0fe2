package recompress

import (
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"

	"sitewarc/archive/disk"
)

const sumsName = "SHA256SUMS"

// sums is a folder's list of checksums, as sha256sum reads it. A file keeps the
// line that it first got, so that packing again hides no later damage.
type sums struct {
	dir string

	mu     sync.Mutex
	byName map[string]string // "" for a file that is yet to be hashed
}

var (
	sumLine = regexp.MustCompile(`^(\\?)([0-9a-fA-F]{64}) [ *](.+)$`)
	// A name that needs these has a backslash at the start of its line.
	escaper   = strings.NewReplacer(`\`, `\\`, "\n", `\n`, "\r", `\r`)
	unescaper = strings.NewReplacer(`\\`, `\`, `\n`, "\n", `\r`, "\r")
)

func readSums(dir string) (*sums, error) {
	s := &sums{dir: dir, byName: map[string]string{}}
	text, err := os.ReadFile(filepath.Join(dir, sumsName))
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	for line := range strings.Lines(strings.TrimPrefix(string(text), "\ufeff")) {
		switch m := sumLine.FindStringSubmatch(strings.TrimRight(line, "\r\n")); {
		case m == nil && strings.TrimSpace(line) == "":
		case m == nil:
			return nil, fmt.Errorf("%s has a line that is no checksum: %.80q; correct it, or name another folder", filepath.Join(dir, sumsName), line)
		case m[1] != "":
			s.byName[unescaper.Replace(m[3])] = m[2]
		default:
			s.byName[m[3]] = m[2]
		}
	}
	return s, nil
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
	path := filepath.Join(s.dir, sumsName)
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
