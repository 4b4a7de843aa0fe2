package fulltext

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/gofrs/flock"

	"sitewarc/archive/disk"
	"sitewarc/archive/layout"
)

// ErrNoCache is the cause when an index belongs in the user's cache folder, and that cannot be made.
var ErrNoCache = errors.New("there is no cache folder to keep the search index in")

// A source is what one index is made from: a site, or loose files.
type source struct {
	layout.Inputs
	index string // the path of its index
}

// findSources returns the sources that paths lead to, in the order in which to lock them.
func findSources(paths []string) ([]source, []layout.Passed, error) {
	inputs, err := layout.FindInputs(paths...)
	if err != nil {
		return nil, nil, err
	}
	var sources []source
	for _, site := range inputs.Sites {
		index := siteIndex(site)
		if !isWritable(site) {
			if index, err = makeCachedIndex(site); err != nil {
				return nil, nil, err
			}
		}
		sources = append(sources, source{layout.Inputs{Sites: []string{site}}, index})
	}
	if len(inputs.Files) > 0 { // together, since a revisit may refer to another file
		index, err := makeCachedIndex(paths...)
		if err != nil {
			return nil, nil, err
		}
		sources = append(sources, source{layout.Inputs{Files: inputs.Files}, index})
	}
	slices.SortFunc(sources, func(a, b source) int { return strings.Compare(a.index, b.index) })
	return sources, inputs.PassedOver, nil
}

func (s source) paths() []string { return slices.Concat(s.Sites, s.Files) }

// stamp returns a digest that changes whenever the source's captures may have.
func (s source) stamp() (string, error) {
	files := slices.Clone(s.Files)
	for _, site := range s.Sites {
		for _, c := range layout.Collections() {
			warcs, sidecars, err := layout.CollectionFiles(site, c)
			if err != nil {
				return "", err
			}
			files = slices.Concat(files, warcs, sidecars)
		}
		files = append(files, layout.Dir(site).Removed())
	}
	sum := sha256.New()
	for _, path := range files {
		if info, err := os.Stat(path); err == nil { // the reader reports a file that it needs
			fmt.Fprintln(sum, info.Name(), info.Size(), info.ModTime().UnixNano())
		}
	}
	return fmt.Sprintf("%x", sum.Sum(nil)), nil
}

const indexSuffix = ".sqlite"

func siteIndex(site string) string {
	return filepath.Join(filepath.Dir(layout.Dir(realPath(site)).State()), "search"+indexSuffix)
}

// isWritable reports whether a site is a working one that may hold its own index.
func isWritable(site string) bool {
	state := layout.Dir(site).State()
	info, err := os.Stat(filepath.Dir(state))
	if err != nil || info.Mode()&0o222 == 0 || !disk.Exists(state) {
		return false
	}
	lock, err := os.OpenFile(lockPath(siteIndex(site)), os.O_CREATE|os.O_WRONLY, 0o666)
	return err == nil && lock.Close() == nil
}

func cacheFolder() (string, error) {
	dir, err := os.UserCacheDir()
	return filepath.Join(dir, "sitewarc", "search"), err
}

// cachedIndex returns where the index of some paths is in the cache folder.
func cachedIndex(paths ...string) (string, error) {
	var names []string
	for _, path := range paths {
		names = append(names, realPath(path))
	}
	slices.Sort(names)
	sum := sha256.Sum256([]byte(strings.Join(names, "\x00")))
	dir, err := cacheFolder()
	return filepath.Join(dir, fmt.Sprintf("%x%s", sum[:12], indexSuffix)), err
}

// makeCachedIndex is [cachedIndex], and makes the folder, for the user alone to read.
func makeCachedIndex(paths ...string) (string, error) {
	index, err := cachedIndex(paths...)
	if err == nil {
		err = os.MkdirAll(filepath.Dir(index), 0o700)
	}
	if err != nil {
		return "", fmt.Errorf("%w: %w", ErrNoCache, err)
	}
	return index, nil
}

// realPath returns the one spelling of a path, as far as it can be found.
func realPath(path string) string {
	if resolved, err := filepath.EvalSymlinks(path); err == nil {
		path = resolved
	}
	if absolute, err := filepath.Abs(path); err == nil {
		path = absolute
	}
	return path
}

func lockPath(index string) string { return strings.TrimSuffix(index, indexSuffix) + ".lock" }

// lock waits until no one else is using an index. The lock is a file of its own, which
// stays when the index is deleted.
func lock(ctx context.Context, index string, notice func(string)) (*flock.Flock, error) {
	l := flock.New(lockPath(index), flock.SetPermissions(0o666))
	timer := time.AfterFunc(time.Second, func() { notice("waiting for a search to finish with " + index) })
	defer timer.Stop()
	_, err := l.TryLockContext(ctx, 10*time.Millisecond)
	return l, err
}

// deleteIndex deletes a locked index. The journal goes first, since it must never
// be applied to a new database.
func deleteIndex(index string) error {
	for _, path := range []string{index + "-journal", index} {
		if err := os.Remove(path); err != nil && !errors.Is(err, fs.ErrNotExist) {
			return err
		}
	}
	return nil
}
