package export

import (
	"sync/atomic"

	lru "github.com/hashicorp/golang-lru/v2"
)

// A cache remembers the most recent lookups, up to a total size. It is safe for concurrent use.
type cache[K comparable, V any] struct {
	values  *lru.Cache[K, V]
	size    func(V) int
	maxCost int
	room    atomic.Int64
}

// newCache returns a cache in which a value counts for 1 and its size, which may be nil.
// No value counts for more than a sixteenth of the limit, or a few large ones that are in
// constant use would keep pushing each other out.
func newCache[K comparable, V any](limit int, size func(V) int) *cache[K, V] {
	c := &cache[K, V]{size: size, maxCost: max(limit/16, 1)}
	c.room.Store(int64(limit))
	c.values, _ = lru.NewWithEvict(limit, func(_ K, v V) { c.room.Add(c.cost(v)) }) // it refuses only a limit below 1
	return c
}

func (c *cache[K, V]) cost(v V) int64 {
	if c.size == nil {
		return 1
	}
	return int64(min(1+c.size(v), c.maxCost))
}

// get returns the value of key, which look finds unless it is remembered.
func (c *cache[K, V]) get(key K, look func() (V, error)) (V, error) {
	if v, known := c.values.Get(key); known {
		return v, nil
	}
	v, err := look()
	if err != nil {
		return v, err
	}
	if known, _ := c.values.ContainsOrAdd(key, v); !known {
		c.room.Add(-c.cost(v))
	}
	for c.room.Load() < 0 && c.values.Len() > 1 {
		c.values.RemoveOldest()
	}
	return v, nil
}
