package record

import (
	"io"
)

// block reads a record's block and then what closes the record. It returns
// io.EOF only once the record is known to be whole.
type block struct {
	parser *Parser
	arc    bool
	left   int64
	err    error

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
		_, _ = hash.Write(piece) // hashes do not fail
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

// finish reads what closes the record.
func (b *block) finish() error {
	count := 0
	return b.parser.in.EndRecord(b.arc, func(newlines []byte) {
		b.copy(newlines)
		count += len(newlines)
		b.keeping = b.keeping && count < MaxHeaderSize
	})
}
