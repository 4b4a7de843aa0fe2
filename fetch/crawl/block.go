package crawl

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"sync"

	"sitewarc/archive"
	"sitewarc/fetch"
)

// A block page must never be stored in a page's place, and the first one looks like
// any other reply. So each is held back until a later request gets a good page that
// differs from it. When too many are held, or nothing else is left to ask, a page that
// was good is asked for again. If that answers the same, the run stops.

// blockStreak replies prompt a check, if they are alike or none is a good page.
const blockStreak = 30

// watch holds back one host's replies.
type watch struct {
	mu       sync.Mutex
	held     []*suspect
	witness  *suspect      // the last good page
	checking chan struct{} // closed when the check under way ends; nil if there is none
	walls    []symptom     // the latest that many replies shared while the witness was good
}

type suspect struct {
	task
	symptom  symptom
	isGood   bool  // if it is no block page
	answered int64 // how many requests had been begun by then
	hold     *fetch.Hold
}

// awaitClearance returns when the reply to a numbered request is known not to come from a block.
func (c *Crawl) awaitClearance(ctx context.Context, job *fetch.Job, t task, r reply, number int64) error {
	symptom, telling := symptomOf(r, t)
	if !telling || c.opts.NoBlockCheck || !c.seed.Owns(t.url) && !c.isUnder(t.url) {
		return nil
	}
	shared, _ := c.watches.LoadOrStore(job.Host, &watch{})
	w, _ := shared.(*watch)
	s := &suspect{task: t, symptom: symptom, isGood: r.status == http.StatusOK && r.isHTML && t.Role == asPage, answered: c.requests.Load()}
	if w.admit(s, job, number) {
		err := c.check(ctx, w, s)
		if w.endCheck(); err != nil {
			return err
		}
	}
	last, err := s.hold.Wait(ctx)
	if err != nil || !last {
		return err
	}
	if len(w.those(s.isLike)) >= symptom.lastStreak() {
		return c.check(ctx, w, s)
	}
	w.clear(s.isLike)
	return nil
}

func (s *suspect) isLike(other *suspect) bool { return s.symptom == other.symptom }

// sharesDoubt reports whether other counts towards the streak that s ends.
func (s *suspect) sharesDoubt(other *suspect) bool { return s.isLike(other) || !other.isGood }

// admit holds s, releases the replies that it clears, and reports whether a check is due.
func (w *watch) admit(s *suspect, job *fetch.Job, number int64) (due bool) {
	w.mu.Lock()
	defer w.mu.Unlock()
	// A request that was under way when a block began says nothing about it. Nor does
	// a 404 or a redirect, which a server gives without asking the blocked script.
	if s.isGood {
		w.release(func(other *suspect) bool { return !s.isLike(other) && other.answered < number })
	}
	s.hold = job.Hold()
	w.held = append(w.held, s)
	if due = w.checking == nil && len(filter(w.held, s.sharesDoubt)) >= blockStreak; due {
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
func (c *Crawl) awaitCheck(ctx context.Context, job *fetch.Job) error {
	shared, watched := c.watches.Load(job.Host)
	if !watched {
		return nil
	}
	w, _ := shared.(*watch)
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
	released := filter(w.held, cleared)
	w.held = slices.DeleteFunc(w.held, cleared)
	for _, s := range released {
		if s.hold.Release(); s.isGood && len(filter(released, s.isLike)) == 1 {
			w.witness = s
		}
	}
}

func (w *watch) clear(cleared func(*suspect) bool) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.release(cleared)
}

func (w *watch) those(wanted func(*suspect) bool) []*suspect {
	w.mu.Lock()
	defer w.mu.Unlock()
	return filter(w.held, wanted)
}

func filter(all []*suspect, wanted func(*suspect) bool) []*suspect {
	return slices.DeleteFunc(slices.Clone(all), func(s *suspect) bool { return !wanted(s) })
}

// check returns an error if the streak that s ends comes from a block, and else releases it.
func (c *Crawl) check(ctx context.Context, w *watch, s *suspect) error {
	streak := w.those(s.sharesDoubt)
	witness, err := c.witness(w, s, streak)
	if err != nil {
		return err
	}
	var now symptom
	if witness != nil {
		if now, err = c.ask(ctx, witness.task); err != nil {
			return err
		}
	}
	const verdict = "%s is blocking us or has closed: %s gives %v%s. Nothing of that is stored, and the pages stay queued; " +
		"try later, or with a lower --rate or fresh --cookies (--no-block-check stores such replies)"
	for _, held := range streak {
		switch {
		case witness == nil && held.Seed && held.symptom.isDenial():
			return fmt.Errorf(verdict, held.url.Authority(), "the seed", held.symptom, "")
		case witness != nil && now == held.symptom:
			return fmt.Errorf(verdict, held.url.Authority(), held.url, now, ", and so does "+witness.url.String()+", which was good before")
		}
	}
	w.noteWall(s)
	w.clear(func(other *suspect) bool { return slices.Contains(streak, other) })
	return nil
}

// witness returns a page that was good and not like s, or nil: the last one of this
// run, or else a stored one.
func (c *Crawl) witness(w *watch, s *suspect, streak []*suspect) (*suspect, error) {
	w.mu.Lock()
	last := w.witness
	w.mu.Unlock()
	if last != nil && !last.isLike(s) {
		return last, nil
	}
	candidates := []string{c.seed.String()}
	for _, held := range streak {
		candidates = append(candidates, held.referrer, held.url.String())
	}
	for _, url := range candidates {
		stored := &suspect{task: task{trail: trail{Role: asPage}}}
		if stored.url, _ = archive.SplitURL(url); fetch.Site(stored.url) != fetch.Site(s.url) {
			continue
		}
		rec, err := c.live.Latest(url)
		if err != nil {
			return nil, err
		}
		if rec == nil || rec.ReplayStatus() != http.StatusOK {
			continue
		}
		r, err := c.readStored(rec, stored.task)
		if stored.symptom, _ = symptomOf(r, stored.task); err != nil || r.isHTML && !stored.isLike(s) {
			return stored, err
		}
	}
	return nil, nil
}

// ask returns how a page answers now. Nothing is stored.
func (c *Crawl) ask(ctx context.Context, t task) (now symptom, err error) {
	_, err = c.live.Client.Retry(ctx, func(fetch.Attempt) error {
		capture, err := get(ctx, c.live, c.request(t, c.robots.known(t.url)), nil)
		if err != nil {
			return err
		}
		defer capture.Close()
		r, err := readCapture(capture, t)
		now, _ = symptomOf(r, t)
		return err
	})
	if _, failed := errors.AsType[*fetch.Failure](err); failed {
		err = nil // it has broken in a way of its own
	}
	return now, err
}
