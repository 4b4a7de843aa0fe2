package polite

import (
	"cmp"
	"context"
	"errors"
	"io"
	"time"

	"sitewarc/archive/parallel"
	"sitewarc/fetch/wire"
)

const (
	// outageURLs different URLs failing in a row make us check for an outage.
	outageURLs   = 8
	firstProbe   = time.Second
	longestProbe = 2 * time.Minute
	probeSize    = 1 << 20 // the most of a body that a probe reads
)

// waitOutOutage finds out whether an outage explains t, and if so returns only when it
// is over. Before an item's last attempt is judged, less evidence prompts a check.
func (c *Client) waitOutOutage(ctx context.Context, t *Transient, last bool) (outage bool, err error) {
	h := t.host
	for {
		if err := h.awaitRecovery(ctx); err != nil {
			return false, err
		}
		h.mu.Lock()
		explained, checking := h.outages != t.outages, h.outage != nil
		witnesses := h.knownGoodRequests(t, last)
		if !explained && !checking && len(witnesses) > 0 {
			h.outage = make(chan struct{})
			h.mu.Unlock()
			return c.probe(ctx, t, witnesses)
		}
		h.mu.Unlock()
		if !checking {
			return explained, nil
		}
	}
}

// knownGoodRequests returns requests that worked before, which all fail in an outage.
// There are none while nothing suggests one.
func (h *host) knownGoodRequests(t *Transient, last bool) []Request {
	own := h.service(t.request.Service.Name)
	// Between pauses that double, waiting for more URLs to fail would take hours.
	suspect := last || len(own.failing) >= outageURLs || h.nextPause > 2*firstPause
	if !suspect || own.workedAt.After(t.sent) {
		return nil
	}
	if own.worked != nil {
		return []Request{*own.worked}
	}
	var others []Request
	for _, s := range h.services {
		if s.worked != nil {
			others = append(others, *s.worked)
		}
	}
	return others
}

// probe asks the witnesses while all other requests wait. If none answers, it
// keeps trying them, and the request that failed, until one does.
func (c *Client) probe(ctx context.Context, t *Transient, witnesses []Request) (outage bool, err error) {
	h := t.host
	defer h.endOutage()
	for _, req := range witnesses {
		if up, err := c.answers(ctx, h, req); up || err != nil {
			h.resetFailures(t)
			return false, err
		}
	}
	h.beginOutage()
	failed := t.request
	failed.sound = probeSize
	witnesses = append(witnesses, failed)
	for i, wait := 0, firstProbe; ; i, wait = i+1, min(2*wait, longestProbe) {
		if err := parallel.Sleep(ctx, wait); err != nil {
			return true, err
		}
		if up, err := c.answers(ctx, h, witnesses[i%len(witnesses)]); up || err != nil {
			return true, err
		}
	}
}

func (c *Client) answers(ctx context.Context, h *host, req Request) (bool, error) {
	req.probe = true
	resp, err := c.send(ctx, h, req)
	if err == nil {
		_, err = io.Copy(io.Discard, io.LimitReader(resp.Body, req.sound))
		_ = resp.Body.Close()
	}
	if _, refused := errors.AsType[*Failure](err); refused {
		return true, nil // an answer about this URL alone
	}
	if _, transient := errors.AsType[*Transient](err); transient {
		return false, nil
	}
	return err == nil, err
}

// resetFailures clears the evidence that led to a check, once the host has answered.
func (h *host) resetFailures(t *Transient) {
	h.mu.Lock()
	defer h.mu.Unlock()
	s := h.service(t.request.Service.Name)
	s.workedAt, s.failing = time.Now(), nil
}

func (h *host) beginOutage() {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.outages++
	h.troubledSince = cmp.Or(h.troubledSince, time.Now())
}

func (h *host) endOutage() {
	h.mu.Lock()
	defer h.mu.Unlock()
	close(h.outage)
	h.outage = nil
}

// awaitRecovery waits while the host is being probed.
func (h *host) awaitRecovery(ctx context.Context) error {
	h.mu.Lock()
	outage := h.outage
	h.mu.Unlock()
	if outage == nil {
		return nil
	}
	select {
	case <-outage:
		return nil
	case <-ctx.Done():
		return context.Cause(ctx)
	}
}

// verdict returns a [HostDown] if no request to the host has ever worked, so
// that t cannot be blamed on its URL.
func (h *host) verdict(t *Transient) error {
	h.mu.Lock()
	defer h.mu.Unlock()
	for _, s := range h.services {
		if s.worked != nil {
			return nil
		}
	}
	if _, unconnected := errors.AsType[*wire.DialError](t.Err); unconnected && !h.answered {
		h.dead = t.Err
	}
	return &HostDown{h.name, t.Err}
}
