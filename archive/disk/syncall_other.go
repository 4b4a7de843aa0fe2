//go:build unix && !linux

package disk

import "golang.org/x/sys/unix"

// syncAll hands all writes to the drive; syncing the directory then empties the
// drive's own cache.
func syncAll(dir string) error {
	if err := unix.Sync(); err != nil {
		return err
	}
	return syncDir(dir)
}
