package record

import (
	"bytes"
	"errors"
	"io"
)

var errOverrun = errors.New("the record does not end where its Content-Length says")

// block reads a record's block and then what closes the record. It returns
// io.EOF only once the record is known to be whole.
type block struct {
	stream *stream
	arc    bool
	left   int64
	span   Span  // complete once err is io.EOF
	next   int64 // likewise: where the next record starts, unless span.Solid
	err    error

	// Until the caller reads for itself, the record's bytes collect in
	// stream.kept, so that it can look first and still copy or hash them all.
	keeping bool
	copies  []io.Writer // get every byte of the record
	hashes  []io.Writer // get those of the block
}

func (b *block) Read(p []byte) (int, error) {
	piece, err := b.take(len(p))
	return copy(p, piece), err
}

// take consumes up to limit bytes, which are valid until the next call.
func (b *block) take(limit int) ([]byte, error) {
	if b.err == nil && b.left == 0 {
		b.fail(b.finish())
	}
	if b.err != nil {
		return nil, b.err
	}
	piece, err := b.stream.window()
	if err != nil {
		b.fail(err)
		return nil, b.err
	}
	piece = piece[:min(int64(min(limit, len(piece))), b.left)]
	b.left -= int64(len(piece))
	for _, hash := range b.hashes {
		_, _ = hash.Write(piece) // hashes do not fail
	}
	b.pass(piece)
	return piece, nil
}

// pass consumes piece, the start of the stream's window.
func (b *block) pass(piece []byte) {
	if b.keeping {
		b.stream.kept = append(b.stream.kept, piece...)
	}
	for _, w := range b.copies {
		if b.err == nil {
			_, b.err = w.Write(piece)
		}
	}
	b.stream.consume(len(piece))
}

// fail ends the block: with io.EOF if cause is nil, unless a copy has failed.
func (b *block) fail(cause error) {
	switch {
	case b.err != nil:
	case cause == nil:
		b.err = io.EOF
	default:
		b.err = b.stream.blame(b.span.Offset, b.stream.rootCause(cause))
	}
}

// finish reads the newlines after the block, of which tools write anything
// from none to several, and checks that the record ends there.
func (b *block) finish() error {
	s := b.stream
	blockEnd := s.offset()
	count, err := b.newlines()
	if err != nil && !errors.Is(err, io.EOF) {
		return err
	}
	b.next = s.offset()
	if s.file.container == Plain {
		b.span.Length = blockEnd - b.span.Offset
		// The standard ending spares a record whose successor is damaged.
		if err != nil || count == b.standardEnding() || b.recordFollows(count) {
			return nil
		}
		return errOverrun
	}
	b.span.Length, b.span.Solid = b.next-b.span.Offset, err == nil
	if b.span.Solid && !b.recordFollows(count) {
		return errOverrun
	}
	return nil
}

// newlines consumes a run of CR and LF. It returns io.EOF if that ends a
// member, whose checksum has then passed.
func (b *block) newlines() (count int, err error) {
	s := b.stream
	for {
		if _, err := s.text.Peek(1); err != nil {
			if errors.Is(err, io.EOF) && count < b.standardEnding() && s.newlineInNextMember() {
				continue
			}
			return count, err
		}
		window, _ := s.window()
		n := len(window) - len(bytes.TrimLeft(window, "\r\n"))
		b.pass(window[:n])
		b.keeping = b.keeping && count < MaxHeaderSize
		if count += n; n < len(window) {
			return count, nil
		}
	}
}

// newlineInNextMember moves to the next member if it starts with a newline,
// as it can when a file was compressed in pieces of a fixed size.
func (s *stream) newlineInNextMember() bool {
	end := s.offset()
	if window, err := s.window(); err == nil && (window[0] == '\r' || window[0] == '\n') {
		return true
	}
	s.seek(end)
	return false
}

// standardEnding returns how many newline bytes should follow the block.
func (b *block) standardEnding() int {
	if b.arc {
		return len("\n")
	}
	return len("\r\n\r\n")
}

func (b *block) recordFollows(newlines int) bool {
	if b.arc {
		return newlines > 0
	}
	next, _ := b.stream.text.Peek(len(warcMagic))
	return bytes.HasPrefix([]byte(warcMagic), next)
}
