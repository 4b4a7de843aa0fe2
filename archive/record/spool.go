package record

import (
	"bytes"
	"errors"
	"io"
	"os"
	"sync"
)

// spoolMemory is the most that a Spool holds before it moves to a file.
const spoolMemory = 256 << 10

var spoolBuffers = sync.Pool{New: func() any { return new(bytes.Buffer) }}

// Spool holds bytes that must be read again, because a record's header gives
// the length and digest of what follows it. It is written, then read, then closed.
type Spool struct {
	dir  string
	buf  *bytes.Buffer // everything, or once there is a file, what it lacks
	file *os.File
	size int64
}

// NewSpool returns an empty Spool that spills into dir, or the system's
// temporary directory if dir is "".
func NewSpool(dir string) *Spool {
	buf, _ := spoolBuffers.Get().(*bytes.Buffer)
	return &Spool{dir: dir, buf: buf}
}

// NewSpoolOfSize is [NewSpool] for about size bytes. It takes no more memory than they
// need, which matters to a caller that holds thousands of small records.
func NewSpoolOfSize(dir string, size int64) *Spool {
	return &Spool{dir: dir, buf: bytes.NewBuffer(make([]byte, 0, min(size, spoolMemory)))}
}

func (s *Spool) Write(p []byte) (int, error) {
	if s.buf.Len()+len(p) <= spoolMemory {
		s.size += int64(len(p))
		return s.buf.Write(p)
	}
	if s.file == nil {
		file, err := os.CreateTemp(s.dir, "spool-*.tmp")
		if err != nil {
			return 0, err
		}
		s.file = file
	}
	if _, err := s.buf.WriteTo(s.file); err != nil {
		return 0, err
	}
	n, err := s.file.Write(p)
	s.size += int64(n)
	return n, err
}

// Size returns the number of bytes written.
func (s *Spool) Size() int64 { return s.size }

// Reader returns a new reader of the bytes written so far.
func (s *Spool) Reader() io.Reader {
	tail := bytes.NewReader(s.buf.Bytes())
	if s.file == nil {
		return tail
	}
	return io.MultiReader(io.NewSectionReader(s.file, 0, s.size-tail.Size()), tail)
}

// WriteTo writes the bytes so far, and keeps them.
func (s *Spool) WriteTo(w io.Writer) (int64, error) { return Pour(w, s.Reader()) }

// Close discards the bytes. It may be called more than once.
func (s *Spool) Close() error {
	if s.buf == nil {
		return nil
	}
	s.buf.Reset()
	spoolBuffers.Put(s.buf)
	s.buf = nil
	if s.file == nil {
		return nil
	}
	return errors.Join(s.file.Close(), os.Remove(s.file.Name()))
}
