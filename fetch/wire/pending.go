package wire

import (
	"container/list"
	"io"
	"sync"
	"time"

	"sitewarc/archive/weburl"
)

// pending is the requests whose bodies are not closed yet, the oldest first.
type pending struct {
	mu       sync.Mutex
	requests list.List // of pendingRequest
}

type pendingRequest struct {
	target weburl.URL
	since  time.Time
}

// add notes a request until end is called, which may be done more than once.
func (p *pending) add(target weburl.URL) (end func()) {
	p.mu.Lock()
	defer p.mu.Unlock()
	element := p.requests.PushBack(pendingRequest{target, time.Now()})
	return func() {
		p.mu.Lock()
		defer p.mu.Unlock()
		p.requests.Remove(element)
	}
}

// Oldest returns the request that has been under way for longest, and for how long.
// That is 0 if there is none.
func (t *Transport) Oldest() (url string, age time.Duration) {
	t.pending.mu.Lock()
	defer t.pending.mu.Unlock()
	first := t.pending.requests.Front()
	if first == nil {
		return "", 0
	}
	oldest := first.Value.(pendingRequest)
	return oldest.target.String(), time.Since(oldest.since)
}

type pendingBody struct {
	io.ReadCloser
	end func()
}

func (b pendingBody) Close() error {
	defer b.end()
	return b.ReadCloser.Close()
}
