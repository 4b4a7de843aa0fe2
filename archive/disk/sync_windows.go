package disk

import (
	"errors"
	"os"
	"path/filepath"
	"time"

	"golang.org/x/sys/windows"
)

// Windows cannot sync a volume or a directory without privileges. Files are
// synced one by one, and NTFS journals their names.
const canSyncAll = false

func syncDir(string) error { return nil }
func syncAll(string) error { return nil }

// rename waits for readers, such as pywb or a virus scanner: Windows refuses to
// move or replace a file that is open.
func rename(from, to string) error {
	for wait := 10 * time.Millisecond; ; wait *= 2 {
		err := renameOnce(from, to)
		inUse := errors.Is(err, windows.ERROR_SHARING_VIOLATION) || errors.Is(err, windows.ERROR_ACCESS_DENIED)
		if !inUse || wait > 10*time.Second {
			return err
		}
		time.Sleep(wait)
	}
}

// renameOnce goes through a root where it can, since only that replaces a file
// which our own readers have open.
func renameOnce(from, to string) error {
	if dir := filepath.Dir(from); dir == filepath.Dir(to) {
		if root, err := os.OpenRoot(dir); err == nil {
			defer root.Close()
			if root.Rename(filepath.Base(from), filepath.Base(to)) == nil {
				return nil
			}
		}
	}
	return os.Rename(from, to)
}

// IsFull reports whether err means that the disk or a quota is full.
func IsFull(err error) bool {
	return errors.Is(err, windows.ERROR_DISK_FULL) || errors.Is(err, windows.ERROR_HANDLE_DISK_FULL)
}
