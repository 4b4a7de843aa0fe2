package export

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"runtime"
	"time"

	"sitewarc/archive/record"
	"sitewarc/cdxj"
)

// A folder is an output directory. Nothing can be written outside it, not even
// through a link that it already holds.
type folder struct {
	*os.Root
	// open holds the directories that were last written to. Files come a directory at a
	// time, and a root would walk the whole path again for each step of each file.
	open chan directory
}

type directory struct {
	*os.Root
	name string
}

// openFolder makes dir if it is missing. The caller must close the folder.
func openFolder(dir string) (folder, error) {
	if err := os.MkdirAll(dir, 0o777); err != nil {
		return folder{}, fmt.Errorf("cannot make the output directory: %w", err)
	}
	root, err := os.OpenRoot(dir)
	return folder{root, make(chan directory, runtime.GOMAXPROCS(0))}, err
}

func (f folder) Close() error {
	close(f.open)
	for d := range f.open {
		_ = d.Close() // nothing is written through a directory's own descriptor
	}
	return f.Root.Close()
}

// enter opens a directory, making it if it is missing. The caller must give it to leave.
func (f folder) enter(name string) (directory, error) {
	select {
	case d := <-f.open:
		if d.name == name {
			return d, nil
		}
		_ = d.Close()
	default:
	}
	root, err := f.OpenRoot(name)
	if errors.Is(err, fs.ErrNotExist) {
		if err = f.MkdirAll(name, 0o777); err == nil {
			root, err = f.OpenRoot(name)
		}
	}
	return directory{root, name}, err
}

func (f folder) leave(d directory) {
	select {
	case f.open <- d:
	default:
		_ = d.Close()
	}
}

// write makes a file of what content writes, or leaves none. A zero time
// leaves the file's time as it is.
func (f folder) write(name string, modified time.Time, content func(io.Writer) error) error {
	d, err := f.enter(path.Dir(name))
	if err != nil {
		return err
	}
	defer f.leave(d)
	var file *os.File
	base := path.Base(name)
	err = replace(d.Root, base, func() (err error) {
		file, err = d.OpenFile(base, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o666)
		return err
	})
	if err != nil {
		return fmt.Errorf("%s: %w", d.Name(), err)
	}
	if err := errors.Join(content(file), file.Close()); err != nil {
		_ = d.Remove(base)
		return err
	}
	return d.Chtimes(base, modified, modified)
}

// clear removes the file, if there is one, by which an earlier run shows that it finished.
func (f folder) clear(name string) error { return ignoreAbsence(f.Remove(name)) }

// delete removes a file, if it is there, and the folders that this leaves empty.
func (f folder) delete(name string) (deleted bool, err error) {
	if info, err := f.Lstat(name); err != nil || info.IsDir() {
		return false, ignoreAbsence(err)
	}
	if err := f.Remove(name); err != nil {
		return false, err
	}
	for dir := path.Dir(name); dir != "." && f.Remove(dir) == nil; {
		dir = path.Dir(dir)
	}
	return true, nil
}

func ignoreAbsence(err error) error {
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	return err
}

// lines streams a file of the folder, which has none if it is missing.
func (f folder) lines(name string) cdxj.Lines {
	return func(yield func([]byte, error) bool) {
		file, err := f.Open(name)
		if err != nil {
			if !errors.Is(err, fs.ErrNotExist) {
				yield(nil, err)
			}
			return
		}
		defer file.Close()
		cdxj.Read(file)(yield)
	}
}

func (f folder) writeLines(name string, lines cdxj.Lines) error {
	return f.write(name, time.Time{}, func(w io.Writer) error {
		_, err := cdxj.Write(w, lines)
		return err
	})
}

// replace runs create, first removing a file that stands in its way. An old file is
// not written over, since it may have other names.
func replace(dir *os.Root, name string, create func() error) error {
	if err := create(); !errors.Is(err, fs.ErrExist) {
		return err
	}
	if err := dir.Remove(name); err != nil {
		return err
	}
	return create()
}

// copyOf returns the content of a file that holds what r reads.
func copyOf(r io.Reader) func(io.Writer) error {
	return func(w io.Writer) error {
		_, err := record.Pour(w, r)
		return err
	}
}
