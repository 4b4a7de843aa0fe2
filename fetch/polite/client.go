package polite

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/netip"
	"slices"
	"strings"
	"sync"
	"time"

	"sitewarc/archive/parallel"
	"sitewarc/archive/record"
	"sitewarc/archive/weburl"
	"sitewarc/fetch/wire"
)

// Client is the polite HTTP client. All sources of a run share one, and with it
// each host's limits and pauses. Its fields must not change once it is in use.
type Client struct {
	Transport *wire.Transport
	UserAgent string
	Timeout   time.Duration // the longest silence
	Retries   int           // attempts after the first
	Backoff   float64       // the base, in seconds, of the waits between attempts
	// OnPause, if set, is told when requests begin to wait for a host. It must not use the client.
	OnPause func(description string)

	mu    sync.Mutex
	hosts map[string]*host // by origin
	paces map[string]*pace // by host name and port
}

// Service is a part of a host that has limits of its own.
type Service struct {
	Name        string
	Rate        float64       // requests a second; 0 for no limit
	Connections int           // new connections a minute to the host; 0 for no limit
	Slowness    int           // multiplies the client's timeout, if set
	Patience    time.Duration // how long the host may stay away; six hours if unset

	Budget *Budget // if set, its limits apply as well
	// AtOnce, if set, bounds the requests under way to all of the budget's
	// services of this name.
	AtOnce int
	// Rest, if set, says how long a request's place among those stays empty after it.
	Rest func(took time.Duration, bytes int64) time.Duration
}

// Request is an HTTP request.
type Request struct {
	Method  string // GET if empty
	URL     string
	Header  record.Fields
	Body    []byte
	Service Service
	// AcceptShort takes a body that ends a few bytes before its announced length.
	AcceptShort bool
	// PublicOnly refuses a host with a private address, as a [Failure].
	PublicOnly bool
	// Relayed, if set, reports whether the server only passes a reply on, as an archive
	// does an archived 503. The status of such a reply says nothing about the server.
	Relayed func(*record.HTTPHead) bool
	// Notice, if set, is asked about each 200 or 403 that is not relayed. It returns a
	// [Failure] or a [Transient] for a page that the server sends in place of what
	// was asked for; the latter counts as the server's own 5xx does.
	Notice func(*Response) error

	probe     bool  // it checks for an outage, and other requests wait
	probeSize int64 // how much of the body must arrive for a probe to pass
}

// serverError returns an error if the reply reports a problem of the server itself.
func (r Request) serverError(resp *Response) error {
	switch status := resp.Head.Status; {
	case r.Relayed != nil && r.Relayed(resp.Head):
		return nil
	case status == http.StatusTooManyRequests, status >= http.StatusInternalServerError:
		return &StatusError{status}
	case (status == http.StatusOK || status == http.StatusForbidden) && r.Notice != nil:
		return r.Notice(resp)
	}
	return nil
}

// Response is a reply whose head has arrived.
type Response = wire.Response

// Get makes one attempt at a request, when the host's limits and pauses allow.
// It waits out a 429, and a refused connection to a host that has answered before.
// It returns the server's own 5xx as a [Transient], as it does network errors, in
// the body too. The caller closes the body.
func (c *Client) Get(ctx context.Context, req Request) (*Response, error) {
	h := c.host(req.URL)
	for {
		if err := h.awaitRecovery(ctx); err != nil {
			return nil, err
		}
		resp, err := c.send(ctx, h, req)
		_, down := errors.AsType[*HostDown](err) // its cause may be a 429 too
		t, transient := errors.AsType[*Transient](err)
		throttled := transient && !down && t.throttled
		if !throttled && !errors.Is(err, errProbing) {
			return resp, err
		}
	}
}

// send makes one request, and tells the host what came of it.
func (c *Client) send(ctx context.Context, h *host, req Request) (*Response, error) {
	slot, err := req.Service.takeSlot(ctx)
	if err != nil {
		return nil, err
	}
	resp, failure, err := c.exchange(ctx, h, req)
	slot.releaseAfter(resp, failure)
	if _, down := errors.AsType[*HostDown](err); down || errors.Is(err, errProbing) {
		return nil, err
	}
	switch {
	case err != nil && ctx.Err() != nil:
		return nil, context.Cause(ctx)
	case errors.Is(err, wire.ErrBadRequest), errors.Is(err, wire.ErrNotPublic), errors.Is(err, record.ErrHeaderTooLarge):
		return nil, &Failure{err}
	case err != nil:
		failure.Err = fmt.Errorf("network error: %w", err)
		h.failed(failure, nil)
		return nil, failure
	}
	if failure.Err = req.serverError(resp); failure.Err != nil {
		defer resp.Body.Close() // a pause starts before the body is drained
		if _, final := errors.AsType[*Failure](failure.Err); final {
			h.succeeded(req, failure.sent)
			return nil, failure.Err
		}
		h.failed(failure, resp.Head)
		return nil, failure
	}
	resp.Body = &guardedBody{ReadCloser: resp.Body, failure: failure}
	return resp, nil
}

