// Package mediawiki talks to MediaWiki sites, old and new, within their limits.
//
// [Client.Open] finds a wiki's API and returns a [Wiki], which lists and gets its
// pages, revisions and uploads. [Client.Sites] lists the wikis of a farm.
// Errors are of the kinds that package polite defines.
package mediawiki

import (
	"context"
	"fmt"
	"net/http"
	"strings"

	"sitewarc/archive/layout"
	"sitewarc/archive/weburl"
	"sitewarc/fetch/live"
	"sitewarc/fetch/polite"
	"sitewarc/fetch/scope"
)

// Options say how a wiki is asked for its pages. The zero value suits most.
type Options struct {
	// Endpoint, if set, is the only source of Parsoid's HTML.
	Endpoint *Endpoint
	// Session, if set, returns the credentials for the seed of the wiki.
	Session func(scope.Seed) *live.Session
	NoCache bool // ask caches for a fresh reply
	// AllowPrivate lets the wiki lead requests to other hosts that have private addresses.
	AllowPrivate bool
	// Notice, if set, is told what the user should know.
	Notice func(string)

	listedByFarm bool // the seed is not the operator's, and so must be public too
}

// Wiki is one MediaWiki site. It is safe for concurrent use.
type Wiki struct {
	// ID is the name and the address that it gives itself, such as "enwiki at
	// en.wikipedia.org/w". The name alone is too often the installer's "my_wiki".
	ID   string
	Info SiteInfo
	ArticlePath

	api
	scriptPath string         // the folder of index.php, with no final slash
	namespaces map[int]string // the name of each, with its colon
	prefixes   map[string]int // those names and their aliases, with no colon
	choice     endpointChoice
	views      views
}

// Open returns the wiki whose api.php is at the seed, or which the seed is a page of.
func (c *Client) Open(ctx context.Context, seed scope.Seed, opts Options) (*Wiki, error) {
	if isAPI(seed) {
		return c.OpenAPI(ctx, seed, opts)
	}
	candidates, err := c.requester(seed, opts).findAPI(ctx, seed)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", seed.String(), err)
	}
	for _, candidate := range candidates {
		w, err := c.open(ctx, candidate, seed, opts)
		if !isRefusal(err) {
			return w, err
		}
	}
	return nil, polite.Failf("%s does not look like a MediaWiki site: no API answers at %s; name its api.php instead",
		seed.String(), strings.Join(candidates, " or "))
}

func isAPI(seed scope.Seed) bool { return strings.HasSuffix(seed.Path, "/api.php") }

// WrongURLError says that no API answers at the URL which was given for it.
type WrongURLError struct{ Err error }

func (e *WrongURLError) Error() string { return e.Err.Error() }
func (e *WrongURLError) Unwrap() error { return e.Err }

// OpenAPI returns the wiki whose API is at the seed, whatever its file name.
func (c *Client) OpenAPI(ctx context.Context, seed scope.Seed, opts Options) (*Wiki, error) {
	w, err := c.open(ctx, withoutQuery(seed.String()), seed, opts)
	if isRefusal(err, http.StatusOK, http.StatusNotFound) {
		err = &WrongURLError{err}
	}
	return w, err
}

func (c *Client) open(ctx context.Context, apiURL string, seed scope.Seed, opts Options) (*Wiki, error) {
	w := &Wiki{api: newAPI(c.requester(seed, opts), apiURL)}
	if err := w.retry(ctx, func() error { return w.readSiteInfo(ctx) }); err != nil {
		return nil, fmt.Errorf("%s: %w", apiURL, err)
	}
	w.choice.lock = make(chan struct{}, 1)
	w.choice.endpoints, w.choice.made = w.knownEndpoints()
	return w, nil
}

func withoutQuery(url string) string {
	url, _, _ = strings.Cut(url, "?")
	return url
}

// sibling returns the URL of something in the folder of api.php.
func (w *Wiki) sibling(path string) string { return w.url[:strings.LastIndexByte(w.url, '/')+1] + path }

// API returns the URL of api.php.
func (w *Wiki) API() weburl.URL {
	u, _ := weburl.Split(w.url)
	return u
}

// LoggedIn reports whether the operator gave credentials for the wiki.
func (w *Wiki) LoggedIn() bool { return w.named[0].session.LoggedIn() }

// SiteID names the site directory of the wiki with the given API. Wikis that share
// a host differ in their script paths, of which the usual "/w" is left out.
func SiteID(api weburl.URL) string {
	api.Path = strings.TrimSuffix(strings.TrimSuffix(api.Path, "/api.php"), "/w")
	return layout.SiteID(api)
}

// Domain returns a URL's host as a name that any file system takes.
func Domain(u weburl.URL) string { return strings.ReplaceAll(strings.Trim(u.Host, "[]"), ":", "-") }

// ArticlePath is what stands around the title in the URL of a wiki's page.
type ArticlePath struct {
	BeforeTitle string `json:"before_title"`
	AfterTitle  string `json:"after_title"`
}

// ArticleURL returns where readers find a page.
func (p ArticlePath) ArticleURL(title string) string {
	return p.BeforeTitle + escapeInLink(title) + p.AfterTitle
}

// TitleAt is the inverse of [ArticlePath.ArticleURL].
func (p ArticlePath) TitleAt(articleURL string) (title string, ok bool) {
	if title, ok = strings.CutPrefix(articleURL, p.BeforeTitle); ok {
		title, ok = strings.CutSuffix(title, p.AfterTitle)
	}
	return weburl.Unescape(title), ok
}

func (w *Wiki) notice(format string, args ...any) {
	if w.opts.Notice != nil {
		w.opts.Notice(fmt.Sprintf(format, args...))
	}
}
