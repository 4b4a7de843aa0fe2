package crawl

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"sync"

	"sitewarc/archive/parallel"
	"sitewarc/archive/weburl"
	"sitewarc/fetch/polite"
	"sitewarc/resume"
)

// A block page looks like any other reply until more URLs give it. So replies are
// stored as they come, with their signatures, and those that turn out alike are
// checked before the run ends: see recheck.go. This file notices the block that
// lasts, so that the run stops and leaves the site alone.

// streakLength replies in a row that are alike prompt a check. So does twice that, and so on.
const streakLength = 30

// A BlockedError says that a site answers every page alike. The pages stay queued.
type BlockedError struct {
	URL       string // that gave the reply
	Reply     string // described for people
	KnownGood string // a page that was good and now gives the same, or "" if URL is the seed
}

func (e *BlockedError) Error() string {
	u, _ := weburl.Split(e.URL)
	if e.KnownGood == "" {
		return fmt.Sprintf("%s is blocking us or has closed: the seed gives %s", u.Authority(), e.Reply)
	}
	return fmt.Sprintf("%s is blocking us or has closed: %s gives %s, and so does %s, which was good before",
		u.Authority(), e.URL, e.Reply, e.KnownGood)
}

// blockWatch follows the replies of the seed's site. It is safe for concurrent use.
type blockWatch struct {
	mu       sync.Mutex
	last     signature
	length   int           // of the streak of replies like last
	due      int           // the length that prompts the next check
	checking chan struct{} // closed when the check under way ends; nil if there is none
	passed   map[int64]bool
}

// count notes a reply, and reports whether the one before was like it and whether a
// check is due. After that, the caller must call endCheck.
func (w *blockWatch) count(r reply) (repeated, checkDue bool) {
	w.mu.Lock()
	defer w.mu.Unlock()
	switch repeated = w.length > 0 && r.signature.isLike(w.last); {
	case repeated:
		w.length++
	case w.length > 1 && !r.isGoodPage(): // a server gives a 404 or a redirect without asking the blocked script
		w.length--
	default:
		w.last, w.length, w.due = r.signature, 1, streakLength
	}
	if checkDue = repeated && w.length >= w.due && w.checking == nil; checkDue {
		w.due, w.checking = 2*w.due, make(chan struct{})
	}
	return repeated, checkDue
}

func (w *blockWatch) endCheck() {
	w.mu.Lock()
	defer w.mu.Unlock()
	close(w.checking)
	w.checking = nil
}

// awaitCheck keeps new requests from a site that may be blocking us, until that is known.
func (w *blockWatch) awaitCheck(ctx context.Context) error {
	w.mu.Lock()
	checking := w.checking
	w.mu.Unlock()
	if checking == nil {
		return nil
	}
	return parallel.Await(ctx, checking)
}

// notePassed remembers that the replies with a signature came from a block that has passed.
func (w *blockWatch) notePassed(loose int64) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.passed[loose] = true
}

func (w *blockWatch) hasPassed(loose int64) bool {
	w.mu.Lock()
	defer w.mu.Unlock()
	return w.passed[loose]
}

func (c *Crawl) isWatched(u weburl.URL) bool {
	return !c.opts.NoBlockCheck && (c.seed.Owns(u) || c.isUnder(u))
}

// screen returns an error for a reply that is not to be stored, and else reports
// whether the reply before was like it.
func (c *Crawl) screen(ctx context.Context, t task, r reply) (repeated bool, err error) {
	const attemptsPastABlock = 3
	if c.isWatched(t.url) && r.signature.loose != 0 && !t.anonymous {
		var checkDue bool
		if repeated, checkDue = c.watch.count(r); checkDue {
			defer c.watch.endCheck()
			if err := c.stopIfBlocked(ctx, t, r); err != nil {
				return false, err
			}
		}
	}
	switch {
	case c.opts.NoBlockCheck:
	case r.challenge != "":
		return false, &polite.Transient{Err: challengeError(r.challenge)}
	case t.Seed && r.signature.denied && !t.anonymous:
		return false, &BlockedError{URL: t.url.String(), Reply: r.describe()}
	case c.watch.hasPassed(r.signature.loose) && t.job.Attempt.Number < attemptsPastABlock && !t.job.Attempt.Last:
		return false, polite.Retryf("it gives %s, as other pages did for a while", r.describe())
	}
	return repeated, nil
}

