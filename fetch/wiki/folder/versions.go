package folder

import (
	"bufio"
	"encoding/json"
	"errors"
	"io/fs"
	"iter"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"sitewarc/archive/disk"
	"sitewarc/fetch/wiki/mediawiki"
)

// Version is one file of an upload: the present one, one that was set aside, or a
// download that a crash left unfinished.
type Version struct {
	Path string
	Name string   // the upload's
	URLs []string // at which the wiki has had it; just "" for a file that the wiki has never listed
}

// Digest returns the file's SHA-1 in hex.
func (v Version) Digest() (string, error) { return sumOf(v.Path) }

// download is a line of DIR.urls.jsonl, beside the folder. A takedown names an upload by its
// URL, which cannot be worked out from its name.
type download struct {
	Name string `json:"name"`
	URL  string `json:"url"`
}

func (u *Uploads) downloadList() string { return u.dir + ".urls.jsonl" }

// NoteURL adds an upload's URL to the list, unless an earlier run has. Saving does that
// too. A file that was in the folder already needs it, or no takedown could name the file.
func (u *Uploads) NoteURL(upload mediawiki.Upload) error {
	noted, err := u.noted()
	if v := noted[u.storedName(upload.Name)]; err != nil || v != nil && slices.Contains(v.URLs, upload.URL) {
		return err
	}
	return appendLine(u.fs, u.downloadList(), download{upload.Name, upload.URL})
}

// readDownloads returns the list, keyed by each upload's file name and by its hidden name.
// It skips a line that a crash has torn, whose file was never written.
func (u *Uploads) readDownloads() (map[string]*Version, error) {
	byFile := map[string]*Version{}
	file, err := os.Open(u.downloadList())
	if errors.Is(err, fs.ErrNotExist) {
		return byFile, nil
	} else if err != nil {
		return nil, err
	}
	defer file.Close()
	lines := bufio.NewScanner(file)
	for lines.Scan() {
		var d download
		if json.Unmarshal(lines.Bytes(), &d) != nil {
			continue
		}
		v := byFile[u.storedName(d.Name)]
		if v == nil {
			v = &Version{Name: d.Name}
			byFile[u.storedName(d.Name)], byFile[hiddenName(d.Name)] = v, v
		}
		v.URLs = append(v.URLs, d.URL)
	}
	return byFile, lines.Err()
}

// Versions streams all files in the folder, and those that were set aside. The caller
// may delete each as it comes.
func (u *Uploads) Versions() iter.Seq2[Version, error] {
	return func(yield func(Version, error) bool) {
		downloads, err := u.readDownloads()
		stopped := false
		visit := func(path string, entry fs.DirEntry, err error) error {
			if err != nil || entry.IsDir() {
				return err
			}
			v := Version{Name: entry.Name(), URLs: []string{""}}
			if known := downloads[entry.Name()]; known != nil {
				v = *known
			} else if known := downloads[strings.TrimSuffix(entry.Name(), disk.TempSuffix)]; known != nil && v.Name[0] == '.' {
				v = *known
			}
			v.Path = path
			if stopped = !yield(v, nil); stopped {
				return fs.SkipAll
			}
			return nil
		}
		for _, root := range []string{u.dir, u.aside} {
			if err == nil && !stopped && disk.Exists(root) {
				err = filepath.WalkDir(root+string(filepath.Separator), visit) // the separator follows a link
			}
		}
		if err != nil {
			yield(Version{}, err)
		}
	}
}
