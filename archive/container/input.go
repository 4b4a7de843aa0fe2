package container

import (
	"bytes"
	"errors"
	"io"

	"sitewarc/archive/record"
)

// This file makes a stream the [record.Input] of its own parser.

var errOverrun = errors.New("the record does not end where its Content-Length says")

// recordAt reads the header of the record at offset. It returns io.EOF if the
// file holds nothing more.
func (s *stream) recordAt(offset int64) (*record.Record, error) {
	s.seek(offset)
	if _, err := s.Window(); errors.Is(err, io.EOF) {
		return nil, io.EOF
	}
	return s.nextRecord(s.start)
}

// nextRecord reads the header that comes next, of a record stored at offset.
func (s *stream) nextRecord(offset int64) (*record.Record, error) {
	s.span = Span{Offset: offset}
	return s.parser.Next()
}

func (s *stream) Blame(cause error) error { return s.blame(s.span.Offset, s.rootCause(cause)) }

// rootCause prefers the decompressor's complaint, if it has made one, to err,
// which then only follows from it.
func (s *stream) rootCause(err error) error {
	if s.member.err != nil && !errors.Is(s.member.err, io.EOF) {
		return s.member.err
	}
	return err
}

// Release frees a stream that [File.At] lent to a record. A scan keeps its own.
func (s *stream) Release() {
	if s.lent {
		s.release()
	}
}

func (s *stream) Peek(n int) (next []byte, last bool) {
	next, err := s.text.Peek(n)
	return next, errors.Is(err, io.EOF)
}

// Shortfall can tell for a compressed file only if the rest fits the stream's buffer.
func (s *stream) Shortfall(want int64) (left int64, start []byte, short bool) {
	start, err := s.text.Peek(int(min(want, streamBuffer)))
	if s.file.compressed() {
		return int64(len(start)), start, errors.Is(err, io.EOF)
	}
	size, err := s.file.Size()
	left = size - s.offset()
	return left, start, err == nil && left < want
}

// EndRecord takes any number of newlines, as tools write anything from none to several.
func (s *stream) EndRecord(arc bool, see func([]byte)) error {
	standard := len(record.Ending)
	if arc {
		standard = len("\n")
	}
	blockEnd := s.offset()
	count, err := s.newlines(standard, see)
	if err != nil && !errors.Is(err, io.EOF) {
		return err
	}
	s.next = s.offset()
	if !s.file.compressed() {
		s.span.Length = blockEnd - s.span.Offset
		// The standard ending spares a record whose successor is damaged.
		if err != nil || count == standard || s.recordFollows(arc, count) {
			return nil
		}
		return errOverrun
	}
	s.span.Length, s.span.Shared = s.next-s.span.Offset, err == nil
	if s.span.Shared && !s.recordFollows(arc, count) {
		return errOverrun
	}
	return nil
}

// newlines consumes a run of CR and LF, of which standard are expected. It returns
// io.EOF if that ends a member, whose checksum has then passed.
func (s *stream) newlines(standard int, see func([]byte)) (count int, err error) {
	for {
		if _, err := s.text.Peek(1); err != nil {
			if errors.Is(err, io.EOF) && count < standard && s.newlineInNextMember() {
				continue
			}
			return count, err
		}
		window, _ := s.Window()
		n := len(window) - len(bytes.TrimLeft(window, "\r\n"))
		see(window[:n])
		s.Consume(n)
		count += n
		if n < len(window) {
			return count, nil
		}
	}
}

// newlineInNextMember moves to the next member if it starts with a newline,
// as it can when a file was compressed in pieces of a fixed size.
func (s *stream) newlineInNextMember() bool {
	end := s.offset()
	if window, err := s.Window(); err == nil && (window[0] == '\r' || window[0] == '\n') {
		return true
	}
	s.seek(end)
	return false
}

func (s *stream) recordFollows(arc bool, newlines int) bool {
	if arc && newlines > 0 {
		return true
	}
	if arc {
		next, _ := s.text.Peek(streamBuffer)
		return record.StartsARCRecord(next)
	}
	next, _ := s.text.Peek(len(record.WARCMagic))
	return bytes.HasPrefix([]byte(record.WARCMagic), next)
}
