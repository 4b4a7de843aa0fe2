package export

import lru "github.com/hashicorp/golang-lru/v2"

// A cache remembers the most recent lookups. It is safe for concurrent use.
type cache[K comparable, V any] struct{ *lru.Cache[K, V] }

func newCache[K comparable, V any](size int) cache[K, V] {
	c, _ := lru.New[K, V](size) // it refuses only a size below 1
	return cache[K, V]{c}
}

// get returns the value of key, which look finds unless it is remembered.
func (c cache[K, V]) get(key K, look func() (V, error)) (V, error) {
	if v, known := c.Get(key); known {
		return v, nil
	}
	v, err := look()
	if err == nil {
		c.Add(key, v)
	}
	return v, err
}
