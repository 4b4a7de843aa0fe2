package crawl

import (
	"context"
	"fmt"
	"net/http"
	"slices"

	"sitewarc/archive/weburl"
	"sitewarc/fetch"
	"sitewarc/fetch/polite"
	"sitewarc/resume"
)

// A block page must never be stored in a page's place, and the first one looks like
// any other reply. So each is held back until a later request gets a good page that
// differs from it. When too many are held, or nothing else is left to ask, a page that
// was good is asked for again. If that answers the same, the run stops.

// blockStreak replies prompt a check, if they are alike or none is a good page.
const blockStreak = 30

// sending is how things stood when a request began.
type sending struct {
	number  int64 // of the request
	cookies int   // that the session had for it
	again   bool  // it repeats one that lacked a cookie; some sites add one with every page
}

// screen returns when a reply is known not to come from a block.
// The notice, if any, is for a reply that is stored though many others are like it.
func (c *Crawl) screen(ctx context.Context, job *fetch.Job, t task, r reply, latest *resume.Record, sent sending) (notice string, err error) {
	symptom, telling := symptomOf(r, t)
	if !telling || !c.isWatched(t.url) {
		return "", nil
	}
	s := &suspect{
		task: t, symptom: symptom, location: r.location, answered: c.requests.Load(), needs: 1,
		isGood: r.status == http.StatusOK && r.isHTML && t.Role == asPage,
	}
	if s.turn, err = c.turnOf(t, r, symptom, latest); err != nil {
		return "", err
	}
	if s.turn.weight > 0 {
		s.needs = blockStreak // a wall may stand between public pages
	}
	w := c.watchOf(job)
	if err := c.awaitClearance(ctx, job, w, s, sent.number); err != nil {
		return "", err
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	switch {
	case s.gated, r.location != "" && !r.setCookie && !sent.again && c.opts.Session.Cookies(t.url) > sent.cookies:
		return "", errGated
	case s.turn.weight > 0 && w.walls.replacesMany(symptom):
		return "", polite.Failf("a page that was good now answers as many others do: %v; try fresh --cookies, or store it with --no-block-check", symptom)
	case w.walls.streaks[symptom]:
		notice = fmt.Sprintf("%s and many other pages give %v. They are stored, since the rest of the site answers; they may need a login", t.url, symptom)
	}
	return notice, nil
}

func (c *Crawl) isWatched(u weburl.URL) bool {
	return !c.opts.NoBlockCheck && (c.seed.Owns(u) || c.isUnder(u))
}

func (c *Crawl) awaitClearance(ctx context.Context, job *fetch.Job, w *watch, s *suspect, number int64) error {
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
	if len(w.those(s.isLike)) >= s.symptom.lastStreak() {
		return c.check(ctx, w, s)
	}
	w.clear(s.isLike)
	return nil
}

// check returns an error if the streak that s ends comes from a block, and else releases it.
func (c *Crawl) check(ctx context.Context, w *watch, s *suspect) error {
	streak := w.those(s.sharesDoubt)
	witness, now, err := c.hearWitness(ctx, w, s, streak)
	if err != nil {
		return err
	}
	if err := c.passGates(ctx, w, streak, now); err != nil {
		return err
	}
	streak = w.those(func(held *suspect) bool { return slices.Contains(streak, held) })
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
	w.acquit(s, streak)
	return nil
}
