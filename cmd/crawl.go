package cmd

import (
	"cmp"
	"context"
	"time"

	"sitewarc/archive/site"
	"sitewarc/fetch/crawl"
	"sitewarc/fetch/live"
	"sitewarc/fetch/scope"
)

type crawlCmd struct {
	Output string `placeholder:"PATH" group:"What and where:" help:"Folder that gets a site directory for each seed."`

	Scope    scopeFlags `embed:"" group:"What and where:"`
	Depth    *whole     `placeholder:"N" group:"What and where:" help:"Only pages within N links of the seed; 0 is the seed alone."`
	MaxPages positive   `placeholder:"N" group:"What and where:" help:"Stop at N pages for each seed, across runs."`

	Refresh    bool `remember:"skip" group:"Refreshing:" help:"Ask for all content again, and store what has changed."`
	OlderThan  *age `remember:"skip" placeholder:"AGE" group:"Refreshing:" help:"Refresh only what is older than this, such as 30d or 12h."`
	RefreshAll bool `remember:"skip" group:"Refreshing:" help:"Refresh stored media and style too."`

	IgnoreRobots   bool  `remember:"never" group:"Guards:" help:"Disregard robots.txt and its Crawl-delay."`
	NoSkipList     bool  `remember:"never" group:"Guards:" help:"Follow links that act or repeat: log out, reply, quote, print view, sort order."`
	KeepSessionIDs bool  `name:"keep-session-ids" group:"Guards:" help:"Take a parameter such as sid= for part of a page's URL."`
	MaxRepeats     whole `default:"3" placeholder:"N" group:"Guards:" help:"Cut a URL in which a segment occurs more than N times, or 0 for never (default: ${default})."`
	MaxEmptyPages  whole `default:"36" placeholder:"N" group:"Guards:" help:"Cut a calendar or the like after N pages with nothing new, or 0 for never (default: ${default})."`
	NoBlockCheck   bool  `remember:"never" group:"Guards:" help:"Store every reply, even if the site seems to block us."`

	Access       sessionFlags `embed:"" group:"Access:"`
	AllowPrivate bool         `remember:"never" group:"Access:" help:"Let pages lead to loopback, private and link-local addresses."`

	Site        siteFlags `embed:"" group:"Storing:"`
	MaxBodySize byteSize  `default:"4GB" placeholder:"SIZE" group:"Storing:" help:"Cut a response at this size, and mark it as truncated (default: ${default})."`
	NoDedup     bool      `group:"Storing:" help:"On a refresh, download and store every page whole, even if it is unchanged."`

	Fetch fetchFlags `embed:"" group:"Fetching:"`
}

func (*crawlCmd) Help() string {
	return `Example:

	sitewarc crawl --seed https://forum.example/ --output ./out

Run the same command again to resume, or later with --refresh to record what has changed.`
}

func (c *crawlCmd) Run(ctx context.Context, a *app) error {
	groups, err := c.Scope.groups(a)
	if err != nil {
		return err
	}
	credentials, err := c.Access.credentials(a, seedsOf(groups))
	if err := cmp.Or(c.Fetch.check(), err); err != nil {
		return err
	}
	if err := makeOutput(c.Output); err != nil {
		return err
	}
	r := newRunner(a, &c.Fetch)
	r.client.Transport.TLS = c.Access.tlsConfig()
	for _, group := range groups {
		if ctx.Err() != nil {
			break
		}
		r.intoSite(ctx, c.Output, group.id, c.Site.options(a), func(site *site.Site) (site.Run, error) {
			var sources []siteSource
			for _, filter := range group.filters {
				session := credentials.session(filter.Seed)
				if session.LoggedIn() {
					a.notice("crawling " + filter.Seed.Authority() + " with credentials. They are kept out of the archive, " +
						"but pages are stored as sent and may hold private text: look before you publish")
				}
				source := crawl.New(r.client, site, c.options(filter, session))
				defer source.Close()
				sources = append(sources, source)
			}
			return runLoop(ctx, r, site, sources...)
		})
	}
	return r.end(ctx, c.Output)
}

func (c *crawlCmd) options(filter scope.Filter, session *live.Session) crawl.Options {
	opts := crawl.Options{
		Filter: filter, Collections: c.Scope.Collections, Depth: (*int)(c.Depth), MaxPages: int(c.MaxPages),
		IgnoreRobots: c.IgnoreRobots, NoSkipList: c.NoSkipList, KeepSessionIDs: c.KeepSessionIDs, NoBlockCheck: c.NoBlockCheck,
		MaxRepeats: int(c.MaxRepeats), MaxEmpty: int(c.MaxEmptyPages), NoDedup: c.NoDedup,
		Session: session, Rate: c.Fetch.Rate, AllowPrivate: c.AllowPrivate, MaxBodySize: int64(c.MaxBodySize),
	}
	if c.Refresh || c.RefreshAll || c.OlderThan != nil {
		opts.Refresh = &crawl.Refresh{OlderThan: time.Duration(*cmp.Or(c.OlderThan, new(age))), All: c.RefreshAll}
	}
	return opts
}

func seedsOf(groups []*seedGroup) (seeds []scope.Seed) {
	for _, group := range groups {
		for _, filter := range group.filters {
			seeds = append(seeds, filter.Seed)
		}
	}
	return seeds
}
