package folder

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"runtime"
	"strings"
	"syscall"

	"sitewarc/archive/disk"
	"sitewarc/fetch/wiki/mediawiki"
)

const (
	maxName = 255 // bytes, on nearly all file systems
	maxStem = 100 // of a substitute, which then fits on the others too
	// mark sets a substitute apart: an escaped title never holds it.
	mark = "@"
)

var substituteName = regexp.MustCompile(mark + `[0-9a-f]{16}(\.|$)`)

// limits are the names that a file system cannot keep, or keep apart.
type limits struct {
	foldsCase bool
	windows   bool // it refuses what Windows does
}

// probeLimits finds out by trying names that no title has.
func probeLimits(dir string) (limits, error) {
	probe, starred := filepath.Join(dir, mark+"Probe"), filepath.Join(dir, mark+"*")
	if err := os.MkdirAll(probe, 0o777); err != nil {
		return limits{}, err
	}
	_, err := os.Lstat(filepath.Join(dir, mark+"probe"))
	l := limits{foldsCase: err == nil, windows: runtime.GOOS == "windows" || os.MkdirAll(starred, 0o777) != nil}
	_ = os.Remove(starred) // it may not have been made
	return l, os.Remove(probe)
}

// unfitForWindows knows only the characters that an escaped title can hold.
func unfitForWindows(name string) bool {
	return strings.Contains(name, "*") || strings.HasSuffix(name, ".") || disk.IsDeviceName(name)
}

func (l limits) allow(name string) bool {
	return len(name) <= maxName && filepath.IsLocal(name) && name != "." && (!l.windows || !unfitForWindows(name))
}

// substitute returns the name for a title that cannot have its own: the start of
// that, and a hash of the whole title.
func substitute(title string) string {
	var stem strings.Builder
	for _, r := range title {
		escaped := mediawiki.EscapeTitle(string(r))
		if r == '*' || r == '.' {
			escaped = fmt.Sprintf("%%%02X", r)
		}
		if stem.Len()+len(escaped) > maxStem {
			break
		}
		stem.WriteString(escaped)
	}
	sum := sha256.Sum256([]byte(title))
	return fmt.Sprintf("%s%s%x", &stem, mark, sum[:8])
}

// nameOf returns the name of the directory that a title has, or would get. A title
// keeps its substitute even where it would no longer need one.
func (f *Folder) nameOf(title string) (string, error) {
	own, other := mediawiki.EscapeTitle(title), substitute(title)
	if !f.limits.allow(own) {
		return other, nil
	}
	if _, err := os.Lstat(f.path(other)); !errors.Is(err, fs.ErrNotExist) {
		return other, err
	}
	if _, err := os.Lstat(f.path(own)); errors.Is(err, syscall.ENAMETOOLONG) {
		return other, nil
	}
	if owner, err := f.names.titleOf(own); err != nil || owner != "" && owner != title {
		return other, err
	}
	return own, nil
}
