//go:build unix

package disk

import (
	"errors"
	"os"
	"syscall"
)

const canSyncAll = true

func rename(from, to string) error { return os.Rename(from, to) }

func syncDir(dir string) error {
	err := withDir(dir, (*os.File).Sync)
	if errors.Is(err, syscall.EINVAL) || errors.Is(err, syscall.ENOTSUP) {
		return nil // some network file systems cannot, and need not
	}
	return err
}

func withDir(dir string, do func(*os.File) error) error {
	d, err := os.Open(dir)
	if err != nil {
		return err
	}
	return errors.Join(do(d), d.Close())
}

// IsFull reports whether err means that the disk or a quota is full.
func IsFull(err error) bool {
	return errors.Is(err, syscall.ENOSPC) || errors.Is(err, syscall.EDQUOT)
}
