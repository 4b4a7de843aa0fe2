package export

import (
	"fmt"
	"os"
	"path/filepath"
)

// checkApart refuses an output directory inside an input directory or around
// it, where a file that is written could replace one that is to be read.
func checkApart(output, input string) error {
	switch {
	case isWithin(output, input):
		return fmt.Errorf("the output %s is inside the input %s, which is never modified; choose another --output", output, input)
	case isWithin(input, output):
		return fmt.Errorf("the output %s holds the input %s, which is never modified; choose another --output", output, input)
	}
	return nil
}

// isWithin reports whether a path, which need not exist, is dir or lies below
// it, by whatever links it gets there.
func isWithin(name, dir string) bool {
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
