package cdxj

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"slices"
	"sync/atomic"
)

const (
	searchBlock = 2 << 10 // the stretch below which reading on is cheaper than probing
	probeText   = 384     // bytes in which a probe looks for a line's end, and then reads on
	ways        = 4       // pieces that are remembered for each step of a search
)

// File is a sorted index on disk. Opening it reads nothing, and it is safe
// for concurrent use.
type File struct {
	path string
	file io.ReaderAt
	size int64

	// What the latest searches read, some tens of kilobytes. Those who look up
	// many lines do so nearly in order, and then seldom need the disk.
	probes    [24][ways]atomic.Pointer[piece] // by depth
	stretches [ways]atomic.Pointer[piece]
}

// Open opens the index at path. The caller must close it.
func Open(path string) (*File, error) {
	file, err := OpenShared(path)
	if err != nil {
		return nil, err
	}
	info, err := file.Stat()
	if err != nil {
		return nil, errors.Join(err, file.Close())
	}
	return New(path, file, info.Size()), nil
}

// New is [Open] for the first size bytes of data. Closing the File closes data, if that has a Close.
func New(path string, data io.ReaderAt, size int64) *File {
	return &File{path: path, file: data, size: size}
}

// Path returns the path given to [Open].
func (f *File) Path() string { return f.path }

// Size returns the size that the file had when it was opened.
func (f *File) Size() int64 { return f.size }

// Close closes the file.
func (f *File) Close() error {
	if closer, ok := f.file.(io.Closer); ok {
		return closer.Close()
	}
	return nil
}

// Prefix returns the lines that start with prefix. A key and a space give the
// captures of one URL.
func (f *File) Prefix(prefix string) Lines {
	return func(yield func([]byte, error) bool) {
		want := []byte(prefix)
		for line, err := range f.From(prefix) {
			if err == nil && !bytes.HasPrefix(line, want) || !yield(line, err) {
				return
			}
		}
	}
}

// From returns the lines that sort at or after start, which it finds by
// binary search. From("") is every line.
func (f *File) From(start string) Lines {
	return func(yield func([]byte, error) bool) {
		reached := false
		pass := func(line []byte) bool {
			reached = reached || string(line) >= start
			return !reached || len(line) == 0 || yield(line, nil)
		}
		near, err := f.search(start)
		if err != nil {
			yield(nil, fmt.Errorf("index %s: %w", f.Path(), err))
			return
		}
		for line := range bytes.Lines(near.text) {
			if !pass(slices.Clip(bytes.TrimSuffix(line[:len(line)-1], []byte("\r")))) {
				return
			}
		}
		rest := near.offset + int64(len(near.text))
		if rest >= f.size { // which spares a buffer
			return
		}
		for line, err := range read(io.NewSectionReader(f.file, rest, f.size-rest), 4*searchBlock) {
			if err != nil {
				yield(nil, fmt.Errorf("index %s: %w", f.Path(), err))
				return
			}
			if !pass(line) {
				return
			}
		}
	}
}

// Before returns the start of a line that is about distance bytes before the first that sorts
// at or after start. It is longer than start, if the line is. It is "" if there are not so many bytes.
func (f *File) Before(start string, distance int64) (string, error) {
	if f.size <= distance {
		return "", nil
	}
	near, err := f.search(start)
	if err != nil || near.offset <= distance {
		return "", err
	}
	_, text, err := f.lineAfter(near.offset-distance, len(start)+probeText)
	return string(text), err
}

// search returns some whole lines, from shortly before the first that sorts at
// or after start.
func (f *File) search(start string) (*piece, error) {
	low, high := int64(0), f.size
	turns := uint(0) // a bit for each step, so that neighbours have different slots
	for depth := 0; start != "" && high-low > searchBlock; depth++ {
		middle := low + (high-low)/2
		probe, err := remembered(&f.probes[depth%len(f.probes)][turns%ways], middle, max(len(start), probeText), f.lineAfter)
		if err != nil {
			return nil, err
		}
		if turns *= 2; probe.offset < high && string(probe.text) < start {
			low, turns = probe.offset, turns+1
		} else {
			high = middle
		}
	}
	return remembered(&f.stretches[turns%ways], low, 2*searchBlock, f.linesAt)
}

// A piece is text from the file, which is never changed.
type piece struct {
	at     int64 // where it was asked for
	limit  int   // how many bytes were
	offset int64 // where text starts
	text   []byte
}

// remembered returns what read does, from slot if that holds it.
func remembered(slot *atomic.Pointer[piece], at int64, limit int, read func(int64, int) (int64, []byte, error)) (*piece, error) {
	if p := slot.Load(); p != nil && p.at == at && p.limit >= limit {
		return p, nil
	}
	offset, text, err := read(at, limit)
	if err != nil {
		return nil, err
	}
	p := &piece{at, limit, offset, text}
	slot.Store(p)
	return p, nil
}

// lineAfter returns the offset of the first line that starts after offset and
// is not blank, and up to limit bytes of it.
func (f *File) lineAfter(offset int64, limit int) (int64, []byte, error) {
	for block := make([]byte, probeText+limit); offset < f.size; {
		n, err := f.file.ReadAt(block, offset)
		if err != nil && !errors.Is(err, io.EOF) {
			return 0, nil, err
		}
		i := bytes.IndexByte(block[:min(n, probeText)], '\n')
		if i < 0 {
			offset += probeText
			continue
		}
		offset += int64(i + 1)
		if text, _, _ := bytes.Cut(block[i+1:min(n, i+1+limit)], []byte("\n")); len(text) > 0 && string(text) != "\r" {
			return offset, text, nil
		}
	}
	return f.size, nil, nil
}

// linesAt returns the whole lines within limit bytes of offset, where one starts.
func (f *File) linesAt(offset int64, limit int) (int64, []byte, error) {
	block := make([]byte, min(int64(limit), f.size-offset))
	n, err := f.file.ReadAt(block, offset)
	if err != nil && !errors.Is(err, io.EOF) {
		return 0, nil, err
	}
	return offset, block[:bytes.LastIndexByte(block[:n], '\n')+1], nil
}
