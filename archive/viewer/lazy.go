package viewer

import (
	"context"
	"sync"
	"time"
)

// reuseFactor keeps computing to a small share of the time: a value is reused, even if
// it is out of date, for this many times as long as it took to compute.
const reuseFactor = 5

// A lazy is a costly value that is computed in the background, only when it is
// asked for, and again only when it is out of date.
type lazy[T any] struct {
	mu        sync.Mutex
	result    lazyResult[T]
	notBefore time.Time     // it is not computed again before this
	working   chan struct{} // closed when the work under way ends; nil if there is none
}

type lazyResult[T any] struct {
	value   *T // nil until it has been computed
	err     error
	version any // of the inputs that it was computed from
}

// get returns the newest value and whether it is of this version. It waits for
// work under way, but only until ctx ends.
func (l *lazy[T]) get(ctx context.Context, version any, compute func() (*T, error)) (value *T, current bool, err error) {
	l.mu.Lock()
	if l.working == nil && (l.result.version != version || l.result.err != nil) && !time.Now().Before(l.notBefore) {
		l.working = make(chan struct{})
		go l.work(version, compute)
	}
	working := l.working
	l.mu.Unlock()
	if working != nil {
		select {
		case <-working:
		case <-ctx.Done():
		}
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.result.value, l.result.version == version, l.result.err
}

func (l *lazy[T]) work(version any, compute func() (*T, error)) {
	start := time.Now()
	value, err := compute()
	l.mu.Lock()
	defer l.mu.Unlock()
	l.result, l.notBefore = lazyResult[T]{value, err, version}, time.Now().Add(reuseFactor*time.Since(start))
	close(l.working)
	l.working = nil
}
