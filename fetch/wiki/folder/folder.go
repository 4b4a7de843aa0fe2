// Package folder keeps a wiki in plain files. [Uploads] holds its uploads. [Folder] holds
// its pages as htmldumper does, each in the file <escaped title>/<revision>.
//
// A page's modification time is when the wiki last touched it, so the folder
// alone tells whether a page has been rendered anew. A title that cannot have its own
// name gets a substitute, which a manifest beside the folder lists.
package folder

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"iter"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"sitewarc/archive/disk"
	"sitewarc/archive/weburl"
	"sitewarc/fetch/wiki/mediawiki"
)

// Folder is one wiki's folder. Its caller must be the only writer. Holds may be
// called at any time, and the other methods one at a time.
type Folder struct {
	fs     disk.FS
	dir    string
	limits limits
	names  names
}

// Open opens a folder, and makes it if need be. It refuses one that holds the pages of
// a wiki with another ID.
func Open(fsys disk.FS, dir, wikiID string) (*Folder, error) {
	if err := claimFor(fsys, filepath.Clean(dir), wikiID); err != nil {
		return nil, err
	}
	l, err := probeLimits(dir)
	if err != nil {
		return nil, err
	}
	return open(fsys, dir, l)
}

// OtherWikiError says that a folder holds another wiki than the one that is wanted.
type OtherWikiError struct {
	Dir          string
	Label        string // the file that says so
	Held, Wanted string
}

func (e *OtherWikiError) Error() string {
	return fmt.Sprintf("%s holds the wiki %q, not %q", e.Dir, e.Held, e.Wanted)
}

// claimFor makes a folder, and keeps one wiki's pages from replacing or pruning
// another's. Two wikis on one host would otherwise share it.
func claimFor(fsys disk.FS, dir, wikiID string) error {
	label := dir + ".wiki-id"
	text, err := os.ReadFile(label)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	owner := strings.TrimSpace(string(text))
	if _, err := os.Stat(dir); err == nil && owner != "" {
		if owner != wikiID {
			return &OtherWikiError{Dir: dir, Label: label, Held: owner, Wanted: wikiID}
		}
		return nil
	}
	if err := fsys.MkdirAll(filepath.Dir(dir)); err != nil {
		return err
	}
	err = fsys.Replace(label, func(w io.Writer) error {
		_, err := fmt.Fprintln(w, wikiID)
		return err
	})
	if err != nil {
		return err
	}
	return fsys.MkdirAll(dir)
}

func open(fsys disk.FS, dir string, l limits) (f *Folder, err error) {
	f = &Folder{fs: fsys, dir: filepath.Clean(dir), limits: l}
	if f.names, err = newNames(); err != nil {
		return nil, err
	}
	if err = f.loadNames(); err == nil {
		err = f.rewriteManifest()
	}
	if err != nil {
		return nil, errors.Join(err, f.names.db.Close())
	}
	return f, nil
}

// Close tidies the manifest.
func (f *Folder) Close() error { return errors.Join(f.rewriteManifest(), f.names.db.Close()) }

func (f *Folder) path(names ...string) string { return filepath.Join(f.dir, filepath.Join(names...)) }

func fileOf(p mediawiki.Page) string { return strconv.FormatInt(p.Revision, 10) }

var revisionFile = regexp.MustCompile(`^\d+(` + regexp.QuoteMeta(disk.TempSuffix) + `)?$`)

// revisionsIn returns the files in a title's directory that are ours to remove.
func (f *Folder) revisionsIn(name string) ([]string, error) {
	var files []string
	for file, err := range entriesOf(f.path(name)) {
		if err != nil {
			return nil, err
		}
		if revisionFile.MatchString(file) {
			files = append(files, file)
		}
	}
	return files, nil
}

// Holds reports whether the folder has p's present rendering, and no other.
func (f *Folder) Holds(p mediawiki.Page) (bool, error) {
	name, err := f.nameOf(p.Title)
	if err != nil {
		return false, err
	}
	if files, err := f.revisionsIn(name); !slices.Equal(files, []string{fileOf(p)}) {
		return false, err
	}
	if err := f.register(entry{p.Title, name}); err != nil {
		return false, err
	}
	path := f.path(name, fileOf(p))
	info, err := os.Stat(path)
	switch {
	case err != nil:
		return false, err
	case info.ModTime().Equal(p.Touched):
		return info.Size() > 0, nil
	case p.IsRenderedAnew():
		return false, nil // even a later time proves nothing, since it may be that of a copy
	}
	return fits(p, path, info.Size())
}

