package fetch

import (
	"context"
	"slices"
	"sync"
)

// lane is what the jobs of one host share.
type lane struct {
	slots chan struct{} // one for each job that a source is working on
	room  chan struct{} // one for each job that has not ended
	quiet chan struct{} // nudged when working falls to none

	running sync.WaitGroup // the jobs, and the goroutines that work on them

	mu      sync.Mutex
	working int     // jobs that are not waiting for another job
	holds   []*Hold // those that are waited on, the oldest first
}

func (l *lane) count(change int) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.countLocked(change)
}

func (l *lane) countLocked(change int) {
	if l.working += change; l.working == 0 {
		select {
		case l.quiet <- struct{}{}:
		default:
		}
	}
}

// isStuck reports whether only a new job could end the wait of the others.
func (l *lane) isStuck() bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.working == 0
}

// makeRoom waits until another job may start.
func (l *lane) makeRoom(ctx context.Context) error {
	for {
		if len(l.room) == cap(l.room) && l.isStuck() {
			l.wakeOldest()
		}
		select {
		case l.room <- struct{}{}:
			return nil
		case <-l.quiet:
		case <-ctx.Done():
			return context.Cause(ctx)
		}
	}
}

func (l *lane) wakeOldest() {
	l.mu.Lock()
	defer l.mu.Unlock()
	if len(l.holds) > 0 {
		l.holds[0].end(true)
	}
}

// Hold keeps a job's result back until later jobs of its host have shown that it
// can be trusted.
type Hold struct {
	job   *Job
	ended chan bool // gets Wait's answer, once
	over  bool
}

// Hold returns a hold on the job, which begins with [Hold.Wait].
func (j *Job) Hold() *Hold { return &Hold{job: j, ended: make(chan bool, 1)} }

// Wait returns when the hold is released, or else, with last set, when the host has
// no work left that could release it. That wakes one job at a time, the oldest
// first, since its result may bring more work.
func (h *Hold) Wait(ctx context.Context) (last bool, err error) {
	l := h.job.lane
	l.mu.Lock()
	if !h.over {
		l.holds = append(l.holds, h)
		l.countLocked(-1)
		h.job.freeSlot()
	}
	l.mu.Unlock()
	select {
	case last = <-h.ended:
		return last, h.job.takeSlot(ctx)
	case <-ctx.Done():
		h.Release()
		return false, context.Cause(ctx)
	}
}

// Release ends the hold. Any goroutine may call it, at any time.
func (h *Hold) Release() {
	h.job.lane.mu.Lock()
	defer h.job.lane.mu.Unlock()
	h.end(false)
}

func (h *Hold) end(last bool) {
	if h.over {
		return
	}
	l := h.job.lane
	if i := slices.Index(l.holds, h); i >= 0 {
		l.holds = slices.Delete(l.holds, i, i+1)
		l.countLocked(+1)
	}
	h.over = true
	h.ended <- last
}
