package archive

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"sitewarc/archive/record"
)

// ErrNoInputs is the cause when a path leads to nothing that can be read.
var ErrNoInputs = errors.New("holds no site directory and no WARC or ARC file")

// Inputs is what a command's PATH arguments lead to.
type Inputs struct {
	Sites []string // site directories, working or packed
	Files []string // WARC and ARC files outside those
}

// FindInputs sorts paths into sites and loose files, looking through folders
// at any depth. What two paths both lead to is listed once. A path that leads
// to nothing is an error.
func FindInputs(paths ...string) (Inputs, error) {
	finder := inputFinder{seen: map[string]bool{}}
	for _, path := range paths {
		info, err := os.Stat(path)
		if err != nil {
			return Inputs{}, err
		}
		found, err := finder.add(filepath.Clean(path), info.IsDir())
		if err != nil {
			return Inputs{}, err
		}
		if !found {
			return Inputs{}, fmt.Errorf("%s %w; name the folder that a run wrote to, or a file", path, ErrNoInputs)
		}
	}
	return finder.Inputs, nil
}

// WARCs returns the loose files and the WARCs of the sites.
func (in Inputs) WARCs() ([]string, error) {
	all := slices.Clone(in.Files)
	for _, site := range in.Sites {
		for _, c := range Collections() {
			warcs, _, err := CollectionFiles(site, c)
			if err != nil {
				return nil, err
			}
			all = append(all, warcs...)
		}
	}
	return all, nil
}

type inputFinder struct {
	Inputs
	seen map[string]bool // by real path: whether it led to anything
}

func (f *inputFinder) add(path string, isDir bool) (found bool, err error) {
	resolved, err := filepath.EvalSymlinks(path)
	if err == nil {
		resolved, err = filepath.Abs(resolved)
	}
	if found, seen := f.seen[resolved]; seen || err != nil {
		return found, err
	}
	f.seen[resolved] = false
	switch {
	case !isDir:
		f.Files, found = append(f.Files, path), true
	case hasCollections(path):
		f.Sites, found = append(f.Sites, path), true
	default:
		found, err = f.addFolder(path)
	}
	f.seen[resolved] = found
	return found, err
}

func (f *inputFinder) addFolder(dir string) (found bool, err error) {
	entries, err := os.ReadDir(dir)
	if err != nil {
		return false, err
	}
	for _, entry := range entries {
		path, isDir := filepath.Join(dir, entry.Name()), entry.IsDir()
		if entry.Type()&fs.ModeSymlink != 0 {
			info, err := os.Stat(path)
			isDir = err == nil && info.IsDir()
		}
		if isHidden(entry.Name()) || entry.Name() == "lost+found" || !isDir && !record.IsFileName(path) {
			continue
		}
		inside, err := f.add(path, isDir)
		if err != nil {
			return false, err
		}
		found = found || inside
	}
	return found, nil
}

// isHidden spares us the "._x.warc.gz" that macOS leaves on other file systems.
func isHidden(name string) bool { return strings.HasPrefix(name, ".") }

// hasCollections reports whether dir is a site directory, perhaps one that has
// stored nothing yet.
func hasCollections(dir string) bool {
	marks := []string{Layout(dir).State()}
	for _, c := range Collections() {
		marks = append(marks, Layout(dir).Archive(c), Layout(dir).Indexes(c))
	}
	for _, mark := range marks {
		if _, err := os.Stat(mark); err == nil {
			return true
		}
	}
	return false
}

// CollectionFiles returns the paths of the WARCs and of the sidecars that one
// collection of a site has now, each sorted.
func CollectionFiles(site string, c Collection) (warcs, sidecars []string, err error) {
	if warcs, err = filesIn(Layout(site).Archive(c), record.IsFileName); err != nil {
		return nil, nil, err
	}
	sidecars, err = filesIn(Layout(site).Indexes(c), func(name string) bool { return strings.HasSuffix(name, ".cdxj") })
	return warcs, sidecars, err
}

func filesIn(dir string, wanted func(name string) bool) (paths []string, err error) {
	entries, err := os.ReadDir(dir)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	for _, entry := range entries {
		if name := entry.Name(); !entry.IsDir() && !isHidden(name) && wanted(name) {
			paths = append(paths, filepath.Join(dir, name))
		}
	}
	return paths, err
}

// fileStem returns the name that a WARC shares with its sidecar.
func fileStem(path string) string {
	name := filepath.Base(path)
	for _, ending := range []string{".cdxj", ".open", ".gz", ".zst", ".warc", ".arc"} {
		name = strings.TrimSuffix(name, ending)
	}
	return name
}

// OpenWARC opens a file under its present name, which has or lacks ".open"
// according to whether a run has sealed it since path was learned.
func OpenWARC(path string) (*record.File, error) {
	sealed := strings.TrimSuffix(path, OpenSuffix)
	f, err := record.Open(path)
	for _, name := range []string{sealed + OpenSuffix, sealed} {
		if errors.Is(err, fs.ErrNotExist) {
			f, err = record.Open(name)
		}
	}
	return f, err
}
