package cmd

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"sitewarc/archive/site"
	"sitewarc/fetch/crawl"
	"sitewarc/fetch/live"
	"sitewarc/fetch/scope"
)

type crawlCmd struct {
	Output   string   `placeholder:"PATH" help:"Folder for the site directories (default: this one)."`
	MaxPages positive `placeholder:"N" help:"Stop at N pages for each seed, across runs."`
	Refresh  bool     `remember:"skip" help:"Ask for all content again, and store what has changed."`
	Allow    patterns `placeholder:"RE" help:"Fetch the URLs in logs/cut.jsonl that match. Repeatable."`

	Scope scopeFlags `embed:"" group:"What and where:"`
	Depth *whole     `placeholder:"N" group:"What and where:" help:"Only pages within N links of the seed; 0 is the seed alone."`

	OlderThan  *age `remember:"skip" placeholder:"AGE" group:"Refreshing:" help:"Refresh only what is older than this, such as 30d or 12h."`
	RefreshAll bool `remember:"skip" group:"Refreshing:" help:"Refresh stored media and style too."`

	Access       sessionFlags `embed:"" group:"Access:"`
	AllowPrivate bool         `remember:"never" group:"Access:" help:"Let pages lead to loopback, private and link-local addresses."`

	Browser crawl.BrowserUse    `enum:"auto,always,never" default:"auto" placeholder:"WHEN" group:"Scripts:" help:"Open pages in Chromium: auto (those that are empty without scripts), always or never."`
	Program browserProgramFlags `embed:"" group:"Scripts:"`

	Rules          string `remember:"path" placeholder:"FILE" group:"What is left out:" help:"Also leave out the links that these rules match."`
	IgnoreRobots   bool   `remember:"never" group:"What is left out:" help:"Disregard robots.txt and its Crawl-delay."`
	NoSkipList     bool   `remember:"never" group:"What is left out:" help:"Follow reply forms, print views, sort orders and their like."`
	KeepSessionIDs bool   `name:"keep-session-ids" group:"What is left out:" help:"Take a parameter such as sid= for part of a page's URL."`
	MaxRepeats     whole  `default:"3" placeholder:"N" group:"What is left out:" help:"Cut a URL in which a segment occurs more than N times; 0 for never (default: ${default})."`
	MaxEmptyPages  whole  `default:"36" placeholder:"N" group:"What is left out:" help:"Park a calendar after N pages with nothing new; 0 for never (default: ${default})."`

	Site         siteFlags `embed:"" group:"Storing:"`
	MaxBodySize  byteSize  `default:"4GB" placeholder:"SIZE" group:"Storing:" help:"Cut a response at this size, and mark it as truncated (default: ${default})."`
	NoDedup      bool      `group:"Storing:" help:"On a refresh, download and store every page whole, even if it is unchanged."`
	NoBlockCheck bool      `remember:"never" group:"Storing:" help:"Store every reply, even if the site seems to block us."`

	Fetch fetchFlags `embed:"" group:"Fetching:"`
}

func (*crawlCmd) commonFlags() []string {
	return []string{
		"output", "refresh", "max-pages", "depth", "subdomains", "include", "exclude", "allow",
		"cookies", "browser", "rate", "contact", "retry-failed",
	}
}

func (*crawlCmd) Help() string {
	return `Example:

	sitewarc crawl https://forum.example/ --output ./out

Run the same command again to resume, or later with --refresh to record what has changed.`
}

func (c *crawlCmd) Run(ctx context.Context, a *app) error {
	groups, err := c.Scope.groups(a)
	if err != nil {
		return err
	}
	credentials, err := c.Access.credentials(a, seedsOf(groups))
	rules, rulesErr := c.readRules(a)
	if err := cmp.Or(c.Fetch.check(), err, rulesErr); err != nil {
		return err
	}
	r := newRunner(a, &c.Fetch)
	r.client.Transport.TLS = c.Access.tlsConfig()
	return r.intoSites(ctx, c.Output, groups, c.Site.options(a), func(into *site.Site, group *seedGroup) (site.Run, error) {
		var crawls []*crawl.Crawl
		for _, filter := range group.filters {
			opts := c.options(filter, credentials.session(filter.Seed), rules)
			opts.URLs = group.urlsUnder(filter)
			if opts.Session.LoggedIn() {
				a.notice("crawling " + filter.Seed.Authority() + " with credentials. They are kept out of the archive, " +
					"but pages are stored as sent and may hold private text: look before you publish")
				if err := into.AddLogins(filter.Seed.Authority()); err != nil {
					return site.Run{Error: err.Error()}, err
				}
			}
			crawls = append(crawls, crawl.New(r.client, into, opts))
		}
		return runCrawls(ctx, r, into, crawls)
	})
}

// runCrawls runs crawls into their site, closes them and sums them up.
func runCrawls(ctx context.Context, r *runner, into *site.Site, crawls []*crawl.Crawl) (site.Run, error) {
	var sources []siteSource
	for _, source := range crawls {
		defer source.Close()
		sources = append(sources, source)
	}
	run, err := runLoop(ctx, r, into, sources...)
	if _, blocked := errors.AsType[*crawl.BlockedError](err); blocked {
		err = fmt.Errorf("%w. The pages stay queued: try later, or with a lower --rate or fresh --cookies "+
			"(--no-block-check takes such replies for pages)", err)
	}
	if sumErr := crawl.Summarize(&run, crawls...); sumErr != nil {
		run.Complete = false
		return run, errors.Join(err, sumErr)
	}
	return run, err
}

func (c *crawlCmd) readRules(a *app) (crawl.Rules, error) {
	if c.Rules == "" {
		return nil, nil
	}
	file, err := a.openInput(c.Rules)
	if err != nil {
		return nil, fmt.Errorf("--rules: %w", err)
	}
	defer file.Close()
	rules, err := crawl.ReadRules(file)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", c.Rules, err)
	}
	return rules, nil
}

func (c *crawlCmd) options(filter scope.Filter, session *live.Session, rules crawl.Rules) crawl.Options {
	opts := crawl.Options{
		Filter: filter, Collections: c.Scope.Collections, Depth: (*int)(c.Depth), MaxPages: int(c.MaxPages),
		IgnoreRobots: c.IgnoreRobots, NoSkipList: c.NoSkipList, KeepSessionIDs: c.KeepSessionIDs, NoBlockCheck: c.NoBlockCheck,
		MaxRepeats: int(c.MaxRepeats), MaxEmpty: int(c.MaxEmptyPages), NoDedup: c.NoDedup,
		Rules: rules, Allow: c.Allow, RetryDoubtful: c.Fetch.RetryFailed,
		Browser: c.Browser, BrowserPath: c.Program.BrowserPath, BrowserArgs: c.Program.BrowserArg, Workers: int(c.Fetch.Workers),
		ExplainNoBrowser: browserAdvice,
		Session:          session, Rate: c.Fetch.Rate, AllowPrivate: c.AllowPrivate, MaxBodySize: int64(c.MaxBodySize),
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
