package search

import (
	"crypto/sha1"
	"hash/maphash"
	"sync"
)

// Bounds on what is remembered, in bytes. Most payloads do not match and cost
// only entrySize, so that some 230,000 fit.
const (
	maxResults = 32 << 20
	maxResult  = 256 << 10
	entrySize  = 144
	lineSize   = 64
)

// A result is the matching lines of one payload.
type result struct {
	once           sync.Once
	lines          []Line
	incomplete     bool   // they are too many to hold, or the payload could not be read
	evident        bool   // they do not depend on a capture's label
	capture, label uint64 // sums of the capture that was searched, and of its label
}

// results remembers them by payload, and starts afresh when it is full. The
// versions of a URL come together, so that costs few second readings.
type results struct {
	mu        sync.Mutex
	byPayload map[[sha1.Size]byte]*result
	size      int
	seed      maphash.Seed
}

// at returns the result with a key, which the first to ask must fill in under its once.
func (r *results) at(key string) *result {
	sum := sha1.Sum([]byte(key))
	r.mu.Lock()
	defer r.mu.Unlock()
	res := r.byPayload[sum]
	if res == nil {
		if r.byPayload == nil || r.size > maxResults {
			r.byPayload, r.size = map[[sha1.Size]byte]*result{}, 0
		}
		res = &result{}
		r.byPayload[sum], r.size = res, r.size+entrySize
	}
	return res
}

func (r *results) grow(size int) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.size += size
}

func (r *results) sum(s string) uint64 { return maphash.String(r.seed, s) }

// isFull reports whether what is remembered may soon be forgotten.
func (r *results) isFull() bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.size > maxResults*3/4
}
