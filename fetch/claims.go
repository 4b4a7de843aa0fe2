package fetch

import "sync"

// claimTable holds the keys that jobs have claimed. All passes of a run share it, so
// that sources that run side by side do not download the same thing.
type claimTable struct {
	mu   sync.Mutex
	ends map[string]chan struct{} // each closed when its claim ends
}

// take claims key and returns nil, or else returns the end of the claim that is on it.
func (t *claimTable) take(key string) <-chan struct{} {
	t.mu.Lock()
	defer t.mu.Unlock()
	if end := t.ends[key]; end != nil {
		return end
	}
	if t.ends == nil {
		t.ends = map[string]chan struct{}{}
	}
	t.ends[key] = make(chan struct{})
	return nil
}

func (t *claimTable) release(keys []string) {
	t.mu.Lock()
	defer t.mu.Unlock()
	for _, key := range keys {
		close(t.ends[key])
		delete(t.ends, key)
	}
}
