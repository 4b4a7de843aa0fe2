// Package crawl is the source that records a live site.
//
// A [Crawl] lists only its seed and robots.txt. Each reply gives further items,
// which commit with it, so the queue is the frontier. An item's trail says how the
// crawl came to it, and is all that the guards against traps need. Whatever is
// stored is read instead of requested: that is how a crawl resumes, follows new
// settings and, with a date that captures must be younger than, refreshes.
//
// Every link gets a verdict (judge.go). One that is not followed is listed with the
// rule that left it out, and one that might change the site is never requested with the
// user's credentials (harm.go). Replies that may come from a block are asked for
// again before the run ends (block.go, recheck.go).
package crawl

import (
	"context"
	"fmt"
	"regexp"
	"sync"
	"time"

	"sitewarc/archive/capture"
	"sitewarc/archive/layout"
	"sitewarc/archive/site"
	"sitewarc/archive/weburl"
	"sitewarc/fetch"
	"sitewarc/fetch/browser"
	"sitewarc/fetch/live"
	"sitewarc/fetch/polite"
	"sitewarc/fetch/scope"
	"sitewarc/resume"
)

// sourceName marks the records of this source.
const sourceName = "crawl"

// defaultRate is the most requests a second to one host.
const defaultRate = 2.0

// otherPatience is how long a host other than the seed's may stay away.
const otherPatience = 3 * time.Minute

type result = fetch.Result[*capture.Entry]

// Options say what to record, and how.
type Options struct {
	Filter      scope.Filter
	Collections []layout.Collection // nil for all
	Depth       *int                // the most links from the seed to a page; nil for any
	MaxPages    int                 // across runs; 0 for all
	// URLs, unless nil, are fetched with their requisites in place of the seed and what
	// it leads to. They are on the seed's host.
	URLs []string

	Rules Rules // the user's own
	// Allow lifts every cut for the URLs that match, except those that keep a token or a
	// credential from being sent, and those that end redirects and nesting.
	Allow []*regexp.Regexp

	IgnoreRobots   bool
	NoSkipList     bool
	KeepSessionIDs bool
	NoBlockCheck   bool
	MaxRepeats     int // of a segment in a URL; 0 for any
	MaxEmpty       int // steps in a row that show nothing new; 0 for any

	Refresh       *Refresh // nil to ask only for what is not stored
	RetryDoubtful bool     // ask again for the replies that earlier runs found doubtful
	NoDedup       bool

	Browser          BrowserUse
	BrowserPath      string // "" to look for one
	BrowserArgs      []string
	ExplainNoBrowser func(error) error // adds how to get one, for the failure of a page that needs it
	Workers          int               // the browser's requests at once

	Session      *live.Session
	Rate         *float64 // replaces the default; 0 for no limit
	AllowPrivate bool
	MaxBodySize  int64
}

// Crawl is the source of one seed's live pages. It serves one run.
type Crawl struct {
	opts    Options
	seed    scope.Seed
	site    *site.Site
	live    *live.Fetcher
	robots  *robotsCache
	browser *browser.Browser // it starts when a page needs it
	rules   Rules

	plan    plan
	listing int64 // its ID

	watch    blockWatch
	rechecks int // how often groups of replies have been queued again
	counts   *counts
	told     sync.Map // the kinds of notice that have been given

	largeBody sync.Mutex // see [gatedBody]
}

// New returns the source that records the site chosen by opts. The caller closes it.
func New(client *polite.Client, site *site.Site, opts Options) *Crawl {
	if !opts.KeepSessionIDs {
		opts.Filter.Seed.URL = withoutSession(opts.Filter.Seed.URL)
	}
	c := &Crawl{
		opts: opts, seed: opts.Filter.Seed, site: site, rules: opts.Rules.withBuiltIn(),
		watch: blockWatch{passed: map[int64]bool{}}, counts: newCounts(),
		live: &live.Fetcher{
			Client: client, Site: site, Source: sourceName,
			Session: opts.Session, AllowPrivate: opts.AllowPrivate, MaxBodySize: opts.MaxBodySize,
		},
	}
	c.browser = browser.New(browser.Options{
		Path: opts.BrowserPath, Args: opts.BrowserArgs, Fetcher: c.live, Workers: opts.Workers, Collections: opts.Collections,
	})
	c.robots = newRobotsCache(c, productToken.FindString(client.UserAgent))
	return c
}

var productToken = regexp.MustCompile(`^[A-Za-z_-]+`)

// Close ends the browser, and discards what was fetched ahead and never asked for.
func (c *Crawl) Close() {
	c.browser.Close()
	c.robots.close()
}

// Scope implements [fetch.Source]. A seed has one queue whatever the settings: see [Crawl.Prepare].
func (c *Crawl) Scope() fetch.Scope {
	key := sourceName + " " + c.identity(c.seed.URL)
	if c.opts.URLs != nil {
		key += fmt.Sprintf(" urls=%x", uint64(hashOf(fmt.Append(nil, c.opts.URLs))))
	}
	return fetch.Scope{Name: c.seed.String(), Key: key, Limit: c.opts.MaxPages, Recheck: c.recheck}
}

// List implements [fetch.Source]. The cursor is the plan, which it leaves alone.
func (c *Crawl) List(_ context.Context, cursor string, emit func(fetch.Page) error) error {
	page := fetch.Page{Cursor: cursor, Notice: c.plan.notice}
	for _, url := range c.opts.URLs {
		page.Items = append(page.Items, c.item(c.bare(split(url)), trail{Role: asPage, Listed: true}, ""))
	}
	if c.opts.URLs == nil {
		page.Items = []resume.Item{
			c.item(robotsURL(c.seed.URL), trail{Role: asRobots}, ""),
			c.item(c.seed.URL, trail{Role: asPage, Seed: true}, ""),
		}
	}
	return emit(page)
}

// service returns the limits for requests to u, given its Crawl-delay.
func (c *Crawl) service(u weburl.URL, delay time.Duration) polite.Service {
	s := polite.Service{Name: sourceName}
	switch {
	case c.opts.Rate != nil:
		s.Rate = *c.opts.Rate
	case !polite.IsLoopback(u.String()):
		s.Rate = defaultRate
	}
	if asked := 1 / delay.Seconds(); delay > 0 && (s.Rate == 0 || asked < s.Rate) {
		s.Rate = asked
	}
	if !c.seed.Owns(u) {
		s.Patience = otherPatience
	}
	return s
}

// noticeOnce adds a notice to r, unless one of its kind has been given.
func (c *Crawl) noticeOnce(r *result, kind, format string, args ...any) {
	if _, told := c.told.LoadOrStore(kind, true); !told {
		r.Notices = append(r.Notices, fmt.Sprintf(format, args...))
	}
}
