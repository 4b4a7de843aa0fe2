package record

import (
	"bytes"
	"io"
)

// block reads a record's block and then what closes the record. It returns
// io.EOF only once the record is known to be whole.
type block struct {
	parser *Parser
	arc    bool
	length *int64 // the record's
	left   int64
	err    error

	// What lies between the stated end of the block and the record's closing newlines.
	// No hash gets it while it is read, since a digest may cover it or not.
	surplus  []byte
	ended    bool // the stated end has been reached
	extended bool // the surplus counts as part of the block

	// Until the caller reads for itself, the record's bytes collect in
	// parser.kept, so that it can look first and still copy or hash them all.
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
	if b.err == nil && b.left == 0 && !b.ended {
		b.ended = true
		b.findSurplus()
	}
	if b.err == nil && b.left == 0 {
		b.fail(b.finish())
	}
	if b.err != nil {
		return nil, b.err
	}
	piece, err := b.parser.in.Window()
	if err != nil {
		b.fail(err)
		return nil, b.err
	}
	piece = piece[:min(int64(min(limit, len(piece))), b.left)]
	b.left -= int64(len(piece))
	for _, hash := range b.hashes {
		if !b.ended {
			_, _ = hash.Write(piece) // hashes do not fail
		}
	}
	b.copy(piece)
	b.parser.in.Consume(len(piece))
	return piece, nil
}

// copy passes bytes of the record to all who want them.
func (b *block) copy(piece []byte) {
	if b.keeping {
		b.parser.kept = append(b.parser.kept, piece...)
	}
	for _, w := range b.copies {
		if b.err == nil {
			_, b.err = w.Write(piece)
		}
	}
}

// fail ends the block: with io.EOF if cause is nil, unless a copy has failed.
func (b *block) fail(cause error) {
	switch {
	case b.err != nil:
	case cause == nil:
		b.err = io.EOF
	default:
		b.err = b.parser.in.Blame(cause)
	}
}

// MaxSurplus is the most by which a Content-Length may fall short of its block.
const MaxSurplus = 32

// findSurplus extends a block whose record ends properly, but a few bytes later than its
// Content-Length says. Whole CRLFs are not taken in, as some tools write too many.
func (b *block) findSurplus() {
	ahead, last := b.parser.in.Peek(MaxSurplus + len(Ending+WARCMagic))
	ahead, _, followed := bytes.Cut(ahead, []byte(WARCMagic))
	surplus, ends := bytes.CutSuffix(ahead, []byte(Ending))
	if b.arc || !ends || !followed && !last || len(surplus) == 0 || len(surplus) > MaxSurplus {
		return
	}
	b.surplus = bytes.Clone(surplus)
	if b.extended = bytes.Count(surplus, []byte("\r\n"))*2 < len(surplus); b.extended {
		b.left = int64(len(surplus))
		*b.length += b.left
	}
}

// Extend sets the Length of a record that is yet to be read, to what an earlier reading found.
func (r *Record) Extend(length int64) {
	r.block.left += length - r.Length
	r.Length = length
}

// finish reads what closes the record.
func (b *block) finish() error {
	count := 0
	return b.parser.in.EndRecord(b.arc, func(newlines []byte) {
		b.copy(newlines)
		count += len(newlines)
		b.keeping = b.keeping && count < MaxHeaderSize
	})
}
