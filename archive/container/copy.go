package container

import (
	"context"
	"errors"
	"io"
	"iter"

	"sitewarc/archive/record"
)

// Copy is a whole record taken out of its file, or else a damaged range.
type Copy[T any] struct {
	Span   Span
	Damage error // if not nil, the fields below are not set

	Value       T
	Bytes       *record.Spool // uncompressed, from the first line to the last newline
	Fingerprint record.Fingerprint

	file *File
}

// Close frees the bytes.
func (c *Copy[T]) Close() error {
	if c.Bytes == nil {
		return nil
	}
	return c.Bytes.Close()
}

// Member returns the record's stored bytes if they are one gzip member that
// holds nothing else, and otherwise nil.
func (c *Copy[T]) Member() io.Reader {
	f, offset, err := c.file.locate(c.Span.Offset)
	if err != nil || f.format != Gzip || c.Span.Shared || uint32(f.textSize(offset, c.Span.Length)) != uint32(c.Bytes.Size()) {
		return nil
	}
	return io.NewSectionReader(f.data, offset, c.Span.Length)
}

var errStopped = errors.New("the caller wants no more records")

// Copies streams every record of f in order, compressed together or not, for the caller to
// close. Large ones spill into tempDir. Each is first shown to look, as to
// [Scanner.Visit].
func Copies[T any](ctx context.Context, f *File, tempDir string, look func(*record.Record) (T, error)) iter.Seq2[*Copy[T], error] {
	return func(yield func(*Copy[T], error) bool) {
		pass := func(c *Copy[T], span Span) error {
			if c.Span, c.file = span, f; !yield(c, nil) {
				return errStopped
			}
			return nil
		}
		err := Scanner[*Copy[T]]{
			Shared:  true,
			Visit:   func(r *record.Record) (*Copy[T], error) { return copyOf(r, tempDir, look) },
			Emit:    pass,
			Damaged: func(span Span, damage error) error { return pass(&Copy[T]{Damage: damage}, span) },
			Discard: func(c *Copy[T]) { _ = c.Close() },
		}.Scan(ctx, f, 0)
		if err != nil && !errors.Is(err, errStopped) {
			yield(nil, err)
		}
	}
}

func copyOf[T any](r *record.Record, tempDir string, look func(*record.Record) (T, error)) (*Copy[T], error) {
	c := &Copy[T]{Bytes: record.NewSpoolOfSize(tempDir, r.Size()+int64(len(record.Ending)))}
	fingerprint := r.Fingerprint()
	err := r.Tee(c.Bytes)
	if err == nil {
		c.Value, err = look(r)
	}
	if err == nil {
		c.Fingerprint, err = fingerprint()
	}
	if err != nil {
		_ = c.Close()
		return nil, err
	}
	return c, nil
}
