package layout

import (
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"time"

	"sitewarc/archive/container"
	"sitewarc/archive/disk"
	"sitewarc/archive/record"
)

// A series is a folder of releases: 0001, 0002 and so on. Each is laid out as a copy
// of a site, and holds only what those before it lack. Together they count as one site.

const (
	// ReleaseName is the name of the file that describes a release.
	ReleaseName = "release.json"
	// SignatureName is that of the signature of a folder's list of checksums.
	SignatureName = SumsName + ".sig"
)

// ErrRelease is the cause when a command would write into a release or a series.
var ErrRelease = errors.New("it holds a release, which must never change")

// Release is the content of a release.json.
type Release struct {
	Number      int            `json:"release"`
	Created     time.Time      `json:"created"`
	Software    string         `json:"software"`
	Predecessor string         `json:"predecessor,omitempty"` // the SHA-256 of the SHA256SUMS of the release before
	Files       []ReleasedFile `json:"files"`
	// Superseded is all files of earlier releases that a takedown has replaced so far,
	// by their slashed paths in the series.
	Superseded []string `json:"superseded"`

	Dir Dir `json:"-"`
}

// ReleasedFile is one file of a release.
type ReleasedFile struct {
	Name  string   `json:"name"` // its slashed path in the release
	Size  int64    `json:"size"`
	WARCs []string `json:"warcs,omitempty"` // the names, without compression, of those that it holds
}

// Path returns where one of the release's files is.
func (r Release) Path(f ReleasedFile) string { return r.Dir.join(filepath.FromSlash(f.Name)) }

// Series is the releases in a folder.
type Series struct {
	Dir      Dir
	Releases []Release // in order
	// Missing is the releases, up to the last that is there, that are gone, misnamed or unreadable.
	Missing []*record.DamageError
}

// ReleaseDir returns the folder of a series' nth release.
func (l Dir) ReleaseDir(n int) Dir { return Dir(l.join(fmt.Sprintf("%04d", n))) }

// IsRelease reports whether l is one release.
func (l Dir) IsRelease() bool {
	return disk.Exists(l.join(ReleaseName)) && disk.Exists(l.join(SumsName))
}

// IsSeries reports whether l is a folder of releases.
func (l Dir) IsSeries() bool { return l.lastRelease() > 0 }

// lastRelease returns the highest number among the folders of a series, or 0 if l is none.
func (l Dir) lastRelease() (last int) {
	entries, _ := os.ReadDir(string(l)) // reading it as a site reports any error
	described := false
	for _, entry := range entries {
		n, err := strconv.Atoi(entry.Name())
		if err != nil || n <= 0 || filepath.Base(string(l.ReleaseDir(n))) != entry.Name() {
			continue
		}
		hasManifest := disk.Exists(l.ReleaseDir(n).join(ReleaseName))
		if hasManifest || disk.Exists(l.ReleaseDir(n).join(SumsName)) {
			last, described = max(last, n), described || hasManifest
		}
	}
	if !described {
		return 0
	}
	for disk.Exists(string(l.ReleaseDir(last + 1))) { // its download has only begun
		last++
	}
	return last
}

// Series reads the releases in l. If l is itself a release, the result has only that one,
// and for any other folder it is empty.
func (l Dir) Series() Series {
	s := Series{Dir: l}
	if l.IsRelease() {
		s.read(l)
	}
	for n := range l.lastRelease() {
		s.read(l.ReleaseDir(n + 1))
	}
	for _, path := range l.strays() {
		if Dir(path).IsRelease() { // it may have takedowns
			s.Missing = append(s.Missing, &record.DamageError{Path: path, Cause: errMisnamed})
		}
	}
	return s
}

var errMisnamed = errors.New("a release is read with the others only if its folder is named by its number, such as 0001")

// strays returns the folders and files of records that a series has beside its releases.
func (l Dir) strays() (paths []string) {
	last := l.lastRelease()
	if last == 0 {
		return nil
	}
	entries, _ := os.ReadDir(string(l)) // reading it as a site reports any error
	for _, entry := range entries {
		path := l.join(entry.Name())
		n, _ := strconv.Atoi(entry.Name())
		isRelease := n > 0 && n <= last && path == string(l.ReleaseDir(n))
		if !isRelease && !isHidden(entry.Name()) && entry.Name() != "lost+found" && (entry.IsDir() || container.IsFileName(path)) {
			paths = append(paths, path)
		}
	}
	return paths
}

// joinReleases puts a series in the place of its releases, if sites has them all. Read side
// by side they would show what the later ones took down, so it refuses only some of them.
func joinReleases(sites []string) ([]string, error) {
	inFolder := map[Dir][]Release{}
	for _, site := range sites {
		if folder := Dir(filepath.Dir(site)); Dir(site).IsRelease() {
			inFolder[folder] = append(inFolder[folder], Dir(site).Series().Releases...)
		}
	}
	for folder, releases := range inFolder {
		switch series := folder.Series(); {
		case len(releases) < 2:
		case len(releases) == len(series.Releases) && len(series.Missing) == 0:
			isPart := func(site string) bool {
				return site == string(folder) || Dir(filepath.Dir(site)) == folder && Dir(site).IsRelease()
			}
			sites = append(slices.DeleteFunc(sites, isPart), string(folder))
		case folder.IsSeries():
			return nil, fmt.Errorf("%s and %s are releases of one site; name %s, which holds them all", releases[0].Dir, releases[1].Dir, folder)
		default:
			if follower, found := findFollower(releases); found {
				return nil, fmt.Errorf("%s: %w", follower.Dir, errMisnamed)
			}
		}
	}
	return sites, nil
}

