package wire

import (
	"bytes"
	"context"
	"crypto/tls"
	"errors"
	"io"
	"maps"
	"net"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"syscall"
	"time"

	"sitewarc/archive/record"
)

// mayNeedHTTP2 reports whether the outcome of a request in HTTP/1.1 is one of the ways
// in which servers turn that protocol down.
func (o outgoing) mayNeedHTTP2(resp *Response, err error) bool {
	switch {
	case o.upgrades():
		return false
	case errors.Is(err, errSpeaksHTTP2), isAlert(err, "no application protocol"):
		return true
	case o.target.Scheme != "https", !IsSafe(o.Method):
		return false
	case err != nil:
		return errors.Is(err, errNoReply) || errors.Is(err, syscall.ECONNRESET)
	}
	return slices.Contains([]int{http.StatusForbidden, http.StatusUpgradeRequired, http.StatusHTTPVersionNotSupported}, resp.Head.Status)
}

// tryHTTP2 repeats a request whose reply in HTTP/1.1, if any, was refused. If HTTP/2 gets
// another answer, it returns that, closes refused, and keeps to HTTP/2 for the origin.
func (t *Transport) tryHTTP2(ctx context.Context, out outgoing, refused *Response) *Response {
	if out.MayDial != nil && !out.MayDial() {
		return nil
	}
	http2 := t.newHTTP2(out)
	resp, err := doHTTP2(ctx, http2, out)
	if err != nil {
		return nil
	}
	if refused != nil && refused.Head.Status == resp.Head.Status {
		_ = resp.Body.Close()
		http2.CloseIdleConnections()
		return nil
	}
	if refused != nil {
		_ = refused.Body.Close()
	}
	t.protocols.Store(out.poolKey(), http2)
	return resp
}

// newHTTP2 returns a client for the origin of one request, which dials as that request would.
func (t *Transport) newHTTP2(out outgoing) *http.Transport {
	dial := func(ctx context.Context, _, _ string) (net.Conn, error) {
		c, err := t.dial(ctx, out, "h2")
		if err != nil {
			return nil, err
		}
		if secured, ok := c.Conn.(*tls.Conn); c.relay || ok && secured.ConnectionState().NegotiatedProtocol != "h2" {
			_ = c.Close()
			return nil, errors.New("the server does not offer HTTP/2")
		}
		return c.Conn, c.SetDeadline(time.Time{})
	}
	protocols := new(http.Protocols)
	protocols.SetHTTP2(true)
	protocols.SetUnencryptedHTTP2(true)
	return &http.Transport{
		DialContext: dial, DialTLSContext: dial, Protocols: protocols, DisableCompression: true, IdleConnTimeout: maxIdleTime,
		MaxResponseHeaderBytes: record.MaxHeaderSize, HTTP2: &http.HTTP2Config{SendPingTimeout: out.Timeout},
	}
}

func doHTTP2(ctx context.Context, client *http.Transport, out outgoing) (*Response, error) {
	ctx, cancel := context.WithCancelCause(ctx)
	b := &http2Body{ctx: ctx, cancel: cancel, silence: out.Timeout}
	b.timer = time.AfterFunc(out.Timeout, func() { cancel(silenceError(out.Timeout)) })
	defer b.timer.Stop()

	req, err := http.NewRequestWithContext(ctx, out.Method, "", bytes.NewReader(out.Body))
	if err != nil {
		return nil, b.explain(err)
	}
	// An opaque URL is sent without being escaped again.
	host := out.target.Authority()
	req.URL = &url.URL{Scheme: out.target.Scheme, Host: host, Opaque: "//" + host + out.target.Path + out.target.Query}
	req.Header["User-Agent"] = nil // or net/http adds its own
	for _, field := range out.Header {
		req.Header.Add(field.Name, field.Value)
	}
	resp, err := client.RoundTrip(req) //nolint:bodyclose // the caller closes it
	if err != nil {
		return nil, b.explain(err)
	}
	b.ReadCloser = resp.Body
	head := &record.HTTPHead{Proto: resp.Proto, Status: resp.StatusCode, Reason: http.StatusText(resp.StatusCode)}
	for _, name := range slices.Sorted(maps.Keys(resp.Header)) {
		for _, value := range resp.Header[name] {
			head.Fields.Add(strings.ToLower(name), value)
		}
	}
	length := framing(out.Method, head)
	if length == UntilClose {
		length = Chunked // a stream that breaks off says so
	}
	return &Response{Head: head, Body: b, Length: length, Request: out.bytes()}, nil
}

// http2Body bounds the silence of one stream, which the deadlines of a shared connection cannot.
type http2Body struct {
	io.ReadCloser
	ctx     context.Context
	cancel  context.CancelCauseFunc
	timer   *time.Timer
	silence time.Duration
}

func (b *http2Body) Read(p []byte) (int, error) {
	b.timer.Reset(b.silence)
	defer b.timer.Stop()
	n, err := b.ReadCloser.Read(p)
	if err != nil && !errors.Is(err, io.EOF) {
		err = b.explain(err)
	}
	return n, err
}

func (b *http2Body) Close() error {
	defer b.cancel(nil)
	return b.ReadCloser.Close()
}

// explain ends the stream, and returns its first error.
func (b *http2Body) explain(err error) error {
	b.cancel(err)
	return context.Cause(b.ctx)
}
