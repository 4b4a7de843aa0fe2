package container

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

	"sitewarc/archive/record"
	"sitewarc/cdxj"
)

// Format is how a file's records are compressed.
type Format int

// The containers that [Open] reads.
const (
	Plain Format = iota
	Gzip
	Zstd
)

const (
	gzipMagic = "\x1f\x8b\x08"
	zstdMagic = "\x28\xb5\x2f\xfd"
)

// ErrNotArchive is the cause when [Open] is given some other kind of file.
var ErrNotArchive = errors.New("not a WARC or ARC file")

// Span is a range of a file's stored bytes. That of an uncompressed record
// leaves out the newlines that follow its block, as indexes do.
type Span struct {
	Offset, Length int64
	// Shared says that the record shares the range with others, so that
	// [File.At] cannot reach it.
	Shared bool
}

// End returns the offset just past the span.
func (s Span) End() int64 { return s.Offset + s.Length }

// File is a WARC or ARC file open for reading. It is safe for concurrent use.
type File struct {
	path    string
	data    io.ReaderAt
	size    int64
	file    *os.File // nil if data came from the caller
	format  Format
	arc     bool // set for an uncompressed file only
	dict    []byte
	dictErr error
	streams sync.Pool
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

// New is [Open] for the first size bytes of data, which stay the caller's to close. They
// may be any run of whole records from a file, such as one that was fetched by its byte
// range. The name is for errors; if it ends as a WARC's or an ARC's does, it also says
// what the bytes are when their start does not.
func New(name string, data io.ReaderAt, size int64) (*File, error) {
	f := &File{path: name, data: io.NewSectionReader(data, 0, size), size: size}
	if err := f.identify(); err != nil {
		return nil, err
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
	format, known := sniff(head[:n])
	if !known {
		if format, known = formatByName(f.path); !known {
			return fmt.Errorf("%s: %w", f.path, ErrNotArchive)
		}
	}
	f.format = format
	f.arc = bytes.HasPrefix(head, []byte(record.ARCMagic))
	if bytes.HasPrefix(head, []byte(dictionaryMagic)) {
		return f.loadDictionary(head)
	}
	return nil
}

func sniff(head []byte) (c Format, known bool) {
	starts := func(magic string) bool { return bytes.HasPrefix(head, []byte(magic)) }
	switch {
	case starts(gzipMagic):
		return Gzip, true
	case starts(zstdMagic), isSkippableFrame(head):
		return Zstd, true
	}
	return Plain, starts(record.WARCMagic) || starts(record.ARCMagic)
}

func formatByName(path string) (c Format, known bool) {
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
	_, known := formatByName(name)
	return known
}

// Path returns the path given to [Open], or the name given to [New].
func (f *File) Path() string { return f.path }

// Format returns how the file is compressed.
func (f *File) Format() Format { return f.format }

// Size returns the file's present size.
func (f *File) Size() (int64, error) {
	if f.file == nil {
		return f.size, nil
	}
	info, err := f.file.Stat()
	if err != nil {
		return 0, err
	}
	return info.Size(), nil
}

// Close closes the file; its records can no longer be read.
func (f *File) Close() error {
	if f.file == nil {
		return nil
	}
	return f.file.Close()
}

// At returns the record that starts at offset. The caller must close it.
func (f *File) At(offset int64) (*record.Record, error) {
	s := f.stream(context.Background(), math.MaxInt64)
	r, err := s.recordAt(offset)
	if errors.Is(err, io.EOF) {
		err = s.blame(offset, errors.New("the file ends before this record"))
	}
	if err != nil {
		s.release()
		return nil, err
	}
	s.lent = true
	return r, nil
}
