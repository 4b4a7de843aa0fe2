package cdxj

import (
	"bufio"
	"bytes"
	"io"
	"iter"
	"slices"
)

// Lines is a stream of lines without their newlines. Each is valid only until
// the next, and an error ends the stream.
type Lines = iter.Seq2[[]byte, error]

// maxLine bounds a line: a record's header block, escaped, fits in it.
const maxLine = 16 << 20

// Read returns the lines of r, skipping empty ones.
func Read(r io.Reader) Lines { return read(r, 32<<10) }

func read(r io.Reader, bufferSize int) Lines {
	return func(yield func([]byte, error) bool) {
		scanner := bufio.NewScanner(r)
		scanner.Buffer(make([]byte, bufferSize), maxLine)
		for scanner.Scan() && scanner.Err() == nil {
			if line := scanner.Bytes(); len(line) > 0 && !yield(line, nil) {
				return
			}
		}
		if err := scanner.Err(); err != nil {
			yield(nil, err)
		}
	}
}

// Write writes lines to w, each with a newline, and returns the bytes written.
func Write(w io.Writer, lines Lines) (n int64, err error) {
	out := bufio.NewWriterSize(w, 64<<10)
	for line, err := range lines {
		if err != nil {
			return n - int64(out.Buffered()), err
		}
		written, _ := out.Write(line) // WriteByte repeats the error
		n += int64(written)
		if out.WriteByte('\n') != nil {
			break
		}
		n++
	}
	err = out.Flush()
	return n - int64(out.Buffered()), err
}

// Merge returns the lines of sorted streams as one sorted stream, in which
// identical lines appear once.
func Merge(streams ...Lines) Lines {
	return func(yield func([]byte, error) bool) {
		var heads mergeHeads
		for _, stream := range streams {
			next, stop := iter.Pull2(stream)
			defer stop()
			if err := heads.advance(next); err != nil {
				yield(nil, err)
				return
			}
		}
		var previous []byte
		for len(heads) > 0 {
			least := heads[len(heads)-1]
			heads = heads[:len(heads)-1]
			if !bytes.Equal(least.line, previous) {
				previous = append(previous[:0], least.line...)
				if !yield(least.line, nil) {
					return
				}
			}
			if err := heads.advance(least.next); err != nil {
				yield(nil, err)
				return
			}
		}
	}
}

// mergeHeads holds the next line of each unfinished stream, the least last.
type mergeHeads []mergeHead

type mergeHead struct {
	line []byte
	next func() ([]byte, error, bool)
}

// advance files a stream under its next line, if it has one.
func (h *mergeHeads) advance(next func() ([]byte, error, bool)) error {
	line, err, ok := next()
	if !ok || err != nil {
		return err
	}
	i, _ := slices.BinarySearchFunc(*h, line, func(head mergeHead, line []byte) int {
		return bytes.Compare(line, head.line)
	})
	*h = slices.Insert(*h, i, mergeHead{line, next})
	return nil
}
