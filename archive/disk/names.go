package disk

import (
	"errors"
	"io"
	"iter"
	"os"
)

// NamesIn streams the names in a directory, a few at a time, since it may have millions.
func NamesIn(dir string) iter.Seq2[string, error] {
	return func(yield func(string, error) bool) {
		d, err := os.Open(dir)
		if err == nil {
			defer d.Close()
		}
		for err == nil {
			var names []string
			names, err = d.Readdirnames(1024)
			for _, name := range names {
				if !yield(name, nil) {
					return
				}
			}
		}
		if !errors.Is(err, io.EOF) {
			yield("", err)
		}
	}
}
