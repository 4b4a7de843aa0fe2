package container

import (
	"errors"
	"io"
	"math"
	"os"
	"sync"

	"github.com/klauspost/compress/zstd"

	"sitewarc/archive/record"
)

// copiesBase is the position of the first temporary copy, far past the end of any file.
const copiesBase = 1 << 50

// temps are the temporary files that a File has needed.
type temps struct {
	mu    sync.Mutex
	files []*os.File
}

func (t *temps) create() (*os.File, error) {
	file, err := os.CreateTemp("", "sitewarc-records-*.tmp")
	if err != nil {
		return nil, err
	}
	_ = os.Remove(file.Name()) // where an open file can lose its name, not even a kill leaves it behind
	t.mu.Lock()
	defer t.mu.Unlock()
	t.files = append(t.files, file)
	return file, nil
}

func (t *temps) inUse() bool {
	t.mu.Lock()
	defer t.mu.Unlock()
	return len(t.files) > 0
}

func (t *temps) close() (err error) {
	for _, file := range t.files {
		err = errors.Join(err, file.Close())
		_ = os.Remove(file.Name()) // it is gone already, except on Windows
	}
	return err
}

// CopyShared makes records that are compressed together readable one at a time. A scan
// from the start then copies each into a temporary file, and gives the position of the
// copy, which [File.At] takes until f is closed. Call it before any other use of f.
func (f *File) CopyShared() {
	f.copies = sync.OnceValues(func() (*File, error) {
		temp, err := f.temps.create()
		return &File{path: f.path, data: temp, size: math.MaxInt64, format: Zstd}, err
	})
}

// A copier writes the copies of one scan, a zstd frame for each. Every scan writes the
// same bytes to the same places, so positions last.
type copier struct {
	target  func() (*File, error)
	encoder *zstd.Encoder
	out     *io.OffsetWriter
	size    int64
}

// newCopier returns nil unless f copies shared records.
func (f *File) newCopier() *copier {
	if f.copies == nil {
		return nil
	}
	return &copier{target: f.copies}
}

// begin starts to copy r as it is read, in place of any copy that was not ended.
func (c *copier) begin(r *record.Record) error {
	target, err := c.target()
	if err == nil && c.encoder == nil {
		c.encoder, err = zstd.NewWriter(nil, zstd.WithEncoderLevel(zstd.SpeedFastest), zstd.WithEncoderConcurrency(1))
	}
	if err != nil {
		return err
	}
	temp, _ := target.data.(io.WriterAt) // it is a file
	c.out = io.NewOffsetWriter(temp, c.size)
	c.encoder.Reset(c.out)
	return r.Tee(c.encoder)
}

// end completes the copy of a record that has been read whole.
func (c *copier) end() (Span, error) {
	if err := c.encoder.Close(); err != nil {
		return Span{}, err
	}
	length, err := c.out.Seek(0, io.SeekCurrent)
	span := Span{Offset: copiesBase + c.size, Length: length}
	c.size += length
	return span, err
}
