package record

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"math"
	"os"
	"path/filepath"
	"strings"
	"sync"

	"sitewarc/cdxj"
)

// Container is how a file's records are compressed.
type Container int

// The containers that [Open] reads.
const (
	Plain Container = iota
	Gzip
	Zstd
)

const (
	gzipMagic = "\x1f\x8b\x08"
	zstdMagic = "\x28\xb5\x2f\xfd"
	warcMagic = "WARC/"
	arcMagic  = "filedesc:"
)

// ErrNotArchive is the cause when [Open] is given some other kind of file.
var ErrNotArchive = errors.New("not a WARC or ARC file")

// Span is a range of a file's stored bytes. That of an uncompressed record
// leaves out the newlines that follow its block, as indexes do.
type Span struct {
	Offset, Length int64
	// Solid says that the record shares the range with others, so that
	// [File.At] cannot reach it.
	Solid bool
}

// End returns the offset just past the span.
func (s Span) End() int64 { return s.Offset + s.Length }

// DamageError says that the bytes at an offset are not a sound record. A
// failure to read them is never a DamageError.
type DamageError struct {
	Path   string
	Offset int64
	Cause  error
}

func (e *DamageError) Error() string {
	return fmt.Sprintf("%s is damaged at offset %d: %v", e.Path, e.Offset, e.Cause)
}

func (e *DamageError) Unwrap() error { return e.Cause }

// File is a WARC or ARC file open for reading. It is safe for concurrent use.
type File struct {
	path      string
	file      *os.File
	data      io.ReaderAt // file, unless a test makes it fail
	container Container
	arc       bool // set for an uncompressed file only
	dict      []byte
	dictErr   error
	streams   sync.Pool
}

// Open opens a WARC or ARC file: uncompressed, gzip or zstd, with or without
// a dictionary. The caller must close it.
func Open(path string) (*File, error) {
	file, err := cdxj.OpenShared(path)
	if err != nil {
		return nil, err
	}
	f := &File{path: path, file: file, data: file}
	if err := f.identify(); err != nil {
		return nil, errors.Join(err, file.Close())
	}
	return f, nil
}

// identify finds the container from the first bytes or, in case those are the
// damaged ones, from the name.
func (f *File) identify() error {
	head := make([]byte, 16)
	n, err := f.data.ReadAt(head, 0)
	if err != nil && !errors.Is(err, io.EOF) {
		return err
	}
	container, known := sniff(head[:n])
	if !known {
		if container, known = containerByName(f.path); !known {
			return fmt.Errorf("%s: %w", f.path, ErrNotArchive)
		}
	}
	f.container = container
	f.arc = bytes.HasPrefix(head, []byte(arcMagic))
	if bytes.HasPrefix(head, []byte(dictionaryMagic)) {
		return f.loadDictionary(head)
	}
	return nil
}

func sniff(head []byte) (c Container, known bool) {
	starts := func(magic string) bool { return bytes.HasPrefix(head, []byte(magic)) }
	switch {
	case starts(gzipMagic):
		return Gzip, true
	case starts(zstdMagic), isSkippableFrame(head):
		return Zstd, true
	}
	return Plain, starts(warcMagic) || starts(arcMagic)
}

func containerByName(path string) (c Container, known bool) {
	name := strings.TrimSuffix(strings.ToLower(path), ".open")
	if stem, found := strings.CutSuffix(name, ".gz"); found {
		c, name = Gzip, stem
	} else if stem, found := strings.CutSuffix(name, ".zst"); found {
		c, name = Zstd, stem
	}
	return c, filepath.Ext(name) == ".warc" || filepath.Ext(name) == ".arc"
}

// IsFileName reports whether name is that of a WARC or ARC file, compressed
// or not, sealed or still ending in ".open".
func IsFileName(name string) bool {
	_, known := containerByName(name)
	return known
}

// Path returns the path given to [Open].
func (f *File) Path() string { return f.path }

// Container returns how the file is compressed.
func (f *File) Container() Container { return f.container }

// Size returns the file's present size.
func (f *File) Size() (int64, error) {
	info, err := f.file.Stat()
	if err != nil {
		return 0, err
	}
	return info.Size(), nil
}

// Close closes the file; its records can no longer be read.
func (f *File) Close() error { return f.file.Close() }

// At returns the record that starts at offset. The caller must close it.
func (f *File) At(offset int64) (*Record, error) {
	s := f.stream(context.Background(), math.MaxInt64)
	r, err := s.recordAt(offset)
	if errors.Is(err, io.EOF) {
		err = s.blame(offset, errors.New("the file ends before this record"))
	}
	if err != nil {
		s.release()
		return nil, err
	}
	r.ownsStream = true
	return r, nil
}
