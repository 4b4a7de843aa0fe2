package disk

import (
	"os"
	"path/filepath"
)

// Exists reports whether path names anything, even a broken link.
func Exists(path string) bool {
	_, err := os.Lstat(path)
	return err == nil
}

// IsSame reports whether two paths lead to one file or directory.
func IsSame(a, b string) bool {
	infoA, errA := os.Stat(a)
	infoB, errB := os.Stat(b)
	return errA == nil && errB == nil && os.SameFile(infoA, infoB)
}

// IsWithin reports whether a path, which need not exist, is dir or lies below
// it, by whatever links it gets there.
func IsWithin(name, dir string) bool {
	top, err := os.Stat(dir)
	if err != nil {
		return false
	}
	for {
		if resolved, err := filepath.EvalSymlinks(name); err == nil {
			name = resolved
			break
		}
		if parent := filepath.Dir(name); parent != name {
			name = parent
		} else {
			return false
		}
	}
	if info, err := os.Stat(name); err == nil && !info.IsDir() {
		name = filepath.Dir(name)
	}
	for below := os.FileInfo(nil); ; name += string(filepath.Separator) + ".." {
		info, err := os.Stat(name)
		if err != nil || below != nil && os.SameFile(info, below) {
			return false
		}
		if os.SameFile(info, top) {
			return true
		}
		below = info
	}
}
