package layout

import (
	"context"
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

	"sitewarc/archive/disk"
	"sitewarc/archive/parallel"
)

const (
	// SumsName is the name of a copy's list of checksums.
	SumsName = "SHA256SUMS"
	// CopyTempName is that of the temporary folder in a copy that is being made.
	CopyTempName = ".sitewarc-tmp"
)

var (
	sumLine = regexp.MustCompile(`^(\\?)([0-9a-fA-F]{64}) [ *](.+)$`)
	// A name that needs this has a backslash at the start of its line.
	sumEscaper   = strings.NewReplacer(`\`, `\\`, "\n", `\n`, "\r", `\r`)
	sumUnescaper = strings.NewReplacer(`\\`, `\`, `\n`, "\n", `\r`, "\r")
)

// ReadSums returns the hex checksums that a folder lists, if any, by their files'
// slashed paths in it. The list is as sha256sum writes it.
func ReadSums(dir string) (sums map[string]string, err error) {
	path, sums := filepath.Join(dir, SumsName), map[string]string{}
	text, err := os.ReadFile(path)
	if errors.Is(err, fs.ErrNotExist) {
		return sums, nil
	}
	for line := range strings.Lines(strings.TrimPrefix(string(text), "\ufeff")) {
		switch m := sumLine.FindStringSubmatch(strings.TrimRight(line, "\r\n")); {
		case m == nil && strings.TrimSpace(line) == "":
		case m == nil:
			err = fmt.Errorf("%s has a line that is no checksum: %.80q; correct or delete it", path, line)
		case m[1] != "":
			sums[sumUnescaper.Replace(m[3])] = strings.ToLower(m[2])
		default:
			sums[m[3]] = strings.ToLower(m[2])
		}
	}
	return sums, err
}

// SumOf returns the hex SHA-256 of a file.
func SumOf(ctx context.Context, path string) (string, error) {
	file, err := os.Open(path)
	if err != nil {
		return "", err
	}
	defer file.Close()
	h := sha256.New()
	_, err = io.Copy(h, parallel.Interruptible(ctx, file))
	return hex.EncodeToString(h.Sum(nil)), err
}

// Sums is a folder's list of checksums while it is being changed. A file keeps the line
// that it first got, so that writing the list again hides no later damage.
type Sums struct {
	dir    string
	byName map[string]string // "" for a file that is yet to be hashed
}

// OpenSums reads the list of dir, which need not have one.
func OpenSums(dir string) (*Sums, error) {
	byName, err := ReadSums(dir)
	return &Sums{dir, byName}, err
}

// nameOf takes a path that starts with the folder's.
func (s *Sums) nameOf(path string) string {
	name, _ := filepath.Rel(s.dir, path)
	return filepath.ToSlash(name)
}

// Get returns the checksum that a file was listed with, or "".
func (s *Sums) Get(path string) string { return s.byName[s.nameOf(path)] }

// Paths returns those of the listed files, sorted.
func (s *Sums) Paths() (paths []string) {
	for _, name := range slices.Sorted(maps.Keys(s.byName)) {
		paths = append(paths, filepath.Join(s.dir, filepath.FromSlash(name)))
	}
	return paths
}

// Add lists the files that are not listed yet.
func (s *Sums) Add(paths ...string) {
	for _, path := range paths {
		s.byName[s.nameOf(path)] += ""
	}
}

// Forget takes files off the list, and reports whether any was on it.
func (s *Sums) Forget(paths ...string) bool {
	before := len(s.byName)
	for _, path := range paths {
		delete(s.byName, s.nameOf(path))
	}
	return len(s.byName) < before
}

// Write hashes the files that were added, and replaces the list if it has changed.
func (s *Sums) Write(ctx context.Context, fsys disk.FS) error {
	var text []byte
	for _, name := range slices.Sorted(maps.Keys(s.byName)) {
		if s.byName[name] == "" {
			sum, err := SumOf(ctx, filepath.Join(s.dir, filepath.FromSlash(name)))
			if err != nil {
				return err
			}
			s.byName[name] = sum
		}
		if sumEscaper.Replace(name) != name {
			text = append(text, '\\')
		}
		text = fmt.Appendf(text, "%s  %s\n", s.byName[name], sumEscaper.Replace(name))
	}
	path := filepath.Join(s.dir, SumsName)
	if old, _ := os.ReadFile(path); string(old) == string(text) { // no file is as good as an empty one
		return nil
	}
	return fsys.Replace(path, func(w io.Writer) error {
		_, err := w.Write(text)
		return err
	})
}
