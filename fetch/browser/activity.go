package browser

import (
	"context"
	"maps"
	"regexp"
	"slices"
	"sync"

	"sitewarc/archive/parallel"
)

// cacheBuster matches a time or a random number, which is all that tells one poll from the next.
var cacheBuster = regexp.MustCompile(`\d{9,}`)

// activity follows the requests of a page, to tell when it has loaded.
type activity struct {
	mu       sync.Mutex
	underWay map[chan struct{}]bool // each is closed when its request ends
	seen     map[string]bool        // the URLs so far, without cache busters
	count    int
}

// begin notes a request, until end is called.
func (a *activity) begin(url string) (end func()) {
	a.mu.Lock()
	defer a.mu.Unlock()
	if a.seen == nil {
		a.underWay, a.seen = map[chan struct{}]bool{}, map[string]bool{}
	}
	ended := make(chan struct{})
	a.underWay[ended], a.seen[cacheBuster.ReplaceAllString(url, "")] = true, true
	a.count++
	return func() {
		a.mu.Lock()
		defer a.mu.Unlock()
		delete(a.underWay, ended)
		close(ended)
	}
}

// counts returns how many requests have begun, and for how many different URLs.
func (a *activity) counts() (requests, urls int) {
	a.mu.Lock()
	defer a.mu.Unlock()
	return a.count, len(a.seen)
}

// await waits for the requests that are under way now.
func (a *activity) await(ctx context.Context) error {
	a.mu.Lock()
	underWay := slices.Collect(maps.Keys(a.underWay))
	a.mu.Unlock()
	for _, ended := range underWay {
		if err := parallel.Await(ctx, ended); err != nil {
			return err
		}
	}
	return nil
}
