package cmd

import (
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"time"

	"golang.org/x/net/http/httpguts"

	"sitewarc/archive/record"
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

	Refresh    bool `group:"Refreshing:" help:"Ask for all content again, and store what has changed."`
	OlderThan  *age `placeholder:"AGE" group:"Refreshing:" help:"Refresh only what is older than this, such as 30d or 12h."`
	RefreshAll bool `group:"Refreshing:" help:"Refresh stored media and style too."`

	IgnoreRobots   bool  `group:"Guards:" help:"Disregard robots.txt and its Crawl-delay."`
	NoSkipList     bool  `group:"Guards:" help:"Follow links that act or repeat: log out, reply, quote, print view, sort order."`
	KeepSessionIDs bool  `name:"keep-session-ids" group:"Guards:" help:"Take a parameter such as sid= for part of a page's URL."`
	MaxRepeats     whole `default:"3" placeholder:"N" group:"Guards:" help:"Cut a URL in which a segment occurs more than N times, or 0 for never (default: ${default})."`
	MaxEmptyPages  whole `default:"36" placeholder:"N" group:"Guards:" help:"Cut a calendar or the like after N pages with nothing new, or 0 for never (default: ${default})."`
	NoBlockCheck   bool  `group:"Guards:" help:"Store every reply, even if the site seems to block us."`

	Header       []string `sep:"none" placeholder:"'NAME: VALUE'" group:"Access:" help:"Send this header to the seed's host only. Repeatable."`
	Cookies      string   `placeholder:"FILE" group:"Access:" help:"Send the seed's host its cookies from a Netscape cookies.txt."`
	AllowPrivate bool     `group:"Access:" help:"Let pages lead to loopback, private and link-local addresses."`
	Insecure     bool     `group:"Access:" help:"Accept any TLS certificate."`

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
	header, headerErr := parseHeader(c.Header)
	cookies, cookiesErr := c.cookies(a, groups)
	if err := cmp.Or(c.Fetch.check(), headerErr, cookiesErr, checkSchemes(groups, header, cookies)); err != nil {
		return err
	}
	if err := makeOutput(c.Output); err != nil {
		return err
	}
	r := newRunner(a, &c.Fetch)
	r.client.Transport.TLS = &tls.Config{InsecureSkipVerify: c.Insecure}
	for _, group := range groups {
		if ctx.Err() != nil {
			break
		}
		r.intoSite(ctx, c.Output, group.id, c.Site.options(a), func(site *site.Site) (site.Run, error) {
			var sources []siteSource
			for _, filter := range group.filters {
				session := live.NewSession(filter.Seed, header, cookies)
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

// checkSchemes sends no credential in the clear on a guess.
func checkSchemes(groups []*seedGroup, header record.Fields, cookies []*http.Cookie) error {
	for _, group := range groups {
		for _, filter := range group.filters {
			if seed := filter.Seed; seed.Bare && live.NewSession(seed, header, cookies).LoggedIn() {
				return fmt.Errorf("with credentials, the seed %s needs its scheme: https://, or http:// to send them unencrypted", seed.Authority())
			}
		}
	}
	return nil
}

// parseHeader never quotes its input, which may be a credential.
func parseHeader(lines []string) (header record.Fields, err error) {
	for _, line := range lines {
		name, value, _ := strings.Cut(line, ":")
		name, value = strings.TrimSpace(name), strings.TrimSpace(value)
		if value == "" || !httpguts.ValidHeaderFieldName(name) || !httpguts.ValidHeaderFieldValue(value) {
			return nil, errors.New("--header: write it on one line, as 'Name: value'")
		}
		header.Add(name, value)
	}
	return header, nil
}

// cookies refuses a file that would leave the crawl logged out without a word.
func (c *crawlCmd) cookies(a *app, groups []*seedGroup) ([]*http.Cookie, error) {
	if c.Cookies == "" {
		return nil, nil
	}
	file, err := a.openInput(c.Cookies)
	if err != nil {
		return nil, fmt.Errorf("--cookies: %w", err)
	}
	defer file.Close()
	cookies, err := live.ReadCookies(file)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", c.Cookies, err)
	}
	for _, group := range groups {
		if slices.ContainsFunc(cookies, group.filters[0].Seed.Takes) {
			return cookies, nil
		}
	}
	return nil, fmt.Errorf("%s has no unexpired cookie for %s; log in there, and export the cookies again", c.Cookies, groups[0].filters[0].Seed.Host)
}
