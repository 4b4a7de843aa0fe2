package reader

import (
	"bytes"
	"fmt"
	"strings"
	"sync"

	"sitewarc/cdxj"
)

// A sideIndex finds a Reader's captures by something other than their URL. Its
// first use sorts all their lines, into a temporary file.
type sideIndex struct {
	once sync.Once
	file *tempIndex
	err  error
}

// find returns a capture with the given key, if there is one. keyOf must be the
// same in every call, and gives "" for a capture that is not to be found.
func (s *sideIndex) find(r *Reader, keyOf func(Capture) string, key string) Captures {
	return r.parseCaptures(func(yield func([]byte, error) bool) {
		s.once.Do(func() { s.file, s.err = r.sortBy(keyOf) })
		if s.err != nil {
			yield(nil, s.err)
			return
		}
		for line, err := range s.file.Prefix(key + "\t") {
			_, tagged, _ := bytes.Cut(line, []byte("\t"))
			yield(tagged, err)
			return
		}
	})
}

func (s *sideIndex) close() error { return s.file.close() }

func (r *Reader) sortBy(keyOf func(Capture) string) (*tempIndex, error) {
	sorter := cdxj.NewSorter("")
	defer sorter.Close()
	var text []byte
	for i := range r.indexes {
		for tagged, err := range r.lines(i, "", "") {
			var c Capture
			if err == nil {
				c, err = r.parseCapture(tagged)
			}
			if err != nil {
				return nil, err
			}
			if key := keyOf(c); key != "" && !strings.ContainsAny(key, "\t\n") {
				text = fmt.Appendf(text[:0], "%s\t%s", key, tagged)
				if err := sorter.Add(text); err != nil {
					return nil, err
				}
			}
		}
	}
	return newTempIndex(sorter)
}
