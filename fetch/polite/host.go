package polite

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strconv"
	"sync"
	"syscall"
	"time"

	"sitewarc/archive/parallel"
	"sitewarc/archive/record"
)

const (
	firstPause      = time.Minute
	longestPause    = time.Hour
	defaultPatience = 6 * time.Hour
	maxSlowdown     = 64
	// Each success multiplies the slowdown by this, so that some 700 of them undo
	// one halving of the rate.
	slowdownDecay = 0.999
)

// host paces the requests to one origin, and remembers how they fared. A server may
// work by http and not by https, so each scheme has its own.
type host struct {
	name    string
	pace    *pace                    // shared with the other scheme
	onPause func(description string) // may be nil

	mu       sync.Mutex
	services map[string]*service
	dials    []time.Time // those of the last minute
	answered bool        // it has sent a reply of any kind
	slowdown float64     // divides every rate limit

	pausedAt, pausedUntil time.Time
	nextPause             time.Duration
	failingSince          time.Time // zero after a success
	lastError             error

	outage  chan struct{} // closed when the current outage or check for one ends
	outages int
	dead    error // it never answered, and is not asked again
}

// pace spaces the requests to one host name and port.
type pace struct {
	mu        sync.Mutex
	next      map[string]time.Time // by service, the earliest that a request may go
	heldUntil time.Time            // the end of a pause that the server asked for
}

func (p *pace) hold(until time.Time) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if until.After(p.heldUntil) {
		p.heldUntil = until
	}
}

// service is the state of one [Service] of a host.
type service struct {
	worked   *Request // the last one that succeeded
	workedAt time.Time
	failing  []string // different URLs that have failed since, up to outageURLs
}

func newHost(name string, pace *pace, onPause func(string)) *host {
	return &host{
		name: name, pace: pace, onPause: onPause,
		services: map[string]*service{}, slowdown: 1, nextPause: firstPause,
	}
}

func (h *host) service(name string) *service {
	s := h.services[name]
	if s == nil {
		s = &service{}
		h.services[name] = s
	}
	return s
}

// errProbing sends a request back to wait, without its slot, for a probe's result.
var errProbing = errors.New("the host is being probed")

// awaitTurn waits until a request may go, and returns the count of outages so far.
func (h *host) awaitTurn(ctx context.Context, req Request) (int, error) {
	for {
		wait, outages, err := h.takeTurn(req.Service, req.probe)
		if err != nil {
			return 0, err
		}
		if wait <= 0 {
			return outages, req.Service.Budget.awaitTurn(ctx, h.slowedBy())
		}
		if err := parallel.Sleep(ctx, wait); err != nil {
			return 0, err
		}
	}
}

// takeTurn reserves nothing if there is a wait, since a pause may begin during it.
func (h *host) takeTurn(limits Service, probe bool) (wait time.Duration, outages int, err error) {
	h.mu.Lock()
	defer h.mu.Unlock()
	if h.dead != nil {
		return 0, 0, &HostDown{h.name, h.dead}
	}
	if h.outage != nil && !probe {
		return 0, 0, errProbing
	}
	h.pace.mu.Lock()
	defer h.pace.mu.Unlock()
	now := time.Now()
	wait = max(h.pace.next[limits.Name].Sub(now), h.pace.heldUntil.Sub(now), h.pausedUntil.Sub(now))
	if !h.failingSince.IsZero() {
		patience := cmp.Or(limits.Patience, defaultPatience)
		left := patience - now.Sub(h.failingSince)
		if left <= 0 {
			return 0, 0, &HostDown{h.name, fmt.Errorf("gave up after %v: %w", patience, h.lastError)}
		}
		wait = min(wait, left)
	}
	if wait <= 0 && limits.Rate > 0 {
		h.pace.next[limits.Name] = now.Add(time.Duration(float64(time.Second) * h.slowdown / limits.Rate))
	}
	return wait, h.outages, nil
}

func (h *host) slowedBy() float64 {
	h.mu.Lock()
	defer h.mu.Unlock()
	return h.slowdown
}

func (h *host) mayDial(perMinute int) bool {
	if perMinute == 0 {
		return true
	}
	h.mu.Lock()
	defer h.mu.Unlock()
	h.dials = slices.DeleteFunc(h.dials, func(t time.Time) bool { return time.Since(t) > time.Minute })
	if len(h.dials) >= perMinute {
		return false
	}
	h.dials = append(h.dials, time.Now())
	return true
}

