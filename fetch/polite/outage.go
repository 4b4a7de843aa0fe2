package polite

import (
	"cmp"
	"context"
	"errors"
	"io"
	"net/http"
	"time"

	"sitewarc/archive/parallel"
	"sitewarc/fetch/wire"
)

const (
	// outageURLs different URLs failing in a row make us check for an outage.
	outageURLs   = 8
	firstProbe   = time.Second
	longestProbe = 2 * time.Minute
	maxProbeSize = 1 << 20 // the most of a body that a probe reads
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
		knownGood := h.knownGoodRequests(t, last)
		if !explained && !checking && len(knownGood) > 0 {
			h.outage = make(chan struct{})
			h.mu.Unlock()
			return c.probe(ctx, t, knownGood)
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
	likely := last || t.unavailable || len(own.failing) >= outageURLs || h.nextPause > 2*firstPause
	if !likely || own.workedAt.After(t.sent) {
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

// probe repeats requests that worked before, while all others wait. If none answers, it
// keeps trying them, and the request that failed, until one does.
func (c *Client) probe(ctx context.Context, t *Transient, knownGood []Request) (outage bool, err error) {
	h := t.host
	defer h.endOutage()
	for _, req := range knownGood {
		if up, err := c.answers(ctx, h, req); up || err != nil {
			h.resetFailures(t)
			return false, err
		}
	}
	h.beginOutage()
	failed := t.request
	failed.probeSize = maxProbeSize
	knownGood = append(knownGood, failed)
	for i, wait := 0, firstProbe; ; i, wait = i+1, min(2*wait, longestProbe) {
		if err := parallel.Sleep(ctx, wait); err != nil {
			return true, err
		}
		if up, err := c.answers(ctx, h, knownGood[i%len(knownGood)]); up || err != nil {
			return true, err
		}
	}
}

func (c *Client) answers(ctx context.Context, h *host, req Request) (bool, error) {
	req.probe = true
	if !wire.IsSafe(req.Method) {
		req.Method, req.Body = http.MethodHead, nil // repeating it might change the site
	}
	resp, err := c.send(ctx, h, req)
	if err == nil {
		_, err = io.Copy(io.Discard, io.LimitReader(resp.Body, req.probeSize))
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
	h.failingSince = cmp.Or(h.failingSince, time.Now())
	if !time.Now().Before(h.pausedUntil) { // or the pause has been announced
		h.announcePause()
	}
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

// checkEverWorked returns a [HostDown] if no request to the host has ever worked,
// because t then says nothing about its own URL.
func (h *host) checkEverWorked(t *Transient) error {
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
