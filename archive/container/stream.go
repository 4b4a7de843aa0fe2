package container

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"

	"sitewarc/archive/record"

	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/zstd"
)

const (
	streamBuffer = 32 << 10
	// lookAhead is more than a parser reads past a record's span to see how it ends.
	lookAhead = 64
)

// cutShort names an end of input that came too soon.
func cutShort(err error) error {
	if errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) {
		return record.ErrCutShort
	}
	return err
}

// A stream decompresses a file from any offset, a member at a time. A member
// is a gzip member or a zstd frame; an uncompressed file is all one member, and
// so are the records of a pack, which it reads through their blocks.
type stream struct {
	file   *File
	source source
	stored *bufio.Reader // over source
	member member
	start  int64         // the member's offset
	text   *bufio.Reader // the member's bytes; stored itself if uncompressed

	gzip  gzip.Reader
	zstd  *zstd.Decoder
	frame frameReader

	parser *record.Parser
	span   Span  // of the present record; complete once that has proved whole
	next   int64 // likewise: where the next record starts, unless span.Shared
	lent   bool  // to a record from [File.At], whose Close releases the stream
}

// stream returns a stream over the first size bytes, to be released after use.
func (f *File) stream(ctx context.Context, size int64) *stream {
	s, ok := f.streams.Get().(*stream)
	if !ok {
		s = &stream{file: f, stored: bufio.NewReaderSize(nil, streamBuffer)}
		s.text, s.parser = s.stored, record.NewParser(s)
		if f.compressed() {
			s.text = bufio.NewReaderSize(nil, streamBuffer)
		}
	}
	s.source, s.lent = source{ctx: ctx, data: f.data, size: size}, false
	if f.records != nil {
		s.source.data = &blockReader{blocks: f.records}
	}
	s.stored.Reset(&s.source)
	return s
}

func (s *stream) release() {
	if r, ok := s.source.data.(*blockReader); ok {
		r.release()
	}
	s.file.streams.Put(s)
}

// source reads stored bytes, and remembers a failure to do so: whatever the
// layers above make of one, it must not pass for damage.
type source struct {
	ctx          context.Context
	data         io.ReaderAt
	offset, size int64
	expectedEnd  int64 // a read stops here, since what follows is seldom wanted
	err          error
}

func (s *source) Read(p []byte) (int, error) {
	if s.err == nil {
		s.err = s.ctx.Err()
	}
	if s.err != nil {
		return 0, s.err
	}
	if s.offset >= s.size {
		return 0, io.EOF
	}
	end := s.size
	if s.offset < s.expectedEnd {
		end = min(end, s.expectedEnd)
	}
	n, err := s.data.ReadAt(p[:min(int64(len(p)), end-s.offset)], s.offset)
	s.offset += int64(n)
	if _, damaged := errors.AsType[*blockError](err); !damaged && !errors.Is(err, io.EOF) {
		s.err = err
	}
	return n, err
}

// member repeats the error that ended a member, which bufio would forget.
type member struct {
	decoder io.Reader
	err     error
}

func (m *member) Read(p []byte) (n int, err error) {
	if m.err == nil {
		n, m.err = m.decoder.Read(p)
	}
	return n, m.err
}

// blame turns a failure to read the record at offset into the error for callers.
func (s *stream) blame(offset int64, cause error) error {
	if s.source.err != nil {
		return fmt.Errorf("read the record at offset %d of %s: %w", offset, s.file.path, s.source.err)
	}
	return &record.DamageError{Path: s.file.path, Offset: offset, Cause: cutShort(cause)}
}

// offset returns how far the stored bytes have been consumed.
func (s *stream) offset() int64 { return s.source.offset - int64(s.stored.Buffered()) }

// seek moves to offset, between members.
func (s *stream) seek(offset int64) {
	if s.file.records != nil { // reading ahead must not cost another block
		s.source.size = s.file.records.nextGroup(offset + 1)
	}
	if ahead := offset - s.offset(); ahead >= 0 && ahead <= int64(s.stored.Buffered()) {
		_, _ = s.stored.Discard(int(ahead)) // buffered, so it cannot fail
	} else {
		s.source.offset = offset
		s.stored.Reset(&s.source)
	}
	s.start, s.member = offset, member{err: io.EOF}
	if s.file.compressed() {
		s.text.Reset(&s.member)
	}
}

// nextMember starts the member at the present offset. It returns io.EOF at
// the end of the file, and leaves a bad header for the first read to report.
func (s *stream) nextMember() error {
	if _, err := s.stored.Peek(1); err != nil {
		return err
	}
	s.start = s.offset()
	switch s.file.format {
	case Plain, Solid, Max:
		return nil
	case Gzip:
		s.member = member{&s.gzip, cutShort(s.gzip.Reset(s.stored))}
		s.gzip.Multistream(false)
	case Zstd:
		err := s.nextFrame()
		s.member = member{s.zstd, cutShort(err)}
	}
	s.text.Reset(&s.member)
	return nil
}

func (s *stream) nextFrame() (err error) {
	if err := s.frame.reset(s.stored); err != nil {
		return err
	}
	if s.zstd == nil {
		if s.zstd, err = s.file.newZstdDecoder(); err != nil {
			return err
		}
	}
	return s.zstd.Reset(&s.frame)
}

// Window returns the next decompressed bytes without consuming them, from a
// later member if this one is used up. It returns io.EOF at the end of the file.
func (s *stream) Window() ([]byte, error) {
	for {
		_, err := s.text.Peek(1)
		if err == nil {
			return s.text.Peek(s.text.Buffered())
		}
		if errors.Is(err, io.EOF) {
			err = s.nextMember()
		}
		if err != nil {
			return nil, err
		}
	}
}

// Consume passes over n bytes of the window.
func (s *stream) Consume(n int) { _, _ = s.text.Discard(n) }

// skipTo discards until r is at needle. It gives up after about limit bytes.
func skipTo(r *bufio.Reader, needle string, limit int64) bool {
	for limit > 0 {
		if _, err := r.Peek(len(needle)); err != nil {
			return false
		}
		window, _ := r.Peek(r.Buffered())
		if i := bytes.Index(window, []byte(needle)); i >= 0 {
			_, _ = r.Discard(i)
			return true
		}
		n, _ := r.Discard(len(window) - len(needle) + 1)
		limit -= int64(n)
	}
	return false
}
