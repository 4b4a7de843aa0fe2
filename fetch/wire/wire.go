// Package wire makes HTTP/1.1 GET requests and shows them as they crossed the
// wire. net/http cannot serve an archive: it loses the order and case of header
// fields, re-escapes paths, and opens connections whenever it sees fit.
package wire

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"
	"os"
	"time"

	"golang.org/x/net/http/httpguts"

	"sitewarc/archive/record"
	"sitewarc/archive/weburl"
)

// Errors of Get that say nothing about the server's health.
var (
	ErrBadRequest   = errors.New("cannot be requested")
	ErrNoConnection = errors.New("no connection is free, and no new one is allowed yet")
	ErrStale        = errors.New("the server closed the connection without a reply")
)

// DialFunc opens a connection, as [net.Dialer.DialContext] does.
type DialFunc func(ctx context.Context, network, address string) (net.Conn, error)

// Transport keeps connections alive between requests. The zero value dials
// directly and verifies TLS. It is safe for concurrent use.
type Transport struct {
	Dial    DialFunc
	Resolve ResolveFunc // asked only for requests that are PublicOnly
	TLS     *tls.Config
	Proxy   func(*url.URL) (*url.URL, error)

	idle pool
}

// Request is a GET.
type Request struct {
	URL     string // ASCII; its path and query are sent byte for byte
	Header  record.Fields
	Timeout time.Duration // the longest silence
	MayDial func() bool   // asked before each new connection; nil allows all
	Fresh   bool          // prefer a new connection to a kept one
	// PublicOnly refuses a host that has a loopback, private or link-local address.
	// The name is looked up here, even if a proxy makes the connection.
	PublicOnly bool
}

// Response is a reply whose head has arrived.
type Response struct {
	Head *record.HTTPHead
	// Body is the payload with only its chunk framing removed. If it ends early,
	// Read returns an error other than io.EOF, unless Length is [UntilClose].
	Body    io.ReadCloser
	Length  int64  // as announced, or [Chunked] or [UntilClose]
	Request []byte // as sent, but for what was addressed to a proxy
}

// Values of Response.Length.
const (
	Chunked    = -1
	UntilClose = -2
)

// Get sends one request and follows no redirect. The caller closes the body.
func (t *Transport) Get(ctx context.Context, req Request) (*Response, error) {
	target, err := check(req)
	if err != nil {
		return nil, err
	}
	c, err := t.connect(ctx, target, req)
	if err != nil {
		return nil, err
	}
	c.silence = req.Timeout
	stop := context.AfterFunc(ctx, func() { _ = c.Close() })
	head, err := c.exchange(target, req.Header)
	if err != nil {
		stop()
		_ = c.Close()
		return nil, err
	}
	b := newBody(c, head, func(reusable bool) {
		if stop() && reusable {
			t.idle.put(c)
		} else {
			_ = c.Close()
		}
	})
	return &Response{Head: head, Body: b, Length: b.length, Request: requestHead("GET", target.Path+target.Query, target.Authority(), req.Header)}, nil
}

// CloseIdle closes the connections that are being kept alive.
func (t *Transport) CloseIdle() { t.idle.clear() }

func check(req Request) (weburl.URL, error) {
	if len(req.URL) > weburl.MaxSize {
		return weburl.URL{}, fmt.Errorf("%w: the URL is over the limit of 64 KiB", ErrBadRequest)
	}
	target, ok := weburl.Split(weburl.TargetURI(req.URL))
	if !ok || !target.IsHTTP() || !httpguts.ValidHostHeader(target.Authority()) {
		return target, fmt.Errorf("%w: not an http or https URL", ErrBadRequest)
	}
	target.User = "" // credentials travel only in a header
	for _, field := range req.Header {
		if !httpguts.ValidHeaderFieldName(field.Name) || !httpguts.ValidHeaderFieldValue(field.Value) {
			return target, fmt.Errorf("%w: the header %q holds a character that HTTP forbids", ErrBadRequest, field.Name)
		}
	}
	return target, nil
}

func (t *Transport) connect(ctx context.Context, target weburl.URL, req Request) (*conn, error) {
	origin := target.Origin()
	if req.PublicOnly {
		origin += " public" // a connection that was never judged will not do
	}
	if !req.Fresh {
		if c := t.idle.take(origin); c != nil {
			return c, nil
		}
	}
	if req.MayDial != nil && !req.MayDial() {
		if c := t.idle.take(origin); c != nil {
			return c, nil
		}
		return nil, ErrNoConnection
	}
	c, err := t.dial(ctx, target, req)
	if errors.Is(err, ErrNotPublic) {
		return nil, err
	}
	if err != nil {
		return nil, &DialError{err}
	}
	c.origin = origin
	return c, nil
}

// exchange sends a request and reads the head of its final reply.
func (c *conn) exchange(target weburl.URL, header record.Fields) (*record.HTTPHead, error) {
	requestURI := target.Path + target.Query
	if c.relay {
		requestURI, header = target.String(), append(header[:len(header):len(header)], c.relayHeader...)
	}
	_, err := c.Write(requestHead("GET", requestURI, target.Authority(), header))
	if err == nil {
		_, err = c.r.Peek(1)
	}
	if err != nil && !c.idleSince.IsZero() && !errors.Is(err, os.ErrDeadlineExceeded) {
		return nil, ErrStale
	}
	if errors.Is(err, io.EOF) {
		return nil, errors.New("the server closed the connection without a reply")
	}
	if err != nil {
		return nil, err
	}
	const maxInterim = 8
	for range maxInterim {
		head, err := record.ReadHTTPHead(c.r)
		if err != nil || head.Status >= http.StatusOK {
			return head, err
		}
	}
	return nil, errors.New("the server sent only interim replies")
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