// stopIfBlocked asks for a page that was good. If that keeps answering as t did, it
// queues the items that gave that reply again, and returns a [BlockedError].
func (c *Crawl) stopIfBlocked(ctx context.Context, t task, r reply) error {
	known, err := c.site.State().KnownGoodPage(c.listing, r.signature.loose)
	if known == nil {
		return err
	}
	good, err := c.taskToAskAgain(known.Item)
	if err != nil {
		return err
	}
	blocked, err := c.keepsAnswering(ctx, good, r.signature)
	if blocked && isGone(r.status) { // that page may have been deleted, as spam is
		blocked, err = c.keepsAnswering(ctx, task{url: c.seed.URL, trail: trail{Role: asPage}}, r.signature)
	}
	if !blocked || err != nil {
		return err
	}
	err = c.site.State().Update(func(tx *resume.Tx) error { return tx.QueueAlike(c.listing, r.signature.loose) })
	return errors.Join(err, &BlockedError{URL: t.url.String(), Reply: r.describe(), KnownGood: good.url.String()})
}

// keepsAnswering reports whether a page gives a block's reply at every attempt.
func (c *Crawl) keepsAnswering(ctx context.Context, t task, block signature) (blocked bool, err error) {
	var last signature
	_, err = c.live.Client.Retry(ctx, func(polite.Attempt) error {
		now, err := c.askOnce(ctx, t)
		// Figures that differ from the block's and do not change are the page's own.
		hasOwnFigures := now.signature == last && now.signature.exact != block.exact && !block.denied
		if blocked = err == nil && now.signature.isLike(block) && !hasOwnFigures; !blocked {
			return err
		}
		last = now.signature
		return polite.Retryf("it gives %s", now.describe())
	})
	return blocked, unlessFailure(err)
}

// unlessFailure returns nil for an error that is only one URL's.
func unlessFailure(err error) error {
	if _, failed := errors.AsType[*polite.Failure](err); failed {
		return nil
	}
	return err
}

// askOnce returns how a page answers now, and stores nothing. Some sites redirect a
// visitor who lacks their cookie to a gate, which sets it and redirects back. That is no
// block, so if redirects come back, their end is the answer.
func (c *Crawl) askOnce(ctx context.Context, t task) (reply, error) {
	const maxHops = 4
	first, err := c.peek(ctx, t)
	for hop, r := 0, first; err == nil && r.location != "" && hop < maxHops; hop++ {
		next := task{trail: trail{Role: t.Role, Software: t.Software}}
		next.url, _ = weburl.Split(r.location)
		v := c.judge(next.url, next.trail)
		if !c.seed.Owns(next.url) || v.isCut() || v.anonymous != t.anonymous || c.robots.known(next.url).disallows(next.url) != "" {
			break
		}
		next.anonymous = v.anonymous
		if r, err = c.peek(ctx, next); next.url == t.url {
			return r, err
		}
	}
	return first, err
}

func (c *Crawl) peek(ctx context.Context, t task) (reply, error) {
	exchange, err := c.request(ctx, t, true, nil)
	if err != nil {
		return reply{}, err
	}
	defer exchange.Close()
	return c.readExchange(exchange, t)
}

func (r reply) isGoodPage() bool { return r.status == http.StatusOK && r.isHTML && r.challenge == "" }

// describe says what a reply has in common with those like it.
func (r reply) describe() string {
	switch {
	case r.challenge != "":
		return "a challenge by " + r.challenge
	case r.signature.denied:
		return fmt.Sprintf("HTTP %d", r.status)
	case r.location != "":
		place, _ := weburl.Split(r.location)
		return "a redirect to " + place.Origin() + place.Path
	}
	return fmt.Sprintf("the same text as other pages (HTTP %d)", r.status)
}
