package crawl

import (
	"context"
	"errors"
	"net/http"

	"sitewarc/archive/weburl"
)

// Some sites redirect a visitor who lacks their cookie to a gate, which sets it and
// redirects back. A new run has no cookies, so all of its replies look like a block.

// errGated says that a reply only lacked a cookie, so that its page is to be asked for again.
var errGated = errors.New("the site redirects to set a cookie")

// passGates tries the redirects that many of a streak share, or that the witness got.
// Those that lead through a gate are released, to be asked for again.
func (c *Crawl) passGates(ctx context.Context, w *watch, streak []*suspect, witnessed symptom) error {
	for _, s := range streak {
		alike := filter(streak, s.isLike)
		if s != alike[0] || len(alike) < wallStreak && s.symptom != witnessed {
			continue
		}
		if gated, err := c.passGate(ctx, s); err != nil {
			return err
		} else if gated {
			w.openGate(s)
		}
	}
	return nil
}

// passGate follows a redirect, and reports whether it comes back to a page that is now served.
func (c *Crawl) passGate(ctx context.Context, s *suspect) (bool, error) {
	const maxHops = 4
	for hop, location := 0, s.location; location != "" && hop < maxHops; hop++ {
		next := s.task
		next.url, _ = weburl.Split(location)
		if next.Seed = false; !c.seed.Owns(next.url) || c.judge(next.url, next.trail) != wanted || !c.robots.known(next.url).allow(next.url) {
			break
		}
		r, err := c.ask(ctx, next)
		if err != nil || next.url == s.url {
			return r.status == http.StatusOK, err
		}
		location = r.location
	}
	return false, nil
}
