package crawl

import (
	"context"
	"slices"
	"sync"

	"sitewarc/fetch"
)

// watch holds back one host's replies.
type watch struct {
	mu       sync.Mutex
	held     []*suspect
	witness  *suspect      // the last good page
	checking chan struct{} // closed when the check under way ends; nil if there is none
	walls    walls
}

type suspect struct {
	task
	symptom  symptom
	location string // where it redirects
	isGood   bool   // if it is no block page
	turn     turn   // zero unless it would take the place of another, good page
	answered int64  // how many requests had been begun by then
	needs    int    // how many more good pages clear it
	gated    bool   // it only lacked a cookie, which we have now
	hold     *fetch.Hold
}

func (s *suspect) isLike(other *suspect) bool { return s.symptom == other.symptom }

// sharesDoubt reports whether other counts towards the streak that s ends.
func (s *suspect) sharesDoubt(other *suspect) bool { return s.isLike(other) || !other.isGood }

func (c *Crawl) watchOf(job *fetch.Job) *watch {
	c.watchesMu.Lock()
	defer c.watchesMu.Unlock()
	if c.watches[job.Host] == nil {
		c.watches[job.Host] = &watch{}
	}
	return c.watches[job.Host]
}

// admit holds s, releases the replies that it clears, and reports whether a check is due.
func (w *watch) admit(s *suspect, job *fetch.Job, number int64) (due bool) {
	w.mu.Lock()
	defer w.mu.Unlock()
	// A request that was under way when a block began says nothing about it. Nor does
	// a 404 or a redirect, which a server gives without asking the blocked script.
	if s.isGood {
		for _, other := range w.held {
			if !s.isLike(other) && other.answered < number {
				other.needs--
			}
		}
		w.release(func(other *suspect) bool { return other.needs == 0 })
	}
	s.hold = job.Hold()
	w.held = append(w.held, s)
	newWall := w.walls.count(s.symptom, s.turn)
	if due = w.checking == nil && (newWall || len(filter(w.held, s.sharesDoubt)) >= blockStreak); due {
		w.checking = make(chan struct{})
	}
	return due
}

func (w *watch) endCheck() {
	w.mu.Lock()
	defer w.mu.Unlock()
	close(w.checking)
	w.checking = nil
}

// awaitCheck keeps new requests from a host that may be blocking us, until that is known.
func (w *watch) awaitCheck(ctx context.Context) error {
	w.mu.Lock()
	checking := w.checking
	w.mu.Unlock()
	if checking != nil {
		select {
		case <-checking:
		case <-ctx.Done():
		}
	}
	return context.Cause(ctx)
}

// release ends the hold on some replies. A page that others resemble is no witness.
func (w *watch) release(cleared func(*suspect) bool) {
	all := slices.Clone(w.held)
	w.held = slices.DeleteFunc(w.held, cleared)
	for _, s := range filter(all, cleared) {
		if s.hold.Release(); s.isGood && len(filter(all, s.isLike)) == 1 && !w.walls.replacesMany(s.symptom) {
			w.witness = s
		}
	}
}

func (w *watch) clear(cleared func(*suspect) bool) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.release(cleared)
}

// acquit releases a streak that comes from no block.
func (w *watch) acquit(s *suspect, streak []*suspect) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.walls.note(s.symptom, len(filter(streak, s.isLike)))
	w.release(func(other *suspect) bool { return slices.Contains(streak, other) })
}

// openGate releases the replies like s, to be asked for again.
func (w *watch) openGate(s *suspect) {
	w.mu.Lock()
	defer w.mu.Unlock()
	for _, other := range filter(w.held, s.isLike) {
		other.gated = true
	}
	delete(w.walls.turns, s.symptom)
	w.release(s.isLike)
}

func (w *watch) those(wanted func(*suspect) bool) []*suspect {
	w.mu.Lock()
	defer w.mu.Unlock()
	return filter(w.held, wanted)
}

func filter(all []*suspect, wanted func(*suspect) bool) (some []*suspect) {
	for _, s := range all {
		if wanted(s) {
			some = append(some, s)
		}
	}
	return some
}
