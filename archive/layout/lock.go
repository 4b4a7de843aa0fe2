package layout

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"time"

	"github.com/gofrs/flock"

	"sitewarc/archive/disk"
)

// Errors of [Lock].
var (
	ErrLocked  = errors.New("another sitewarc is writing to it; wait for that run to end")
	ErrPacked  = errors.New("it is a packed copy")
	ErrForeign = errors.New("it holds files that sitewarc did not write; choose another output folder")
)

// Locked is a site directory that no other process is writing to.
type Locked struct {
	Dir
	lock *flock.Flock
}

// Lock takes a site directory for writing, and makes it if need be. The lock
// ends with the process. A directory that is not ours is left untouched.
func Lock(fsys disk.FS, dir string) (*Locked, error) {
	l := &Locked{Dir: Dir(dir)}
	if err := l.CheckOurs(); err != nil {
		return nil, fmt.Errorf("%s: %w", dir, err)
	}
	if err := fsys.MkdirAll(filepath.Dir(l.Dir.lock())); err != nil {
		return nil, err
	}
	l.lock = flock.New(l.Dir.lock(), flock.SetPermissions(0o666))
	// The short wait outlasts a look by IsBeingWritten.
	ctx, cancel := context.WithTimeout(context.Background(), 200*time.Millisecond)
	defer cancel()
	_, err := l.lock.TryLockContext(ctx, 20*time.Millisecond)
	if errors.Is(err, context.DeadlineExceeded) {
		err = ErrLocked
	}
	if err != nil {
		return nil, fmt.Errorf("%s: %w", dir, err)
	}
	return l, nil
}

// Unlock lets others write.
func (l *Locked) Unlock() error { return l.lock.Unlock() }

// IsBeingWritten reports whether a run holds the site's lock.
func (l Dir) IsBeingWritten() bool {
	probe := flock.New(l.lock(), flock.SetFlag(os.O_RDONLY))
	defer probe.Close()
	free, err := probe.TryRLock()
	return err == nil && !free
}

// CheckOurs accepts a directory with our lock file, with a WARC of ours, or with
// no file at all.
func (l Dir) CheckOurs() error {
	if l.IsSeries() || l.IsRelease() {
		return ErrRelease
	}
	if _, err := os.Stat(l.lock()); err == nil {
		return nil
	}
	for _, c := range Collections() {
		warcs, _, err := CollectionFiles(string(l), c)
		if err != nil {
			return err
		}
		for _, path := range warcs {
			if IsPackedForm(path) {
				return ErrPacked
			}
			if ReadWarcinfo(path).ID != "" || IsOurName(filepath.Base(path)) {
				return nil
			}
		}
	}
	// The separator makes WalkDir follow a site directory that is a symbolic link.
	return filepath.WalkDir(string(l)+string(filepath.Separator), func(_ string, entry fs.DirEntry, err error) error {
		switch {
		case errors.Is(err, fs.ErrNotExist):
			return nil
		case err == nil && !entry.IsDir() && !isHidden(entry.Name()):
			return ErrForeign
		}
		return err
	})
}

// CheckRoot refuses an output root that is itself a site directory, in which
// pywb would not find the sites.
func CheckRoot(root string) error {
	if _, err := os.Stat(Dir(root).lock()); err == nil {
		return fmt.Errorf("%s is a site directory; the output is the folder that holds it", root)
	}
	return nil
}