// findFollower returns one of the releases whose predecessor is among them.
func findFollower(releases []Release) (Release, bool) {
	sums := map[string]bool{}
	for _, release := range releases {
		if list, err := os.ReadFile(release.Dir.join(SumsName)); err == nil {
			sums[fmt.Sprintf("%x", sha256.Sum256(list))] = true
		}
	}
	for _, release := range releases {
		if sums[release.Predecessor] {
			return release, true
		}
	}
	return Release{}, false
}

func (s *Series) read(dir Dir) {
	release := Release{Dir: dir}
	text, err := os.ReadFile(dir.join(ReleaseName))
	if err == nil {
		err = json.Unmarshal(text, &release)
	}
	switch {
	case err == nil:
		s.Releases = append(s.Releases, release)
	case !disk.Exists(string(dir)):
		s.Missing = append(s.Missing, &record.DamageError{Path: string(dir), Cause: fmt.Errorf("the release %w", record.ErrMissing)})
	default:
		s.Missing = append(s.Missing, &record.DamageError{Path: string(dir), Cause: fmt.Errorf("its %s cannot be read: %w", ReleaseName, err)})
	}
}

// Superseded returns the paths of the files that later releases have replaced, whether
// they have been deleted or not.
func (s Series) Superseded() map[string]bool {
	paths := map[string]bool{}
	for _, release := range s.Releases {
		for _, name := range release.Superseded {
			paths[s.Dir.join(filepath.FromSlash(name))] = true
		}
	}
	return paths
}

// Current returns the files that the releases list and that are not superseded, by their paths.
func (s Series) Current() map[string]ReleasedFile {
	files, superseded := map[string]ReleasedFile{}, s.Superseded()
	for _, release := range s.Releases {
		for _, f := range release.Files {
			if !superseded[release.Path(f)] {
				files[release.Path(f)] = f
			}
		}
	}
	return files
}

// Gaps returns the releases, files of records and takedown lists that a reader would need and cannot have.
func (s Series) Gaps() []*record.DamageError {
	gaps, superseded := slices.Clone(s.Missing), s.Superseded()
	for _, release := range s.Releases {
		for _, f := range release.Files {
			path := release.Path(f)
			if superseded[path] || !container.IsFileName(path) && path != release.Dir.Removed() {
				continue
			}
			if info, err := os.Stat(path); errors.Is(err, fs.ErrNotExist) {
				gaps = append(gaps, &record.DamageError{Path: path, Cause: errMissingFile})
			} else if err == nil && info.Size() < f.Size {
				gaps = append(gaps, &record.DamageError{Path: path, Offset: info.Size(), Cause: errors.New("the file is cut short")})
			}
		}
	}
	return gaps
}

// CollectionFiles returns the WARCs and sidecars that the releases list for a collection and
// have not superseded. For a folder without releases, it returns all that the collection has.
func (s Series) CollectionFiles(c Collection) (warcs, sidecars []string, err error) {
	if len(s.Releases) == 0 {
		return s.Dir.collectionFiles(c)
	}
	current := s.Current()
	isLeftOut := func(path string) bool { _, listed := current[path]; return !listed }
	for _, release := range s.Releases {
		itsWARCs, itsSidecars, err := release.Dir.collectionFiles(c)
		if err != nil {
			return nil, nil, err
		}
		warcs = append(warcs, slices.DeleteFunc(itsWARCs, isLeftOut)...)
		sidecars = append(sidecars, slices.DeleteFunc(itsSidecars, isLeftOut)...)
	}
	return warcs, sidecars, nil
}

// Unlisted returns the files of records that have been put in a release since it was
// made. No checksum or signature covers them, so they are not read.
func (s Series) Unlisted() (paths []string) {
	for _, release := range s.Releases {
		for _, c := range Collections() {
			warcs, _, _ := release.Dir.collectionFiles(c) // reading the collection reports any error
			paths = append(paths, slices.DeleteFunc(warcs, func(path string) bool {
				return slices.ContainsFunc(release.Files, func(f ReleasedFile) bool { return release.Path(f) == path })
			})...)
		}
	}
	return paths
}

// manifest returns the path of a site's manifest. In a series it is that of the last
// release which has one.
func (l Dir) manifest(name string) string {
	for n := l.lastRelease(); n > 0; n-- {
		if path := l.ReleaseDir(n).join("manifests", name); disk.Exists(path) {
			return path
		}
	}
	return l.join("manifests", name)
}
