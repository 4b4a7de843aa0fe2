package export

import "sync"

// A memo remembers lookups, and forgets them all when they grow past a limit.
// It is safe for concurrent use.
type memo[V any] struct {
	size func(V) int // in captures or links, of some hundred bytes each

	mu     sync.Mutex
	values map[string]V
	used   int
}

const memoLimit = 15_000

func (m *memo[V]) get(key string, look func() (V, error)) (V, error) {
	m.mu.Lock()
	v, known := m.values[key]
	m.mu.Unlock()
	if known {
		return v, nil
	}
	v, err := look()
	if err != nil {
		return v, err
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.values == nil || m.used > memoLimit {
		m.values, m.used = map[string]V{}, 0
	}
	m.values[key] = v
	m.used += 1 + len(key)/256 + m.size(v)
	return v, nil
}