func (h *host) succeeded(req Request, sent time.Time) {
	h.mu.Lock()
	defer h.mu.Unlock()
	s := h.service(req.Service.Name)
	h.answered, s.worked, s.workedAt, s.failing = true, &req, sent, nil
	if sent.After(h.pausedAt) {
		h.failingSince, h.nextPause = time.Time{}, firstPause
		h.slowdown = max(1, h.slowdown*slowdownDecay)
	}
}

// failed notes a request that got no reply (head is nil), or the server's own
// 429, 5xx or notice.
func (h *host) failed(t *Transient, head *record.HTTPHead) {
	h.mu.Lock()
	defer h.mu.Unlock()
	defer func() { t.request.Service.Budget.hold(h.pausedUntil) }()
	s, url := h.service(t.request.Service.Name), t.request.URL
	h.lastError = t.Err
	if head != nil {
		h.answered = true
	}
	switch {
	case head == nil && h.answered && isRefusal(t.Err):
		t.throttled = true
		h.pause(t.sent, 0)
	case head != nil && head.Status == http.StatusTooManyRequests:
		t.throttled = true
		h.pause(t.sent, RetryAfter(head))
		h.pace.hold(h.pausedUntil)
		return // a limit is no sign of an outage
	case head != nil && head.Status == http.StatusServiceUnavailable:
		// It is also the answer for one URL that cannot be loaded. A probe tells which.
		t.unavailable = true
		if asked := RetryAfter(head); asked > 0 || t.request.probe {
			h.pause(t.sent, asked)
		}
	}
	if len(s.failing) < outageURLs && !slices.Contains(s.failing, url) {
		s.failing = append(s.failing, url)
	}
}

// pause stops all requests for the time that the server asked, or if that is 0
// for a doubling time. Requests that were already on their way when a pause
// began do not deepen it. The rates halve, unless nothing has worked since they
// last did: then they are not the cause.
func (h *host) pause(sent time.Time, asked time.Duration) {
	now, before := time.Now(), h.pausedUntil
	if sent.After(h.pausedAt) {
		h.pausedAt, h.pausedUntil = now, now.Add(cmp.Or(asked, h.nextPause))
		h.nextPause = min(2*h.nextPause, longestPause)
		if h.failingSince.IsZero() {
			h.slowdown = min(2*h.slowdown, maxSlowdown)
		}
	}
	if until := now.Add(asked); until.After(h.pausedUntil) {
		h.pausedUntil = until
	}
	h.failingSince = cmp.Or(h.failingSince, now)
	if h.pausedAt.Equal(now) && !h.pausedUntil.Equal(before) {
		h.announcePause()
	}
}

// hold is a pause that says nothing about our rate, and so leaves it alone.
func (h *host) hold(until time.Time, why error) {
	h.mu.Lock()
	defer h.mu.Unlock()
	if until.After(h.pausedUntil) {
		paused := time.Now().Before(h.pausedUntil)
		h.pausedUntil, h.lastError = until, why
		if !paused {
			h.announcePause()
		}
	}
}

func (h *host) announcePause() {
	if text := h.describePause(); text != "" && h.onPause != nil {
		h.onPause(text)
	}
}

// describePause returns "" if requests are not waiting. The caller holds the lock.
func (h *host) describePause() string {
	if left := time.Until(h.pausedUntil); left > 0 {
		left = max(left.Round(time.Second), time.Second)
		return fmt.Sprintf("paused for %v, as %s asks us to slow down (%v)", left, h.name, h.lastError)
	}
	if h.outage != nil && !h.failingSince.IsZero() {
		return fmt.Sprintf("paused until %s is back (%v)", h.name, h.lastError)
	}
	return ""
}

func isRefusal(err error) bool {
	const windowsRefusal = syscall.Errno(10061)
	return errors.Is(err, syscall.ECONNREFUSED) || errors.Is(err, windowsRefusal)
}

// RetryAfter returns how long a reply asks us to wait, or 0 if it does not say.
func RetryAfter(head *record.HTTPHead) time.Duration {
	value := head.Fields.Get("Retry-After")
	if seconds, err := strconv.ParseUint(value, 10, 32); err == nil {
		return max(time.Duration(seconds)*time.Second, time.Second)
	}
	if date, err := http.ParseTime(value); err == nil {
		return max(time.Until(date), time.Second)
	}
	return 0
}
