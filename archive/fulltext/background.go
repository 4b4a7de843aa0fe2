package fulltext

import (
	"context"
	"sync"
	"time"

	"sitewarc/archive/reader"
)

// A Background searches for a server. When a search has to build or update an index,
// that work goes on after the request has been answered. It is safe for concurrent use.
type Background struct {
	// Patience is how long a search waits for an index. Set it before the first use.
	Patience time.Duration

	paths []string
	stop  context.CancelFunc
	life  context.Context
	turn  chan struct{} // held by the search that is running

	mu      sync.Mutex
	running *job
}

// An Answer is the results of a search, or else how far the index has got.
type Answer struct {
	Results
	// Unreadable counts the captures and parts of files that could not be searched.
	Unreadable int
	// Indexing is set, and all else is empty, if the index is not ready. Ask again soon.
	Indexing *Progress
}

// NewBackground prepares to search the sites and files that paths lead to. It builds
// nothing before the first search. The caller must close it.
func NewBackground(paths ...string) *Background {
	life, stop := context.WithCancel(context.Background())
	return &Background{Patience: time.Second, paths: paths, life: life, stop: stop, turn: make(chan struct{}, 1)}
}

// Find is like the function [Find].
func (b *Background) Find(ctx context.Context, request Request) (Answer, error) {
	ticker := time.NewTicker(b.Patience)
	defer ticker.Stop()
	own, turn := &job{done: make(chan struct{})}, b.turn
	for {
		select {
		case turn <- struct{}{}:
			turn = nil
			b.start(own, request)
		case <-own.done:
			return own.answer, own.err
		case <-ticker.C:
			if progress := b.progress(); progress.Done < progress.Total {
				return Answer{Indexing: &progress}, nil
			}
		case <-ctx.Done():
			return Answer{}, ctx.Err()
		}
	}
}

func (b *Background) start(j *job, request Request) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.running = j
	go func() {
		j.answer.Results, j.err = Find(b.life, b.paths, request, j)
		b.mu.Lock()
		b.running = nil
		b.mu.Unlock()
		close(j.done)
		<-b.turn
	}()
}

func (b *Background) progress() Progress {
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.running == nil {
		return Progress{}
	}
	b.running.mu.Lock()
	defer b.running.mu.Unlock()
	return b.running.progress
}

// Close stops any work on an index, which keeps what it has so far. No search may follow.
func (b *Background) Close() {
	b.stop()
	b.turn <- struct{}{}
}

// A job is one search, and its [Observer].
type job struct {
	done chan struct{}
	err  error

	mu       sync.Mutex
	answer   Answer
	progress Progress
}

func (j *job) Progress(p Progress) {
	j.mu.Lock()
	defer j.mu.Unlock()
	j.progress = p
}

func (j *job) Failed(_ reader.Capture, err error) { j.Damaged(err) }

func (j *job) Damaged(error) {
	j.mu.Lock()
	defer j.mu.Unlock()
	j.answer.Unreadable++
}

func (*job) Notice(string) {}
