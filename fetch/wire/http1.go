package wire

import (
	"bytes"
	"context"
	"errors"
	"io"
	"net/http"
	"os"
	"slices"
	"time"

	"sitewarc/archive/record"
)

// FieldOwnHead marks a head that we made, for a reply that had none.
const FieldOwnHead = "X-Sitewarc-Head"

var (
	errNoReply     = errors.New("the server closed the connection without a reply")
	errSpeaksHTTP2 = errors.New("the server answered in HTTP/2")
	errSpeaksTLS   = errors.New("the server answered in TLS, so the URL needs https")
)

func (t *Transport) doHTTP1(ctx context.Context, out outgoing) (*Response, error) {
	c, err := t.connect(ctx, out)
	if err != nil {
		return nil, err
	}
	c.silence = out.Timeout
	stop := context.AfterFunc(ctx, func() { _ = c.Close() })
	sent := out.bytes()
	head, err := c.exchange(out, sent)
	if err != nil {
		stop()
		_ = c.Close()
		return nil, err
	}
	if head.Status == http.StatusSwitchingProtocols {
		c.silence = 0
		return &Response{Head: head, Body: upgraded{c, stop}, Length: UntilClose, Request: sent}, nil
	}
	b := newBody(c, out, head, func(reusable bool) {
		if stop() && reusable {
			t.idle.put(c)
		} else {
			_ = c.Close()
		}
	})
	return &Response{Head: head, Body: b, Length: b.length, Request: sent}, nil
}

func (t *Transport) connect(ctx context.Context, out outgoing) (*conn, error) {
	key := out.poolKey()
	if !out.Fresh {
		if c := t.idle.take(key); c != nil {
			return c, nil
		}
	}
	if out.MayDial != nil && !out.MayDial() {
		if IsSafe(out.Method) {
			if c := t.idle.take(key); c != nil {
				return c, nil
			}
		}
		return nil, ErrNoConnection
	}
	c, err := t.dial(ctx, out, "http/1.1")
	if err != nil {
		return nil, err
	}
	c.key = key
	return c, nil
}

// exchange sends a request and reads the head of its final reply.
func (c *conn) exchange(out outgoing, request []byte) (*record.HTTPHead, error) {
	if c.relay {
		header := slices.Concat(out.Header, c.relayHeader)
		request = append(requestHead(out.Method, out.target.String(), out.target.Authority(), header), out.Body...)
	}
	// A server may answer and close before it has read everything, so a failed write is not yet the end.
	_, err := c.Write(request)
	if !errors.Is(err, os.ErrDeadlineExceeded) {
		_, err = c.r.Peek(1)
	}
	switch {
	case errors.Is(err, os.ErrDeadlineExceeded):
		return nil, err
	case err != nil && c.reused():
		return nil, ErrStale
	case errors.Is(err, io.EOF):
		return nil, errNoReply
	case err != nil:
		return nil, err
	}

	c.deadline = time.Now().Add(2 * c.silence) // a head that is dripped is never silent
	defer func() { c.deadline = time.Time{} }()
	if start := c.skipBlankLines(); len(start) > 0 && !startsStatusLine(start) {
		return c.headless(start)
	}
	const maxInterim = 8
	for range maxInterim {
		head, err := record.ReadHTTPHead(c.r)
		if err != nil || head.Status >= http.StatusOK || head.Status == http.StatusSwitchingProtocols && out.upgrades() {
			return head, err
		}
	}
	return nil, errors.New("the server sent only interim replies")
}

// skipBlankLines passes over line ends before a status line, and returns the reply's
// first bytes. If no status line follows, it leaves everything unread.
func (c *conn) skipBlankLines() []byte {
	const enough, mostBlank = len("HTTP/"), 64
	start, err := c.r.Peek(enough)
	for err == nil && len(start) < mostBlank && len(bytes.TrimLeft(start, " \r\n")) < enough {
		start, err = c.r.Peek(len(start) + 1)
	}
	if rest := bytes.TrimLeft(start, " \r\n"); startsStatusLine(rest) {
		_, _ = c.r.Discard(len(start) - len(rest))
		return rest
	}
	return start
}

// startsStatusLine is also true of a reply that broke off within the word.
func startsStatusLine(start []byte) bool {
	const word = "HTTP/"
	return len(start) <= len(word) && bytes.EqualFold(start, []byte(word[:len(start)]))
}

// headless returns a head for a reply that has no status line, as in HTTP/0.9. A
// browser takes all of such a reply for the body.
func (c *conn) headless(start []byte) (*record.HTTPHead, error) {
	const settingsFrame, goAwayFrame = 4, 7
	switch {
	case c.reused(): // these are leftovers of the last reply
		return nil, ErrStale
	case len(start) > 3 && start[0] == 0 && (start[3] == settingsFrame || start[3] == goAwayFrame):
		return nil, errSpeaksHTTP2
	case bytes.HasPrefix(start, []byte("\x15\x03")): // an alert
		return nil, errSpeaksTLS
	}
	return &record.HTTPHead{Proto: "HTTP/1.0", Status: http.StatusOK, Reason: "OK", Fields: record.Fields{
		{Name: FieldOwnHead, Value: "added by sitewarc; the server sent no status line and no header"},
	}}, nil
}

func requestHead(method, requestURI, host string, header record.Fields) []byte {
	b := append(make([]byte, 0, 512), method+" "+requestURI+" HTTP/1.1\r\n"...)
	if header.Get("Host") == "" {
		b = append(b, "Host: "+host+"\r\n"...)
	}
	for _, field := range header {
		b = append(b, field.Name+": "+field.Value+"\r\n"...)
	}
	return append(b, "\r\n"...)
}

// upgraded is a connection that has left HTTP for another protocol.
type upgraded struct {
	*conn
	stop func() bool
}

func (u upgraded) Read(p []byte) (int, error) { return u.r.Read(p) }

func (u upgraded) Close() error {
	u.stop()
	return u.conn.Close()
}
