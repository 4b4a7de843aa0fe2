package folder

import (
	"crypto/sha1"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"iter"
	"os"
	"path/filepath"
	"strings"
	"sync"

	"sitewarc/archive/disk"
	"sitewarc/archive/record"
	"sitewarc/fetch/wiki/mediawiki"
)

// Uploads is a folder of a wiki's uploaded files, each under its own name, as
// MediaWiki's importImages takes them. A file's modification time is that of its
// upload. It deletes nothing: what must make way goes to a folder beside it.
//
// Its caller must be the only writer. It is safe for concurrent use on different uploads.
type Uploads struct {
	fs     disk.FS
	dir    string
	aside  string // the folder for replaced, pruned and doubtful files
	limits limits
	names  names // in lower case, where the file system ignores case

	noted func() (map[string]*Version, error) // the list of downloads, as it was when first needed
}

// OpenUploads opens a folder, and makes it if need be. It refuses one that holds the
// files of a wiki with another ID.
func OpenUploads(fsys disk.FS, dir, wikiID string) (u *Uploads, err error) {
	u = &Uploads{fs: fsys, dir: filepath.Clean(dir)}
	u.noted = sync.OnceValues(u.readDownloads)
	if err := claimFor(fsys, u.dir, wikiID); err != nil {
		return nil, err
	}
	// Files are moved there, so it must be on the same file system.
	if u.aside, err = filepath.EvalSymlinks(u.dir); err != nil {
		return nil, err
	}
	u.aside += ".other-versions"
	if u.limits, err = probeLimits(dir); err != nil {
		return nil, err
	}
	return u, u.loadNames()
}

func (u *Uploads) loadNames() (err error) {
	if u.names, err = newNames(); err != nil || !u.limits.foldsCase {
		return err
	}
	for name, err := range entriesOf(u.dir) {
		if err == nil {
			_, err = u.names.add(entry{Title: name, Name: strings.ToLower(name)})
		}
		if err != nil {
			return errors.Join(err, u.Close())
		}
	}
	return nil
}

// Close releases what the folder holds in memory.
func (u *Uploads) Close() error { return u.names.db.Close() }

// Dir returns the folder's path.
func (u *Uploads) Dir() string { return u.dir }

// canName reports whether the file system takes a name as it is.
func (u *Uploads) canName(name string) bool {
	return u.limits.allow(name) && !strings.ContainsAny(name, "/\x00") && (!u.limits.windows || !strings.ContainsAny(name, `\:?"<>|`))
}

// storedName returns an upload's name, or a substitute with the same extension.
func (u *Uploads) storedName(name string) string {
	if u.canName(name) {
		return name
	}
	if withExtension := substitute(name) + filepath.Ext(name); u.canName(withExtension) {
		return withExtension
	}
	return substitute(name)
}

// Path returns where an upload is kept. If its name differs only in case from that of
// another, and the file system cannot keep them apart, that is a folder of its own.
func (u *Uploads) Path(name string) (string, error) {
	stored := u.storedName(name)
	if u.limits.foldsCase {
		folded := strings.ToLower(stored)
		if _, err := u.names.add(entry{Title: stored, Name: folded}); err != nil {
			return "", err
		}
		if owner, err := u.names.titleOf(folded); owner != stored {
			return filepath.Join(u.dir, substitute(name), stored), err
		}
	}
	return filepath.Join(u.dir, stored), nil
}

// Holds reports whether the folder has an upload's present version. It reads the file
// unless both its size and its time are the upload's.
func (u *Uploads) Holds(upload mediawiki.Upload) (bool, error) {
	path, err := u.Path(upload.Name)
	if err != nil {
		return false, err
	}
	info, err := os.Stat(path)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return false, nil
	case err != nil:
		return false, err
	case info.Size() == upload.Size && info.ModTime().Equal(upload.Time):
		return true, nil
	}
	sum, err := sumOf(path)
	if err != nil || upload.Digest == "" || record.NormalDigest(sum) != upload.Digest {
		return false, err
	}
	_ = os.Chtimes(path, upload.Time, upload.Time) // without it, the file is only read again
	return true, nil
}

// sumOf returns a file's SHA-1 in hex.
func sumOf(path string) (string, error) {
	file, err := os.Open(path)
	if err != nil {
		return "", err
	}
	defer file.Close()
	hash := sha1.New()
	_, err = io.Copy(hash, file)
	return fmt.Sprintf("%x", hash.Sum(nil)), err
}

// Save writes an upload, durably, and returns its path. A file that was there is set aside.
func (u *Uploads) Save(upload mediawiki.Upload, content io.Reader) (path string, err error) {
	if path, err = u.Path(upload.Name); err != nil {
		return "", err
	}
	temp, err := u.receive(upload, content)
	if err != nil {
		return "", err
	}
	_ = os.Chtimes(temp, upload.Time, upload.Time) // without it, the file is only read again
	if disk.Exists(path) {
		_, err = u.setAside(path, upload.Name)
	} else {
		err = u.fs.MkdirAll(filepath.Dir(path))
	}
	if err != nil {
		return "", err
	}
	return path, u.fs.Rename(temp, path)
}

// SaveAside keeps bytes that came in place of an upload, and returns their path.
func (u *Uploads) SaveAside(upload mediawiki.Upload, content io.Reader) (path string, err error) {
	temp, err := u.receive(upload, content)
	if err != nil {
		return "", err
	}
	return u.setAside(temp, upload.Name)
}

// hiddenName is that of an upload's file until it is whole. It is short enough for any suffix.
func hiddenName(name string) string { return "." + substitute(name) }

// receive notes where an upload came from, and then writes its hidden file.
func (u *Uploads) receive(upload mediawiki.Upload, content io.Reader) (temp string, err error) {
	if err := u.NoteURL(upload); err != nil {
		return "", err
	}
	temp = filepath.Join(u.dir, hiddenName(upload.Name))
	return temp, u.fs.Replace(temp, func(w io.Writer) error {
		_, err := io.Copy(w, content)
		return err
	})
}

// setAside moves a file to <aside>/<its SHA-1>/<name>, and returns that path.
func (u *Uploads) setAside(path, name string) (string, error) {
	sum, err := sumOf(path)
	if err != nil {
		return "", err
	}
	aside := filepath.Join(u.aside, sum, u.storedName(name))
	if err := u.fs.MkdirAll(filepath.Dir(aside)); err != nil {
		return "", err
	}
	return aside, u.fs.Rename(path, aside)
}

// Remove sets a file aside.
func (u *Uploads) Remove(name string) error {
	_, err := u.setAside(filepath.Join(u.dir, name), name)
	return err
}

// Names streams the names of the files that are here under their own names.
func (u *Uploads) Names() iter.Seq2[string, error] {
	return func(yield func(string, error) bool) {
		for name, err := range entriesOf(u.dir) {
			if err == nil {
				info, statErr := os.Lstat(filepath.Join(u.dir, name))
				if statErr != nil || !info.Mode().IsRegular() || name[0] == '.' || substituteName.MatchString(name) {
					continue
				}
			}
			if !yield(name, err) {
				return
			}
		}
	}
}
