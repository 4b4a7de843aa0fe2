package export

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"time"

	"sitewarc/archive/record"
)

// A folder is an output directory. Nothing can be written outside it, not even
// through a link that it already holds.
type folder struct{ *os.Root }

// openFolder makes dir if it is missing.
func openFolder(dir string) (folder, error) {
	if err := os.MkdirAll(dir, 0o777); err != nil {
		return folder{}, fmt.Errorf("cannot make the output directory: %w", err)
	}
	root, err := os.OpenRoot(dir)
	return folder{root}, err
}

// write makes a file of what content writes, or leaves none. A zero time
// leaves the file's time as it is.
func (f folder) write(name string, modified time.Time, content func(io.Writer) error) error {
	var file *os.File
	err := f.replace(name, func() (err error) {
		file, err = f.OpenFile(name, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o666)
		return err
	})
	if err != nil {
		return err
	}
	if err := errors.Join(content(file), file.Close()); err != nil {
		_ = f.Remove(name)
		return err
	}
	return f.Chtimes(name, modified, modified)
}

// clear removes the file, if there is one, by which an earlier run shows that it finished.
func (f folder) clear(name string) error {
	if err := f.Remove(name); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return nil
}

// replace runs create, first making the folder or removing the file that stands
// in its way. An old file is not written over, since it may have other names.
func (f folder) replace(name string, create func() error) error {
	err := create()
	switch {
	case errors.Is(err, fs.ErrNotExist):
		err = f.MkdirAll(path.Dir(name), 0o777)
	case errors.Is(err, fs.ErrExist):
		err = f.Remove(name)
	default:
		return err
	}
	if err != nil {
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
