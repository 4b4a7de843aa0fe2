// Package wire makes HTTP requests and shows them as they crossed the wire. It speaks
// HTTP/1.1 itself, because net/http loses the order and case of header fields,
// re-escapes paths, and opens connections whenever it sees fit. HTTP/2 is used only
// for a host that takes nothing else.
package wire

import (
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"sync"
	"time"

	"golang.org/x/net/http/httpguts"

	"sitewarc/archive/record"
	"sitewarc/archive/weburl"
)

// Errors of [Transport.Do] that say nothing about the server's health.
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
	Resolve ResolveFunc // asked only for requests that are PublicOnly and use no proxy
	// TLS with InsecureSkipVerify also permits TLS 1.0 and 1.1, and their ciphers.
	TLS   *tls.Config
	Proxy func(*url.URL) (*url.URL, error)

	idle      pool
	pending   pending
	protocols sync.Map // by pool key: the *http.Transport for HTTP/2, or nil if HTTP/1.1 works
}

// Request is an HTTP request.
type Request struct {
	Method  string // GET if empty
	URL     string // ASCII; its path and query are sent byte for byte
	Header  record.Fields
	Body    []byte
	Timeout time.Duration // the longest silence
	MayDial func() bool   // asked before each new connection; nil allows all
	Fresh   bool          // prefer a new connection to a kept one
	// PublicOnly refuses a host that has a loopback, private or link-local address.
	// Behind a proxy no name is looked up, so the host is judged by its spelling.
	PublicOnly bool
	// AcceptShort lets a body end a few bytes before its announced length, as those of
	// servers that miscount do. Reading it then ends in io.EOF.
	AcceptShort bool
}

// Response is a reply whose head has arrived.
type Response struct {
	Head *record.HTTPHead
	// Body is the payload with only its chunk framing removed. If it ends early,
	// Read returns an error other than io.EOF, unless Length is [UntilClose].
	// After a 101 it is the connection itself, and an [io.Writer] too.
	Body    io.ReadCloser
	Length  int64  // as announced, or [Chunked] or [UntilClose]
	Request []byte // head and body as sent, but for what was addressed to a proxy
}

// Values of Response.Length.
const (
	Chunked    = -1
	UntilClose = -2
)

// IsSafe reports whether a method only reads, so that a request may be repeated.
func IsSafe(method string) bool {
	return slices.Contains([]string{"", http.MethodGet, http.MethodHead, http.MethodOptions}, method)
}

// outgoing is a request that has been checked and completed.
type outgoing struct {
	Request
	target weburl.URL
}

// Do sends one request and follows no redirect. The caller closes the body.
func (t *Transport) Do(ctx context.Context, req Request) (*Response, error) {
	out, err := prepare(req)
	if err != nil {
		return nil, err
	}
	end := t.pending.add(out.target)
	resp, err := t.do(ctx, out)
	if err != nil || resp.Head.Status == http.StatusSwitchingProtocols {
		end()
		return resp, err
	}
	resp.Body = pendingBody{resp.Body, end}
	return resp, nil
}

func (t *Transport) do(ctx context.Context, out outgoing) (*Response, error) {
	protocol, known := t.protocols.Load(out.poolKey())
	if http2, ok := protocol.(*http.Transport); ok && !out.upgrades() {
		return doHTTP2(ctx, http2, out)
	}
	resp, err := t.doHTTP1(ctx, out)
	if !known && out.mayNeedHTTP2(resp, err) {
		if better := t.tryHTTP2(ctx, out, resp); better != nil {
			return better, nil
		}
	}
	if !known && err == nil {
		t.protocols.LoadOrStore(out.poolKey(), nil)
	}
	return resp, err
}

// CloseIdle closes the connections that are being kept alive.
func (t *Transport) CloseIdle() {
	t.idle.clear()
	for _, protocol := range t.protocols.Range {
		if http2, ok := protocol.(*http.Transport); ok {
			http2.CloseIdleConnections()
		}
	}
}

func prepare(req Request) (outgoing, error) {
	if len(req.URL) > weburl.MaxSize {
		return outgoing{}, fmt.Errorf("%w: the URL is over the limit of 64 KiB", ErrBadRequest)
	}
	target, ok := weburl.Split(weburl.TargetURI(req.URL))
	if !ok || !target.IsHTTP() || !httpguts.ValidHostHeader(target.Authority()) {
		return outgoing{}, fmt.Errorf("%w: not an http or https URL", ErrBadRequest)
	}
	target.User = "" // credentials travel only in a header
	req.Method = cmp.Or(req.Method, http.MethodGet)
	if !httpguts.ValidHeaderFieldName(req.Method) {
		return outgoing{}, fmt.Errorf("%w: %.40q is no method", ErrBadRequest, req.Method)
	}
	for _, field := range req.Header {
		if !httpguts.ValidHeaderFieldName(field.Name) || !httpguts.ValidHeaderFieldValue(field.Value) {
			return outgoing{}, fmt.Errorf("%w: the header %q holds a character that HTTP forbids", ErrBadRequest, field.Name)
		}
	}
	if len(req.Body) > 0 || !IsSafe(req.Method) {
		req.Header = slices.Clone(req.Header)
		req.Header.Set("Content-Length", strconv.Itoa(len(req.Body)))
	}
	// A kept connection may turn out to be closed, and then nobody knows whether the request arrived.
	req.Fresh = req.Fresh || !IsSafe(req.Method)
	return outgoing{req, target}, nil
}

// poolKey names the connections that may carry the request.
func (o outgoing) poolKey() string {
	if o.PublicOnly {
		return o.target.Origin() + " public"
	}
	return o.target.Origin()
}

func (o outgoing) upgrades() bool { return o.Header.Get("Upgrade") != "" }

// bytes returns the request as HTTP/1.1 sends it to an origin server.
func (o outgoing) bytes() []byte {
	return append(requestHead(o.Method, o.target.Path+o.target.Query, o.target.Authority(), o.Header), o.Body...)
}
