package record

import (
	"bufio"
	"errors"
	"io"
	"regexp"
	"strconv"
)

var errChunk = errors.New("the payload's chunk framing is broken")

var chunkLine = regexp.MustCompile(`^([0-9a-fA-F]{1,15})[ \t]*(?:;[^\r\n]*)?(\r?\n|$)`)

// Unchunk returns the data of the chunks in r, and leaves any trailer unread.
// Like a browser, and unlike net/http, it takes the bare LF that old servers sent.
// Chunks that break off end in io.ErrUnexpectedEOF.
func Unchunk(r *bufio.Reader) io.Reader { return &chunks{r: r} }

type chunks struct {
	r     *bufio.Reader
	left  int64 // of the current chunk
	begun bool
	err   error
}

func (c *chunks) Read(p []byte) (n int, _ error) {
	if c.err == nil && c.left == 0 {
		c.err = c.next()
	}
	if c.err == nil {
		n, c.err = c.r.Read(p[:min(int64(len(p)), c.left)])
		c.left, c.err = c.left-int64(n), unexpected(c.err)
	}
	return n, c.err
}

// next reads up to the data of the next chunk, and returns io.EOF if that is the last.
func (c *chunks) next() error {
	_, line, err := appendLine(nil, c.r)
	if c.begun && err == nil {
		if len(line) > 0 {
			return errChunk
		}
		_, line, err = appendLine(nil, c.r)
	}
	if c.begun = true; err != nil {
		return unexpected(err)
	}
	m := chunkLine.FindSubmatch(line)
	if m == nil {
		return errChunk
	}
	if c.left, _ = strconv.ParseInt(string(m[1]), 16, 64); c.left == 0 {
		return io.EOF
	}
	return nil
}

// unexpected is for a place where the input must go on.
func unexpected(err error) error {
	if errors.Is(err, io.EOF) {
		return io.ErrUnexpectedEOF
	}
	return err
}