// exchange sends req in its turn. It also returns the error to fill in should it fail.
func (c *Client) exchange(ctx context.Context, h *host, req Request) (*Response, *Transient, error) {
	out := wire.Request{
		Method:  req.Method,
		URL:     req.URL,
		Body:    req.Body,
		Header:  slices.Concat(record.Fields{{Name: "User-Agent", Value: c.UserAgent}}, req.Header),
		Timeout: c.Timeout * time.Duration(cmp.Or(req.Service.Slowness, 1)),
		MayDial: func() bool { return h.mayDial(req.Service.Connections) },

		PublicOnly:  req.PublicOnly,
		AcceptShort: req.AcceptShort,
	}
	if req.Header.Get("User-Agent") != "" {
		out.Header = req.Header
	}
	for {
		outages, err := h.awaitTurn(ctx, req)
		if err != nil {
			return nil, nil, err
		}
		failure := &Transient{host: h, request: req, sent: time.Now(), outages: outages}
		resp, err := c.Transport.Do(ctx, out)
		switch {
		case errors.Is(err, wire.ErrStale) && !out.Fresh:
			out.Fresh = true
		case errors.Is(err, wire.ErrNoConnection):
			if err := parallel.Sleep(ctx, time.Second/4); err != nil {
				return nil, nil, err
			}
		default:
			return resp, failure, err
		}
	}
}

// guardedBody marks read errors as transient, which sets them apart from the
// errors of whatever the body is copied to. It tells the host how the request
// ended, since a server can also be down by breaking off every body.
type guardedBody struct {
	io.ReadCloser
	failure *Transient
	read    int64
	report  sync.Once
}

func (b *guardedBody) Read(p []byte) (int, error) {
	n, err := b.ReadCloser.Read(p)
	b.read += int64(n)
	if err != nil && err != io.EOF {
		b.failure.Err = fmt.Errorf("reply cut short: %w", err)
		b.report.Do(func() { b.failure.host.failed(b.failure, nil) })
		err = b.failure
	}
	return n, err
}

func (b *guardedBody) Close() error {
	b.report.Do(func() {
		req := b.failure.request
		req.probeSize = min(b.read, maxProbeSize)
		b.failure.host.succeeded(req, b.failure.sent)
	})
	return b.ReadCloser.Close()
}

func (c *Client) host(url string) *host {
	u, _ := weburl.Split(url)
	name := u.Authority()
	c.mu.Lock()
	defer c.mu.Unlock()
	h := c.hosts[u.Origin()]
	if h == nil {
		if c.hosts == nil {
			c.hosts, c.paces = map[string]*host{}, map[string]*pace{}
		}
		if c.paces[name] == nil {
			c.paces[name] = &pace{next: map[string]time.Time{}}
		}
		h = newHost(name, c.paces[name], c.OnPause)
		c.hosts[u.Origin()] = h
	}
	return h
}

// Hold stops all requests to req's host, and to those that share its budget, for
// as long as a reply to it asked in some way other than by its status.
func (c *Client) Hold(req Request, d time.Duration, why error) {
	until := time.Now().Add(d)
	c.host(req.URL).hold(until, why)
	req.Service.Budget.hold(until)
}

// Pauses describes each host that requests are waiting for, and why.
func (c *Client) Pauses() []string {
	c.mu.Lock()
	defer c.mu.Unlock()
	var pauses []string
	for _, h := range c.hosts {
		h.mu.Lock()
		if text := h.describePause(); text != "" {
			pauses = append(pauses, text)
		}
		h.mu.Unlock()
	}
	slices.Sort(pauses)
	return pauses
}

// IsLoopback reports whether a URL names this machine, to which no limit
// applies by default. The name is not resolved.
func IsLoopback(url string) bool {
	u, _ := weburl.Split(url)
	ip, err := netip.ParseAddr(strings.Trim(u.Host, "[]"))
	return u.Host == "localhost" || (err == nil && ip.IsLoopback())
}
