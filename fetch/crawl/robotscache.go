package crawl

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"sync"
	"sync/atomic"
	"time"

	lru "github.com/hashicorp/golang-lru/v2"

	"sitewarc/archive/weburl"
	"sitewarc/fetch/live"
	"sitewarc/fetch/polite"
	"sitewarc/fetch/wire"
)

const (
	robotsLifetime  = 24 * time.Hour   // RFC 9309, section 2.4
	failureLifetime = 10 * time.Minute // of a failure to get the file
	robotsRedirects = 5
	maxOrigins      = 4096
)

func robotsURL(u weburl.URL) weburl.URL {
	u.Path, u.Query = "/robots.txt", ""
	return u
}

// robotsCache gets each origin's rules before its first request, and again daily.
type robotsCache struct {
	crawl *Crawl
	agent string

	origins *lru.Cache[string, *originRules]

	mu sync.Mutex
	// ahead holds the replies from the seed's host until their items come to store them.
	ahead map[weburl.URL]*live.Exchange
}

type originRules struct {
	rules atomic.Pointer[robots] // nil until they are known

	loading chan struct{} // a lock whose wait can be interrupted
	expires time.Time
	err     error
}

func newRobotsCache(c *Crawl, agent string) *robotsCache {
	origins, _ := lru.New[string, *originRules](maxOrigins) // the size is positive
	return &robotsCache{crawl: c, agent: agent, origins: origins, ahead: map[weburl.URL]*live.Exchange{}}
}

func (rc *robotsCache) of(u weburl.URL) *originRules {
	if o, found := rc.origins.Get(u.Origin()); found {
		return o
	}
	o := &originRules{loading: make(chan struct{}, 1)}
	if first, found, _ := rc.origins.PeekOrAdd(u.Origin(), o); found {
		return first
	}
	return o
}

// known returns u's rules if they are at hand, and otherwise allows everything.
func (rc *robotsCache) known(u weburl.URL) *robots {
	if rules := rc.of(u).rules.Load(); rules != nil {
		return rules
	}
	return &robots{}
}

// rulesFor returns u's rules. While a server cannot give them, the last ones hold;
// if there are none, nothing there may be fetched.
func (rc *robotsCache) rulesFor(ctx context.Context, u weburl.URL) (*robots, error) {
	if rc.crawl.opts.IgnoreRobots {
		return &robots{}, nil
	}
	o := rc.of(u)
	select {
	case o.loading <- struct{}{}:
		defer func() { <-o.loading }()
	case <-ctx.Done():
		return nil, context.Cause(ctx)
	}
	if time.Now().After(o.expires) {
		var rules *robots
		_, err := rc.crawl.live.Client.Retry(ctx, func(at polite.Attempt) (err error) {
			rules, err = rc.load(ctx, robotsURL(u), at.Last)
			return err
		})
		o.err, o.expires = rc.explain(u, err), time.Now().Add(failureLifetime)
		if err == nil {
			o.rules.Store(rules)
			o.expires = time.Now().Add(robotsLifetime)
		}
	}
	if rules := o.rules.Load(); rules != nil {
		return rules, nil
	}
	return nil, o.err
}

// explain adds the way out to an error that only the file's own status caused. On
// the seed's origin, that is no item's failure, and the work stays queued.
func (rc *robotsCache) explain(u weburl.URL, err error) error {
	status, answered := errors.AsType[*polite.StatusError](err)
	if !answered {
		return err
	}
	err = fmt.Errorf("robots.txt is unavailable, which forbids crawling: %s gives %v; try later, or pass --ignore-robots",
		robotsURL(u), status.Error())
	switch {
	case rc.crawl.isTwin(u):
		return &polite.HostDown{Host: u.Authority(), Err: err}
	case rc.crawl.seed.Owns(u):
		return err
	}
	return &polite.Failure{Err: err}
}

// load takes a file that redirects to where we cannot follow for one that does not exist.
func (rc *robotsCache) load(ctx context.Context, u weburl.URL, last bool) (*robots, error) {
	fetcher := *rc.crawl.live
	fetcher.MaxBodySize = maxRobotsSize
	origin := u.Origin()
	for range robotsRedirects + 1 {
		req := polite.Request{URL: u.String(), Service: rc.crawl.service(u, 0), AcceptShort: last}
		sender := &fetcher
		if u != robotsURL(u) { // nobody has judged whether it acts
			sender = fetcher.Anonymous()
		}
		exchange, err := rc.crawl.get(ctx, sender, req, nil)
		if u.Origin() != origin && (errors.Is(err, wire.ErrNotPublic) || isUnreachable(err, true)) {
			break
		}
		if err != nil {
			return nil, err
		}
		rules, location := rc.read(exchange), newReply(exchange.Head, "", task{url: u}).location
		rc.keep(u, exchange)
		if location == "" {
			return rules, nil
		}
		u, _ = weburl.Split(location)
	}
	return &robots{}, nil
}

func (rc *robotsCache) read(c *live.Exchange) *robots {
	body, err := c.Payload.Decoded(c.Head)
	if err != nil {
		return &robots{}
	}
	defer body.Close()
	if c.Head.Status >= http.StatusMultipleChoices {
		return &robots{}
	}
	rules, _ := parseRobots(body, rc.agent) // the lines before a fault hold
	return rules
}

func (rc *robotsCache) keep(u weburl.URL, c *live.Exchange) {
	rc.mu.Lock()
	defer rc.mu.Unlock()
	if u == robotsURL(u) && rc.crawl.seed.Owns(u) {
		rc.ahead[u], c = c, rc.ahead[u]
	}
	if c != nil {
		_ = c.Close() // leftovers are swept at the next start
	}
}

// take hands over the reply for u, if it was fetched for its rules.
func (rc *robotsCache) take(u weburl.URL) *live.Exchange {
	rc.mu.Lock()
	defer rc.mu.Unlock()
	c := rc.ahead[u]
	delete(rc.ahead, u)
	return c
}

func (rc *robotsCache) close() {
	for u := range rc.ahead {
		_ = rc.take(u).Close()
	}
}
