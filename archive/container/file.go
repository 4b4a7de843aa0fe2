package container

import (
	"bytes"
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"math"
	"os"
	"sync"

	"github.com/klauspost/compress/zstd"

	"sitewarc/archive/record"
	"sitewarc/cdxj"
)

// ErrNotArchive is the cause when [Open] is given some other kind of file.
var ErrNotArchive = errors.New("not a WARC or ARC file")

// Span is a range of positions in a file. A position is the offset of a stored byte,
// except in a pack, where it counts uncompressed bytes, and in a WACZ, where it runs
// through the WARCs one after another. The span of an uncompressed record leaves out
// the newlines that follow its block, as indexes do.
type Span struct {
	Offset, Length int64
	// Shared says that the record shares the range with others, so that
	// [File.At] cannot reach it.
	Shared bool
}

// End returns the position just past the span.
func (s Span) End() int64 { return s.Offset + s.Length }

// File is a file of records, open for reading. It is safe for concurrent use.
type File struct {
	path    string
	data    io.ReaderAt
	size    int64    // of data, when it was opened
	file    *os.File // nil if data came from the caller
	format  Format
	flaw    *record.DamageError // found on opening, for every scan to report
	streams sync.Pool

	arc     bool // set for an uncompressed file only
	dict    []byte
	dictErr error

	contents *contents // of a pack
	records  *blocks   // likewise

	entries  []*entry   // of a WACZ
	packages []*zipFile // likewise: itself, and those inside it

	temps  temps
	copies func() (*File, error) // nil unless CopyShared was called
}

// Open opens a file of records in any [Format]. The caller must close it.
func Open(path string) (*File, error) {
	file, err := cdxj.OpenShared(path)
	if err != nil {
		return nil, err
	}
	f := &File{path: path, file: file, data: file}
	info, err := file.Stat()
	if err == nil {
		f.size = info.Size()
		err = f.identify()
	}
	if err != nil {
		return nil, errors.Join(err, f.Close())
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
		return nil, errors.Join(err, f.Close())
	}
	return f, nil
}

// identify finds the format from the first bytes or, in case those are the
// damaged ones, from the name.
func (f *File) identify() error {
	head := make([]byte, sniffLength)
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
	switch {
	case bytes.HasPrefix(head, []byte(dictionaryMagic)):
		return f.loadDictionary(head)
	case format == Zstd, format == Max:
		return f.openPack(head)
	case format == WACZ:
		return f.openWACZ()
	}
	return nil
}

// Path returns the path given to [Open], or the name given to [New].
func (f *File) Path() string { return f.path }

// Format returns how the file stores its records.
func (f *File) Format() Format { return f.format }

// compressed reports whether positions are those of gzip members or zstd frames.
func (f *File) compressed() bool { return f.format == Gzip || f.format == Zstd }

// Size returns the position at which the file now ends.
func (f *File) Size() (int64, error) {
	switch {
	case f.records != nil:
		return f.records.size(), nil
	case f.format == WACZ:
		return f.entriesSize(), nil
	case f.file == nil:
		return f.size, nil
	}
	info, err := f.file.Stat()
	if err != nil {
		return 0, err
	}
	return info.Size(), nil
}

// IsCostly reports whether closing f loses work, which a cache of open files should
// avoid: decoded blocks, or temporary files that positions may refer to.
func (f *File) IsCostly() bool { return f.records != nil || f.temps.inUse() }

// Close closes the file; its records can no longer be read.
func (f *File) Close() error {
	err := f.temps.close()
	if f.file != nil {
		err = errors.Join(err, f.file.Close())
	}
	return err
}

// locate returns the WARC or ARC that holds a position, and the offset in it.
func (f *File) locate(position int64) (inner *File, offset int64, err error) {
	if f.copies != nil && position >= copiesBase {
		inner, err = f.copies()
		return inner, position - copiesBase, err
	}
	if e := f.entryAt(position); e != nil {
		inner, err = e.open()
		return inner, position - e.base, err
	}
	if f.format == WACZ {
		return nil, 0, &record.DamageError{Path: f.path, Offset: position, Cause: errPastEnd}
	}
	return f, position, nil
}

var errPastEnd = errors.New("the file ends before this record")

// At returns the record that starts at a position. The caller must close it.
func (f *File) At(position int64) (*record.Record, error) { return f.open(Span{Offset: position}) }

// open takes the span's length, unless it is 0, only as a hint of how much to read.
func (f *File) open(span Span) (*record.Record, error) {
	f, offset, err := f.locate(span.Offset)
	if err != nil {
		return nil, err
	}
	if f.format == Solid {
		f.records.decodeAhead(offset)
	}
	s := f.stream(context.Background(), math.MaxInt64)
	if span.Length > 0 {
		s.source.expectedEnd = offset + span.Length + lookAhead
	}
	r, err := s.recordAt(offset)
	if errors.Is(err, io.EOF) {
		err = s.blame(offset, errPastEnd)
	}
	if err != nil {
		s.release()
		return nil, err
	}
	s.lent = true
	return r, nil
}

// In is [File.At] for a caller that has the record's span. The record's Length is then
// right from the start, even if its Content-Length falls short.
func (f *File) In(span Span) (*record.Record, error) {
	r, err := f.open(span)
	if err != nil {
		return nil, err
	}
	inner, offset, _ := f.locate(span.Offset) // open has succeeded
	surplus := inner.textSize(offset, span.Length) - r.Size() - int64(len(record.Ending))
	if surplus <= 0 || surplus > record.MaxSurplus {
		return r, nil
	}
	_ = r.Finish() // the second reading reports any damage
	length := r.Length
	_ = r.Close()
	if r, err = f.At(span.Offset); err == nil {
		r.Extend(length)
	}
	return r, err
}

// textSize returns how many bytes the member at offset says that it holds, or 0. Gzip
// states only the low 32 bits.
func (f *File) textSize(offset, length int64) int64 {
	switch f.format {
	case Gzip:
		var size [4]byte
		_, _ = f.data.ReadAt(size[:], offset+length-4) // what cannot be read counts as 0
		return int64(binary.LittleEndian.Uint32(size[:]))
	case Zstd:
		var header zstd.Header
		head := make([]byte, zstd.HeaderMaxSize)
		_, _ = f.data.ReadAt(head, offset) // likewise
		_ = header.Decode(head)
		return int64(header.FrameContentSize)
	}
	return length + int64(len(record.Ending))
}
