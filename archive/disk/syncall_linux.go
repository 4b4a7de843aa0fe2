package disk

import (
	"os"

	"golang.org/x/sys/unix"
)

func syncAll(dir string) error {
	return withDir(dir, func(d *os.File) error { return os.NewSyscallError("syncfs", unix.Syncfs(int(d.Fd()))) })
}
