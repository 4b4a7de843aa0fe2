package crawl

import (
	"context"
	"errors"
	"net/http"
	"slices"

	"sitewarc/archive/layout"
	"sitewarc/archive/weburl"
	"sitewarc/fetch/polite"
)

// hearWitness asks for a page that was good and not like s, and returns how it answers now.
// That is the last one of this run, or else a stored one, or nil.
func (c *Crawl) hearWitness(ctx context.Context, w *watch, s *suspect, streak []*suspect) (witness *suspect, now symptom, err error) {
	w.mu.Lock()
	witness = w.witness
	w.mu.Unlock()
	if witness != nil && !witness.isLike(s) {
		now, err = c.symptomNow(ctx, witness)
		return witness, now, err
	}
	pages, err := c.lastPages()
	if err != nil {
		return nil, now, err
	}
	// A block may spare the seed, so the latest come first. But they may have been deleted since, as spam is.
	for _, some := range [][]string{pages, pages[len(pages)/2:]} {
		if witness, err = c.storedWitness(some, s, streak); witness == nil || err != nil {
			return nil, now, err
		}
		if now, err = c.symptomNow(ctx, witness); err != nil || !now.isGone() {
			break
		}
	}
	return witness, now, err
}

func (c *Crawl) symptomNow(ctx context.Context, witness *suspect) (symptom, error) {
	r, err := c.ask(ctx, witness.task)
	now, _ := symptomOf(r, witness.task)
	return now, err
}

// storedWitness returns the first that was good and not like s: of the pages, the seed, and those around the streak.
func (c *Crawl) storedWitness(pages []string, s *suspect, streak []*suspect) (*suspect, error) {
	candidates := append(slices.Clone(pages), c.seed.String())
	for _, held := range streak {
		candidates = append(candidates, held.referrer, held.url.String())
	}
	for _, url := range candidates {
		stored := &suspect{task: task{trail: trail{Role: asPage}}}
		if stored.url, _ = weburl.Split(url); weburl.Site(stored.url) != weburl.Site(s.url) {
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

// lastPages returns the URLs of some pages that need no refresh, the last stored first.
func (c *Crawl) lastPages() (urls []string, _ error) {
	records, err := c.site.State().LastCaptures(sourceName, 2*blockStreak)
	for _, rec := range records {
		u, _ := weburl.Split(rec.URL)
		if rec.Collection == string(layout.Content) && c.plan.isFresh(&rec, asPage) && c.isUnder(u) && c.bare(u) == u && u != robotsURL(u) {
			urls = append(urls, rec.URL)
		}
	}
	return urls, err
}

// ask returns how a page answers now. Nothing is stored.
func (c *Crawl) ask(ctx context.Context, t task) (now reply, err error) {
	_, err = c.live.Client.Retry(ctx, func(polite.Attempt) error {
		capture, err := get(ctx, c.live, c.request(t, c.robots.known(t.url)), nil)
		if err != nil {
			return err
		}
		defer capture.Close()
		now, err = readCapture(capture, t)
		return err
	})
	if _, failed := errors.AsType[*polite.Failure](err); failed {
		err = nil // it has broken in a way of its own
	}
	return now, err
}
