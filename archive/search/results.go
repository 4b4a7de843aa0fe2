package search

import (
	"crypto/sha1"
	"sync"

	"sitewarc/archive"
)

// Bounds on what is remembered, in bytes. Most payloads do not match and cost
// only entrySize, so that some 250,000 fit.
const (
	maxResults = 32 << 20
	maxResult  = 256 << 10
	entrySize  = 128
	lineSize   = 64
)

// A result is the matching lines of one payload.
type result struct {
	once       sync.Once
	lines      []Line
	incomplete bool // they are too many to hold, or the payload could not be read
}

// results remembers them by payload, and starts afresh when it is full. The
// versions of a URL come together, so that costs few second readings.
type results struct {
	mu        sync.Mutex
	byPayload map[[sha1.Size]byte]*result
	size      int
}

// of returns the result for a capture's payload, and calls search if it is the
// first to ask. Others that ask meanwhile wait for it.
func (r *results) of(c archive.Capture, search func(found func(Line) bool) error) *result {
	key := sha1.Sum([]byte(c.PayloadID()))
	r.mu.Lock()
	res := r.byPayload[key]
	if res == nil {
		if r.byPayload == nil || r.size > maxResults {
			r.byPayload, r.size = map[[sha1.Size]byte]*result{}, 0
		}
		res = &result{}
		r.byPayload[key], r.size = res, r.size+entrySize
	}
	r.mu.Unlock()
	res.once.Do(func() {
		size := 0
		err := search(func(l Line) bool {
			res.lines, size = append(res.lines, l), size+lineSize+len(l.Text)+16*len(l.Ranges)
			return size <= maxResult
		})
		if res.incomplete = err != nil || size > maxResult; res.incomplete {
			res.lines, size = nil, 0
		}
		r.mu.Lock()
		defer r.mu.Unlock()
		r.size += size
	})
	return res
}

// isFull reports whether what is remembered may soon be forgotten.
func (r *results) isFull() bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.size > maxResults*3/4
}
