// Package crawl is the source that records a live site.
//
// A [Crawl] lists only its seed and robots.txt. Each reply gives further items,
// which commit with it, so the queue is the frontier. An item's trail says how the
// crawl came to it, and is all that the guards against traps need. Whatever is
// stored is read instead of requested: that is how a crawl resumes, follows new
// settings and, with a date that captures must be younger than, refreshes.
package crawl

import (
	"context"
	"fmt"
	"regexp"
	"sync"
	"sync/atomic"
	"time"

	"sitewarc/archive/capture"
	"sitewarc/archive/layout"
	"sitewarc/archive/site"
	"sitewarc/archive/weburl"
	"sitewarc/fetch"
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

	IgnoreRobots   bool
	NoSkipList     bool
	KeepSessionIDs bool
	NoBlockCheck   bool
	MaxRepeats     int // of a segment in a URL; 0 for any
	MaxEmpty       int // steps in a row that show nothing new; 0 for any

	Refresh *Refresh // nil to ask only for what is not stored
	NoDedup bool

	Session      *live.Session
	Rate         *float64 // replaces the default; 0 for no limit
	AllowPrivate bool
	MaxBodySize  int64
}

// Crawl is the source of one seed's live pages. It serves one run.
type Crawl struct {
	opts   Options
	seed   scope.Seed
	site   *site.Site
	live   *live.Fetcher
	robots *robotsCache
	skips  skipList
	plan   plan

	requests atomic.Int64 // numbers them as they begin
	told     sync.Map     // the kinds of notice that have been given

	watchesMu sync.Mutex
	watches   map[string]*watch // by an item's Host
}

// New returns the source that records the site chosen by opts. The caller closes it.
func New(client *polite.Client, site *site.Site, opts Options) *Crawl {
	if !opts.KeepSessionIDs {
		opts.Filter.Seed.URL = withoutSession(opts.Filter.Seed.URL)
	}
	c := &Crawl{opts: opts, seed: opts.Filter.Seed, site: site, skips: newSkipList(), watches: map[string]*watch{}, live: &live.Fetcher{
		Client: client, Site: site, Source: sourceName,
		Session: opts.Session, AllowPrivate: opts.AllowPrivate, MaxBodySize: opts.MaxBodySize,
	}}
	c.robots = newRobotsCache(c, productToken.FindString(client.UserAgent))
	return c
}

var productToken = regexp.MustCompile(`^[A-Za-z_-]+`)

// Close discards what was fetched ahead and never asked for.
func (c *Crawl) Close() { c.robots.close() }

// Scope implements [fetch.Source]. A seed has one queue whatever the settings: see [Crawl.Prepare].
func (c *Crawl) Scope() fetch.Scope {
	return fetch.Scope{Name: c.seed.String(), Key: sourceName + " " + c.identity(c.seed.URL), Limit: c.opts.MaxPages}
}

// List implements [fetch.Source]. The cursor is the plan, which it leaves alone.
func (c *Crawl) List(_ context.Context, cursor string, emit func(fetch.Page) error) error {
	return emit(fetch.Page{Cursor: cursor, Notice: c.plan.notice, Items: []resume.Item{
		c.item(robotsURL(c.seed.URL), trail{Role: asRobots}, ""),
		c.item(c.seed.URL, trail{Role: asPage, Seed: true}, ""),
	}})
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

// tell adds a notice to r, unless one of its kind has been given.
func (c *Crawl) tell(r *result, kind, format string, args ...any) {
	if _, told := c.told.LoadOrStore(kind, true); !told {
		r.Notices = append(r.Notices, fmt.Sprintf(format, args...))
	}
}
