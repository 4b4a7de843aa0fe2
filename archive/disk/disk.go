// Package disk holds the file operations whose order decides what survives a
// crash. Each passes through one hook, where tests fail them or cut the power.
package disk

import (
	"bufio"
	"errors"
	"io"
	"os"
	"path/filepath"
)

// Op names a kind of step.
type Op string

// The steps that a Hook sees.
const (
	OpCreate   Op = "create"
	OpWrite    Op = "write"
	OpSync     Op = "sync"
	OpSyncDir  Op = "sync directory"
	OpSyncAll  Op = "sync file system"
	OpRename   Op = "rename"
	OpLink     Op = "link"
	OpRemove   Op = "remove"
	OpTruncate Op = "truncate"
	OpCommit   Op = "commit"
)

// TempSuffix ends the name of a file that Replace has not finished.
const TempSuffix = ".tmp"

// FS is the local file system. The zero value is ready to use.
type FS struct {
	// Hook, if set, runs before each step; an error takes the step's place.
	Hook func(op Op, path string) error
}

// Step runs do as one step on path.
func (fs FS) Step(op Op, path string, do func() error) error {
	if fs.Hook != nil {
		if err := fs.Hook(op, path); err != nil {
			return &os.PathError{Op: string(op), Path: path, Err: err}
		}
	}
	return do()
}

// File is a file being written.
type File struct {
	fs   FS
	file *os.File
}

// Create makes a new file, and fails if path exists.
func (fs FS) Create(path string) (*File, error) {
	return fs.open(path, os.O_CREATE|os.O_EXCL)
}

func (fs FS) open(path string, flag int) (*File, error) {
	f := &File{fs: fs}
	err := fs.Step(OpCreate, path, func() (err error) {
		f.file, err = os.OpenFile(path, os.O_WRONLY|flag, 0o666)
		return err
	})
	if err != nil {
		return nil, err
	}
	return f, nil
}

func (f *File) Write(p []byte) (n int, err error) {
	err = f.fs.Step(OpWrite, f.file.Name(), func() error {
		n, err = f.file.Write(p)
		return err
	})
	return n, err
}

// Sync makes the bytes written so far durable, but not the file's name.
func (f *File) Sync() error { return f.fs.Step(OpSync, f.file.Name(), f.file.Sync) }

// Close closes the file without syncing it.
func (f *File) Close() error { return f.file.Close() }

// Replace gives path the content that write produces. Readers see the old
// content or the new, and the new is durable on return.
func (fs FS) Replace(path string, write func(io.Writer) error) error {
	return fs.ReplaceIf(path, write, func(string) error { return nil })
}

// ReplaceIf is [FS.Replace], provided that check accepts the finished file, which
// it is given under a temporary name.
func (fs FS) ReplaceIf(path string, write func(io.Writer) error, check func(path string) error) error {
	temp := path + TempSuffix
	f, err := fs.open(temp, os.O_CREATE|os.O_TRUNC)
	if err != nil {
		return err
	}
	w := bufio.NewWriterSize(f, 64<<10)
	if err = write(w); err == nil {
		err = w.Flush()
	}
	if err == nil {
		err = f.Sync()
	}
	if err = errors.Join(err, f.Close()); err == nil {
		err = check(temp)
	}
	if err == nil {
		err = fs.Rename(temp, path)
	}
	if err != nil {
		_ = os.Remove(temp)
	}
	return err
}

// WriteLazily makes path a new file, so that other links to an old one keep
// their content. The file is durable only after SyncAll.
func (fs FS) WriteLazily(path string, write func(io.Writer) error) error {
	f, err := fs.Create(path)
	if errors.Is(err, os.ErrExist) {
		if err = fs.Remove(path); err == nil {
			f, err = fs.Create(path)
		}
	}
	if err != nil {
		return err
	}
	if err = write(f); err == nil && !canSyncAll {
		err = f.Sync()
	}
	return errors.Join(err, f.Close())
}

// Link makes path another name for target, in place of any file there.
func (fs FS) Link(target, path string) error {
	link := func() error { return os.Link(target, path) }
	err := fs.Step(OpLink, path, link)
	if errors.Is(err, os.ErrExist) {
		if err = fs.Remove(path); err == nil {
			err = fs.Step(OpLink, path, link)
		}
	}
	return err
}

// Rename moves a file, durably.
func (fs FS) Rename(from, to string) error {
	if err := fs.Step(OpRename, from, func() error { return rename(from, to) }); err != nil {
		return err
	}
	return fs.SyncDir(filepath.Dir(to))
}

// Remove deletes a file or an empty directory, if it exists.
func (fs FS) Remove(path string) error {
	err := fs.Step(OpRemove, path, func() error { return os.Remove(path) })
	if errors.Is(err, os.ErrNotExist) {
		return nil
	}
	return err
}

// Truncate cuts a file to size, and makes what is left durable.
func (fs FS) Truncate(path string, size int64) error {
	f, err := fs.open(path, 0)
	if err != nil {
		return err
	}
	if err = fs.Step(OpTruncate, path, func() error { return f.file.Truncate(size) }); err == nil {
		err = f.Sync()
	}
	return errors.Join(err, f.Close())
}

// MkdirAll makes a directory and any missing parents, durably.
func (fs FS) MkdirAll(dir string) error {
	if info, err := os.Stat(dir); err == nil && info.IsDir() {
		return nil
	}
	parent := filepath.Dir(dir)
	if parent != dir {
		if err := fs.MkdirAll(parent); err != nil {
			return err
		}
	}
	if err := fs.Step(OpCreate, dir, func() error { return os.MkdirAll(dir, 0o777) }); err != nil {
		return err
	}
	return fs.SyncDir(parent)
}

// SyncDir makes the names in dir durable.
func (fs FS) SyncDir(dir string) error {
	return fs.Step(OpSyncDir, dir, func() error { return syncDir(dir) })
}

// SyncAll makes every lazy write and link under dir durable.
func (fs FS) SyncAll(dir string) error {
	return fs.Step(OpSyncAll, dir, func() error { return syncAll(dir) })
}
