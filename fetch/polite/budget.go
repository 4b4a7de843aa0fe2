package polite

import (
	"context"
	"io"
	"sync"
	"time"

	"sitewarc/archive/parallel"
)

// Budget is an allowance that requests to any number of hosts draw on together,
// for operators who count a client across all their sites. A pause that one of
// those hosts asks for holds back the requests to all.
type Budget struct {
	interval time.Duration
	turn     chan struct{} // held by the request that goes next, so that none is passed over

	mu    sync.Mutex
	next  time.Time                 // the earliest that a request may go
	slots map[string]chan time.Time // by service; each value is the time at which a slot is free
}

// NewBudget returns a budget of so many requests a second, or of any number for 0.
func NewBudget(rate float64) *Budget {
	b := &Budget{turn: make(chan struct{}, 1), slots: map[string]chan time.Time{}}
	if rate > 0 {
		b.interval = time.Duration(float64(time.Second) / rate)
	}
	return b
}

// awaitTurn waits until a request may go, and spaces the next one from it.
func (b *Budget) awaitTurn(ctx context.Context, slowdown float64) error {
	if b == nil {
		return nil
	}
	if err := parallel.Acquire(ctx, b.turn); err != nil {
		return err
	}
	defer func() { <-b.turn }()
	for {
		b.mu.Lock()
		wait := time.Until(b.next)
		b.mu.Unlock()
		if wait <= 0 {
			b.hold(time.Now().Add(time.Duration(float64(b.interval) * slowdown)))
			return nil
		}
		if err := parallel.Sleep(ctx, wait); err != nil {
			return err
		}
	}
}

// hold lets no request go before the given time.
func (b *Budget) hold(until time.Time) {
	if b == nil {
		return
	}
	b.mu.Lock()
	defer b.mu.Unlock()
	if until.After(b.next) {
		b.next = until
	}
}

func (b *Budget) slotsOf(s Service) chan time.Time {
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.slots[s.Name] == nil {
		b.slots[s.Name] = make(chan time.Time, s.AtOnce)
		for range s.AtOnce {
			b.slots[s.Name] <- time.Time{}
		}
	}
	return b.slots[s.Name]
}

// requestSlot is one of the requests that a service allows at once. It is held until
// the reply's body is closed. It is nil for a service with no such limit.
type requestSlot struct {
	io.ReadCloser
	slots chan<- time.Time
	rest  func(time.Duration, int64) time.Duration
	sent  time.Time
	bytes int64
}

func (s Service) takeSlot(ctx context.Context) (*requestSlot, error) {
	if s.Budget == nil || s.AtOnce == 0 {
		return nil, nil
	}
	slots := s.Budget.slotsOf(s)
	select {
	case <-ctx.Done():
		return nil, context.Cause(ctx)
	case free := <-slots:
		if err := parallel.Sleep(ctx, time.Until(free)); err != nil {
			slots <- free
			return nil, err
		}
	}
	return &requestSlot{slots: slots, rest: s.Rest}, nil
}

// releaseAfter frees the slot when the body of resp is closed, or at once if resp is nil.
func (s *requestSlot) releaseAfter(resp *Response, request *Transient) {
	if s == nil {
		return
	}
	if request != nil {
		s.sent = request.sent
	}
	if resp == nil {
		s.release()
		return
	}
	s.ReadCloser, resp.Body = resp.Body, s
}

func (s *requestSlot) Read(p []byte) (int, error) {
	n, err := s.ReadCloser.Read(p)
	s.bytes += int64(n)
	return n, err
}

func (s *requestSlot) Close() error {
	defer s.release()
	return s.ReadCloser.Close()
}

func (s *requestSlot) release() {
	if s.slots == nil {
		return
	}
	free := time.Now()
	if s.rest != nil && !s.sent.IsZero() {
		free = free.Add(s.rest(free.Sub(s.sent), s.bytes))
	}
	s.slots <- free
	s.slots = nil
}
