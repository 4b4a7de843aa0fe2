package wire

import (
	"io"
	"net/http"
	"strconv"
	"strings"
	"time"

	"golang.org/x/net/http/httpguts"

	"sitewarc/archive/record"
)

// This much of an unwanted body is read, for this long, to keep its connection.
const (
	maxDrain     = 512 << 10
	maxDrainTime = 2 * time.Second
)

// maxShortfall is the most by which a server is taken to have miscounted a body.
const maxShortfall = 1 << 10

// body reads one payload off a connection, and hands the connection on at its end.
type body struct {
	conn        *conn
	r           io.Reader
	length      int64
	read        int64
	keepAlive   bool
	acceptShort bool
	err         error // how it ended
	release     func(reusable bool)
}

func newBody(c *conn, out outgoing, head *record.HTTPHead, release func(reusable bool)) *body {
	b := &body{conn: c, r: c.r, length: framing(out.Method, head), acceptShort: out.AcceptShort, release: release}
	connection := head.Fields.Values("Connection")
	b.keepAlive = b.length != UntilClose && !httpguts.HeaderValuesContainsToken(connection, "close") &&
		(head.Proto != "HTTP/1.0" || httpguts.HeaderValuesContainsToken(connection, "keep-alive"))
	switch {
	case b.length == Chunked:
		b.r = record.Unchunk(c.r)
	case b.length >= 0:
		b.r = io.LimitReader(c.r, b.length)
	}
	return b
}

// framing says where a reply's payload ends (RFC 9112, section 6.3).
func framing(method string, head *record.HTTPHead) int64 {
	if method == http.MethodHead || head.Status == http.StatusNoContent || head.Status == http.StatusNotModified {
		return 0
	}
	if httpguts.HeaderValuesContainsToken(head.Fields.Values("Transfer-Encoding"), "chunked") {
		return Chunked
	}
	length := int64(UntilClose)
	for value := range strings.SplitSeq(strings.Join(head.Fields.Values("Content-Length"), ","), ",") {
		n, err := strconv.ParseInt(strings.TrimSpace(value), 10, 64)
		if err != nil || n < 0 || (length >= 0 && n != length) {
			return UntilClose
		}
		length = n
	}
	return length
}

func (b *body) Read(p []byte) (int, error) {
	if b.err != nil {
		return 0, b.err
	}
	n, err := b.r.Read(p)
	b.read += int64(n)
	if err == io.EOF && b.read < b.length {
		err = io.ErrUnexpectedEOF
	}
	if missing := b.length - b.read; err != nil && b.acceptShort && missing > 0 && missing <= min(maxShortfall, b.read/2) {
		err, b.keepAlive = io.EOF, false
	}
	if err != nil {
		b.end(err)
	}
	return n, err
}

func (b *body) end(err error) {
	b.err = err
	whole := err == io.EOF //nolint:errorlint // a Reader returns io.EOF itself
	b.release(whole && b.keepAlive && (b.length != Chunked || b.skipTrailer()) && b.conn.r.Buffered() == 0)
}

func (b *body) skipTrailer() bool {
	for range 100 {
		line, err := b.conn.r.ReadSlice('\n')
		if err != nil || len(line) <= len("\r\n") {
			return err == nil
		}
	}
	return false
}

// Close reads on to the end of a short body, since archives ration connections.
func (b *body) Close() error {
	if b.err == nil && b.keepAlive && b.length-b.read <= maxDrain {
		b.conn.deadline = time.Now().Add(maxDrainTime)
		_, _ = io.CopyN(io.Discard, b, maxDrain+1)
	}
	if b.err == nil {
		b.end(http.ErrBodyReadAfterClose)
	}
	return nil
}
