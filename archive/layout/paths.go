package layout

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"sitewarc/archive/container"
	"sitewarc/archive/disk"
)

// ErrNoInputs is the cause when a path leads to nothing that can be read.
var ErrNoInputs = errors.New("holds no site directory and no WARC or ARC file")

// Inputs is what a command's PATH arguments lead to.
type Inputs struct {
	Sites []string // site directories, working or packed
	Files []string // WARC and ARC files outside those
	// PassedOver is what in the folders may hold records, but was not taken.
	PassedOver []Passed
	// Unreadable is what in the folders could not be looked into. The caller must report it.
	Unreadable []Unreadable
}

// Unreadable is a file or folder, and the error that reading it gave.
type Unreadable struct {
	Path string
	Err  error
}

// Passed is a file or folder, and why it was not taken.
type Passed struct{ Path, Why string }

func (p Passed) String() string { return p.Path + " was passed over: " + p.Why }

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
		passed, unreadable := len(finder.PassedOver), len(finder.Unreadable)
		found, err := finder.add(filepath.Clean(path), info.IsDir())
		if err != nil {
			return Inputs{}, err
		}
		if !found && len(finder.Unreadable) > unreadable {
			return Inputs{}, finder.Unreadable[unreadable].Err
		}
		if !found {
			advice := "name the folder that a run wrote to, or a file"
			if len(finder.PassedOver) > passed {
				advice = finder.PassedOver[passed].String()
			}
			return Inputs{}, fmt.Errorf("%s %w; %s", path, ErrNoInputs, advice)
		}
	}
	var err error
	finder.Sites, err = joinReleases(finder.Sites)
	return finder.Inputs, err
}

// WARCs returns the loose files and the WARCs of the sites.
func (in Inputs) WARCs() ([]string, error) {
	all := slices.Clone(in.Files)
	for _, site := range in.Sites {
		series := Dir(site).Series()
		for _, c := range Collections() {
			warcs, _, err := series.CollectionFiles(c)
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
	case Dir(path).isSite():
		f.Sites, found = append(f.Sites, path), true
		for _, other := range Dir(path).otherCollections() {
			f.passOver(other, "it is not one of a site's three collections; name it on its own")
		}
		for _, stray := range Dir(path).strays() {
			f.passOver(stray, "it is not one of the numbered releases; name it on its own")
		}
		for _, unlisted := range Dir(path).Series().Unlisted() {
			f.passOver(unlisted, "its release does not list it")
		}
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
		if isHidden(entry.Name()) || entry.Name() == "lost+found" {
			continue
		}
		if !isDir && !container.IsFileName(path) {
			if IsWrapped(path) {
				f.passOver(path, "unpack it first")
			} else if renamed.MatchString(path) {
				f.passOver(path, "its name does not end as a WARC's does; name it on its own")
			}
			continue
		}
		inside, err := f.add(path, isDir)
		if err != nil {
			f.Unreadable = append(f.Unreadable, Unreadable{path, fmt.Errorf("%s cannot be read: %w", path, err)})
		}
		found = found || inside
	}
	return found, nil
}

func (f *inputFinder) passOver(path, why string) {
	f.PassedOver = append(f.PassedOver, Passed{path, why})
}

var (
	wrapped = regexp.MustCompile(`(?i)\.(w?arc(\.gz|\.zst)?\.(xz|lzma|lz4?|bz2|br|7z|zip|tar(\.\w+)?))$`)
	renamed = regexp.MustCompile(`(?i)\.w?arc(\.gz|\.zst)?\.(invalid|part|bak|old|\d+)$`) // as Heritrix and downloaders leave them
)

// IsWrapped reports whether a file is named as WARCs inside a format that we do not read.
func IsWrapped(path string) bool { return wrapped.MatchString(path) }

// isHidden spares us the "._x.warc.gz" that macOS leaves on other file systems.
func isHidden(name string) bool { return strings.HasPrefix(name, ".") }

// isSite reports whether l is a site directory, perhaps one that has stored nothing
// yet. A pywb root may have a collection with one of our names among others.
func (l Dir) isSite() bool {
	has := func(c Collection) bool { return disk.Exists(l.Archive(c)) || disk.Exists(l.Indexes(c)) }
	return disk.Exists(l.State()) || l.IsSeries() || l.IsRelease() ||
		slices.ContainsFunc(Collections(), has) && (disk.Exists(l.Report()) || len(l.otherCollections()) == 0)
}

// otherCollections returns the folders of WARCs that pywb would find beside our three.
func (l Dir) otherCollections() (dirs []string) {
	entries, _ := os.ReadDir(l.join("collections")) // reading our own reports any error
	for _, entry := range entries {
		if c := Collection(entry.Name()); !slices.Contains(Collections(), c) && disk.Exists(l.Archive(c)) {
			dirs = append(dirs, l.Archive(c))
		}
	}
	return dirs
}

// CollectionFiles returns the paths of the WARCs and of the sidecars that one
// collection of a site has now, each sorted.
// Those of a series are in its releases.
func CollectionFiles(site string, c Collection) (warcs, sidecars []string, err error) {
	return Dir(site).Series().CollectionFiles(c)
}

func (l Dir) collectionFiles(c Collection) (warcs, sidecars []string, err error) {
	if warcs, err = FilesIn(l.Archive(c), container.IsFileName); err != nil {
		return nil, nil, err
	}
	sidecars, err = FilesIn(l.Indexes(c), func(name string) bool { return strings.HasSuffix(name, ".cdxj") })
	return warcs, sidecars, err
}

// FilesIn returns the sorted paths of the wanted files in dir, which need not exist.
func FilesIn(dir string, wanted func(name string) bool) (paths []string, err error) {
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

// OpenWARC opens a file under its present name, which has or lacks ".open"
// according to whether a run has sealed it since path was learned.
func OpenWARC(path string) (*container.File, error) {
	sealed := strings.TrimSuffix(path, OpenSuffix)
	f, err := container.Open(path)
	for _, name := range []string{sealed + OpenSuffix, sealed} {
		if errors.Is(err, fs.ErrNotExist) {
			f, err = container.Open(name)
		}
	}
	return f, err
}
