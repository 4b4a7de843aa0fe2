package cdxj

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"os"
)

// searchBlock is the size of one probe of the binary search, and the stretch
// below which reading on is cheaper than probing.
const searchBlock = 2 << 10

// File is a sorted index on disk. Opening it reads nothing, and it is safe
// for concurrent use.
type File struct {
	file *os.File
	size int64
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
	return &File{file, info.Size()}, nil
}

// Path returns the path given to [Open].
func (f *File) Path() string { return f.file.Name() }

// Size returns the size that the file had when it was opened.
func (f *File) Size() int64 { return f.size }

// Close closes the file.
func (f *File) Close() error { return f.file.Close() }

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
		offset, err := f.search(start)
		if err != nil {
			yield(nil, err)
			return
		}
		reached := false
		for line, err := range read(io.NewSectionReader(f.file, offset, f.size-offset), 4*searchBlock) {
			if err != nil {
				yield(nil, fmt.Errorf("index %s: %w", f.file.Name(), err))
				return
			}
			if reached = reached || string(line) >= start; reached && !yield(line, nil) {
				return
			}
		}
	}
}

// search returns the offset of a line shortly before the first that sorts at
// or after start.
func (f *File) search(start string) (int64, error) {
	if start == "" {
		return 0, nil
	}
	block := make([]byte, searchBlock+len(start))
	low, high := int64(0), f.size
	for high-low > searchBlock {
		middle := low + (high-low)/2
		offset, text, err := f.lineAfter(middle, block)
		if err != nil {
			return 0, err
		}
		if offset < high && string(text) < start {
			low = offset
		} else {
			high = middle
		}
	}
	return low, nil
}

// lineAfter returns the offset and text of the first line that starts after
// offset. A long line may be cut, but not below len(block)-searchBlock bytes.
func (f *File) lineAfter(offset int64, block []byte) (int64, []byte, error) {
	for ; offset < f.size; offset += searchBlock {
		n, err := f.file.ReadAt(block, offset)
		if err != nil && !errors.Is(err, io.EOF) {
			return 0, nil, err
		}
		if i := bytes.IndexByte(block[:min(n, searchBlock)], '\n'); i >= 0 {
			text, _, _ := bytes.Cut(block[i+1:n], []byte("\n"))
			return offset + int64(i+1), text, nil
		}
	}
	return f.size, nil, nil
}
