package crawl

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"sync"

	"sitewarc/archive"
	"sitewarc/fetch"
)

// A block page must never be stored in a page's place, and the first one looks like
// any other reply. So each is held back until a later request gets another answer.
// When too many alike are held, or nothing else is left to ask, a page that was
// good is asked for again. If that answers the same, the run stops.

// blockStreak replies alike prompt a check.
const blockStreak = 30

// symptom is what the pages of a blocked or closed site have in common.
type symptom struct {
	status int
	place  string // that it redirects to
	body   string // a hash
}

// symptomOf reports false for a reply that says nothing either way: pictures are
// often served while pages are blocked, even those that are linked like pages.
func symptomOf(r reply, t task) (symptom, bool) {
	s := symptom{status: r.status}
	switch {
	case s.isDenial():
	case r.location != "":
		to, _ := archive.SplitURL(r.location)
		s.place, _, _ = strings.Cut(r.location, "?")
		return s, to.Path != t.url.Path || to.Query != t.url.Query // or else the site has moved, page for page
	case r.isHTML:
		s.body = fmt.Sprint(r.look.Text)
	case t.Role == asPage && !r.isFile:
		s.body = r.digest
	default:
		return s, false
	}
	return s, true
}

func (s symptom) isDenial() bool {
	return s.status == http.StatusUnauthorized || s.status == http.StatusForbidden
}

// lastStreak returns how many replies alike prompt a check when no more are to come.
func (s symptom) lastStreak() int {
	switch {
	case s.isDenial():
		return 1
	case s.status >= http.StatusBadRequest:
		return blockStreak / 3 // every site has a few dead links
	}
	return 3
}

func (s symptom) String() string {
	switch {
	case s.isDenial():
		return fmt.Sprintf("HTTP %d", s.status)
	case s.place != "":
		return "a redirect to " + s.place
	}
	return fmt.Sprintf("the same text (HTTP %d)", s.status)
}

// watch holds back one host's replies.
type watch struct {
	mu       sync.Mutex
	held     []*suspect
	witness  *suspect // the last good page
	checking bool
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
		if err := c.check(ctx, w, s); err != nil {
			return err
		}
	}
	last, err := s.hold.Wait(ctx)
	if err != nil || !last {
		return err
	}
	if len(w.alike(s)) >= symptom.lastStreak() {
		return c.check(ctx, w, s)
	}
	w.clear(s)
	return nil
}

// admit holds s, releases the replies that it clears, and reports whether a check is due.
func (w *watch) admit(s *suspect, job *fetch.Job, number int64) (due bool) {
	w.mu.Lock()
	defer w.mu.Unlock()
	// A request that was under way when a block began says nothing about it, nor
	// does a file about pages.
	w.release(func(other *suspect) bool {
		return other.symptom != s.symptom && other.answered < number && (s.Role == asPage || s.Role == other.Role)
	})
	s.hold = job.Hold()
	w.held = append(w.held, s)
	due = !w.checking && len(w.like(s)) >= blockStreak
	w.checking = w.checking || due
	return due
}

func (w *watch) release(cleared func(*suspect) bool) {
	w.held = slices.DeleteFunc(w.held, func(s *suspect) bool {
		if !cleared(s) {
			return false
		}
		if s.hold.Release(); s.isGood {
			w.witness = s
		}
		return true
	})
}

func (w *watch) like(s *suspect) []*suspect {
	return slices.DeleteFunc(slices.Clone(w.held), func(other *suspect) bool { return other.symptom != s.symptom })
}

func (w *watch) alike(s *suspect) []*suspect {
	w.mu.Lock()
	defer w.mu.Unlock()
	return w.like(s)
}

// clear releases s and all that are like it. A page that so many resemble is no witness.
func (w *watch) clear(s *suspect) {
	w.mu.Lock()
	defer w.mu.Unlock()
	witness, many := w.witness, len(w.like(s)) > 1
	w.release(func(other *suspect) bool { return other.symptom == s.symptom })
	if w.checking = false; many {
		w.witness = witness
	}
}

// check returns an error if the replies like s come from a block, and else releases them.
func (c *Crawl) check(ctx context.Context, w *watch, s *suspect) error {
	witness, err := c.witness(w, s)
	if err != nil {
		return err
	}
	const verdict = "%s is blocking us or has closed: %s gives %v%s. Nothing of that is stored, and the pages stay queued; " +
		"try later, or with a lower --rate or fresh --cookies (--no-block-check stores such replies)"
	if witness != nil {
		now, err := c.ask(ctx, *witness)
		if err != nil {
			return err
		}
		if now == s.symptom {
			return fmt.Errorf(verdict, s.url.Authority(), s.url, s.symptom, ", and so does "+witness.url.String()+", which was good before")
		}
	} else if s.symptom.isDenial() && slices.ContainsFunc(w.alike(s), func(other *suspect) bool { return other.Seed }) {
		return fmt.Errorf(verdict, s.url.Authority(), "the seed", s.symptom, "")
	}
	w.clear(s)
	return nil
}

// witness returns a page that was good and not like s, or nil: the last one of this
// run, or else a stored one.
func (c *Crawl) witness(w *watch, s *suspect) (*task, error) {
	w.mu.Lock()
	last := w.witness
	w.mu.Unlock()
	if last != nil && last.symptom != s.symptom {
		return &last.task, nil
	}
	candidates := []string{c.seed.String()}
	for _, other := range w.alike(s) {
		candidates = append(candidates, other.referrer, other.url.String())
	}
	for _, url := range candidates {
		t := task{trail: trail{Role: asPage}}
		if t.url, _ = archive.SplitURL(url); fetch.Site(t.url) != fetch.Site(s.url) {
			continue
		}
		rec, err := c.live.Latest(url)
		if err != nil {
			return nil, err
		}
		if rec == nil || statusOf(rec) != http.StatusOK {
			continue
		}
		r, err := c.readStored(rec, t)
		if was, _ := symptomOf(r, t); err != nil || r.isHTML && was != s.symptom {
			return &t, err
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
