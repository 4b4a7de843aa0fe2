package layout

import (
	"fmt"
	"os"
	"path/filepath"

	"github.com/gofrs/flock"

	"sitewarc/archive/disk"
)

// LockCopy keeps a second run out of the folder of a copy or a series, and makes a
// folder in it for temporary files, which unlock deletes.
func LockCopy(fsys disk.FS, dir string) (temp string, unlock func(), err error) {
	temp = filepath.Join(dir, CopyTempName)
	if err := fsys.MkdirAll(temp); err != nil {
		return "", nil, err
	}
	lock := flock.New(filepath.Join(temp, "lock"))
	if taken, err := lock.TryLock(); err != nil {
		return "", nil, err
	} else if !taken {
		return "", nil, fmt.Errorf("%s: %w", dir, ErrLocked)
	}
	return temp, func() {
		_ = lock.Unlock()      // it ends with the process too
		_ = os.RemoveAll(temp) // or the next run does
	}, nil
}