// Revision returns the highest revision of a title that is here, or 0.
func (f *Folder) Revision(title string) (highest int64, err error) {
	name, err := f.nameOf(title)
	if err != nil {
		return 0, err
	}
	files, err := f.revisionsIn(name)
	for _, file := range files {
		revision, _ := strconv.ParseInt(file, 10, 64) // an unfinished file is none
		highest = max(highest, revision)
	}
	return highest, err
}

// fits checks a file that was copied, or that may be htmldumper's.
func fits(p mediawiki.Page, path string, size int64) (bool, error) {
	file, err := os.Open(path)
	if err != nil {
		return false, err
	}
	defer file.Close()
	n := min(size, mediawiki.EdgeSize)
	first, last := make([]byte, n), make([]byte, n)
	if _, err = file.ReadAt(first, 0); err == nil {
		_, err = file.ReadAt(last, size-n)
	}
	return p.FitsEdges(first, last), err
}

// Save writes a page, durably, and only then removes its other revisions.
func (f *Folder) Save(p mediawiki.Page, html io.Reader) error {
	name, err := f.nameOf(p.Title)
	if err != nil {
		return err
	}
	if err := f.register(entry{p.Title, name}); err != nil {
		return err
	}
	if err := f.fs.MkdirAll(f.path(name)); err != nil {
		return err
	}
	path := f.path(name, fileOf(p))
	err = f.fs.Replace(path, func(w io.Writer) error {
		_, err := io.Copy(w, html)
		return err
	})
	if err != nil {
		return err
	}
	// Where times cannot be set, a page may only be fetched again.
	_ = os.Chtimes(path, p.Touched, p.Touched)
	return f.removeAllBut(name, fileOf(p))
}

func (f *Folder) removeAllBut(name, kept string) error {
	files, err := f.revisionsIn(name)
	for _, file := range files {
		if file != kept && err == nil {
			err = f.fs.Remove(f.path(name, file))
		}
	}
	return err
}

// Remove deletes a title's revisions, and its directory unless that holds anything
// else. It reports whether the title was here.
func (f *Folder) Remove(title string) (bool, error) {
	name, err := f.nameOf(title)
	if err != nil {
		return false, err
	}
	if here, err := f.isInUse(name); !here {
		return false, err
	}
	if err := f.removeAllBut(name, ""); err != nil {
		return false, err
	}
	_ = os.Remove(f.path(name)) // it fails if the user keeps files there
	return true, nil
}

// isInUse reports whether a name is a directory with a revision, or an empty one such
// as a crash may leave.
func (f *Folder) isInUse(name string) (bool, error) {
	info, err := os.Lstat(f.path(name))
	inUse := err == nil && info.IsDir()
	for file, err := range entriesOf(f.path(name)) {
		if inUse = revisionFile.MatchString(file); inUse || err != nil {
			return inUse, err
		}
	}
	return inUse, nil
}

// Titles streams the titles that are here, in no order.
func (f *Folder) Titles() iter.Seq2[string, error] {
	return func(yield func(string, error) bool) {
		for name, err := range entriesOf(f.dir) {
			title, _ := titleNamed(name)
			if err == nil && strings.Contains(name, mark) {
				title, err = f.names.titleOf(name)
			}
			here := false
			if err == nil && title != "" {
				here, err = f.isInUse(name)
			}
			if (err != nil || here) && !yield(title, err) {
				return
			}
		}
	}
}

// titleNamed returns the title whose own name this is, if it is any's.
func titleNamed(name string) (string, bool) {
	if title := weburl.Unescape(name); mediawiki.EscapeTitle(title) == name {
		return title, true
	}
	return "", false
}

// entriesOf streams the names in a directory. Anything but a directory has none.
func entriesOf(dir string) iter.Seq2[string, error] {
	return func(yield func(string, error) bool) {
		if info, err := os.Stat(dir); errors.Is(err, fs.ErrNotExist) || err == nil && !info.IsDir() {
			return
		}
		disk.NamesIn(dir)(yield)
	}
}
