package cdxj

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
)

// sorterMemory is how many bytes of lines a Sorter holds before it spills.
const sorterMemory = 8 << 20

// Sorter sorts any number of lines bytewise in a few megabytes of memory,
// keeping identical lines once. The lines need not be CDXJ. It is not safe
// for concurrent use.
type Sorter struct {
	tempDir string
	limit   int
	text    []byte   // the lines not yet spilled, end to end
	lines   []extent // where each is in text
	spill   *os.File
	runs    []extent // where each sorted run is in spill
	spilled int64
}

type extent struct{ start, end int64 }

// NewSorter returns a Sorter that spills to one file in tempDir, or in the
// system's temporary directory if that is empty. The caller must close it.
func NewSorter(tempDir string) *Sorter {
	return &Sorter{tempDir: tempDir, limit: sorterMemory}
}

// Add adds a copy of line, which may end in a newline but must hold no other.
func (s *Sorter) Add(line []byte) error {
	line = bytes.TrimSuffix(line, []byte("\n"))
	if bytes.IndexByte(line, '\n') >= 0 {
		return fmt.Errorf("sort %.80q: it is more than one line", line)
	}
	if len(s.text)+len(line) > s.limit {
		if err := s.spillRun(); err != nil {
			return fmt.Errorf("sort index lines in a temporary file: %w", err)
		}
	}
	start := len(s.text)
	if start+len(line) > cap(s.text) { // append would grow it by a quarter, and copy it many times
		s.text = append(make([]byte, 0, min(4*start, s.limit)), s.text...)
	}
	s.text = append(s.text, line...)
	s.lines = append(s.lines, extent{int64(start), int64(len(s.text))})
	return nil
}

func (s *Sorter) spillRun() (err error) {
	if s.spill == nil {
		if s.spill, err = os.CreateTemp(s.tempDir, "sitewarc-sort-*.tmp"); err != nil {
			return err
		}
		// Where an open file can lose its name, not even a kill leaves it behind.
		_ = os.Remove(s.spill.Name())
	}
	n, err := Write(io.NewOffsetWriter(s.spill, s.spilled), s.held())
	if err != nil {
		return err
	}
	s.runs = append(s.runs, extent{s.spilled, s.spilled + n})
	s.spilled += n
	s.text, s.lines = s.text[:0], s.lines[:0]
	return nil
}

// held returns the lines that are in memory, sorted.
func (s *Sorter) held() Lines {
	return func(yield func([]byte, error) bool) {
		slices.SortFunc(s.lines, func(a, b extent) int {
			return bytes.Compare(s.text[a.start:a.end], s.text[b.start:b.end])
		})
		for _, line := range s.lines {
			if !yield(s.text[line.start:line.end:line.end], nil) {
				return
			}
		}
	}
}

// All returns the lines added so far, sorted. More may be added once the
// iteration is over, and All called again.
func (s *Sorter) All() Lines {
	return func(yield func([]byte, error) bool) {
		streams := []Lines{s.held()}
		for _, run := range s.runs {
			streams = append(streams, Read(io.NewSectionReader(s.spill, run.start, run.end-run.start)))
		}
		Merge(streams...)(yield)
	}
}

// WriteTo writes the lines added so far to w, sorted, each with a newline.
func (s *Sorter) WriteTo(w io.Writer) (int64, error) { return Write(w, s.All()) }

// Close discards the lines and the temporary file.
func (s *Sorter) Close() error {
	spill := s.spill
	*s = Sorter{tempDir: s.tempDir, limit: s.limit}
	if spill == nil {
		return nil
	}
	err := spill.Close()
	if removeErr := os.Remove(spill.Name()); !errors.Is(removeErr, os.ErrNotExist) {
		err = errors.Join(err, removeErr)
	}
	return err
}
