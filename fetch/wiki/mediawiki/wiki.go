// Package mediawiki talks to MediaWiki sites, old and new, within their limits.
//
// [Client.Open] finds a wiki's API and returns a [Wiki], which lists its pages,
// looks them up and gets their HTML. [Client.Sites] lists the wikis of a farm.
// Errors are of the kinds that package polite defines.
package mediawiki

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"net/url"
	"slices"
	"strings"

	"sitewarc/archive/layout"
	"sitewarc/archive/site"
	"sitewarc/archive/weburl"
	"sitewarc/fetch/live"
	"sitewarc/fetch/polite"
	"sitewarc/fetch/scope"
)

// Options say how a wiki is asked for its pages. The zero value suits most.
type Options struct {
	// Endpoint, if set, is the only source of Parsoid's HTML.
	Endpoint *Endpoint
	NoCache  bool // ask caches for a fresh reply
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
	ID string

	api
	beforeTitle, afterTitle string         // in an article's URL
	namespaces              map[int]string // the name of each, with its colon
	prefixes                map[string]int // those names and their aliases, with no colon
	choice                  endpointChoice
}

// Open returns the wiki whose api.php is at the seed, or which the seed is a page of.
func (c *Client) Open(ctx context.Context, seed scope.Seed, opts Options) (*Wiki, error) {
	if isAPI(seed) {
		return c.OpenAPI(ctx, seed, opts)
	}
	candidates, err := session{c, opts, []scope.Seed{seed}}.findAPI(ctx, seed)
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
	named := []scope.Seed{seed}
	if opts.Endpoint != nil {
		named = append(named, opts.Endpoint.server)
	}
	w := &Wiki{api: api{session{c, opts, named}, apiURL}}
	if err := w.retry(ctx, func() error { return w.readSiteInfo(ctx) }); err != nil {
		return nil, fmt.Errorf("%s: %w", apiURL, err)
	}
	w.choice.lock = make(chan struct{}, 1)
	w.choice.endpoints, w.choice.made = w.knownEndpoints()
	return w, nil
}

type namespaceName struct {
	ID   int
	Name text `json:"*"`
}

func (w *Wiki) readSiteInfo(ctx context.Context) error {
	var result struct {
		Query struct {
			General          struct{ Server, ScriptPath, ArticlePath, WikiID string }
			Namespaces       map[int]namespaceName
			NamespaceAliases []namespaceName
		}
	}
	params := url.Values{"action": {"query"}, "meta": {"siteinfo"}, "siprop": {"general|namespaces|namespacealiases"}}
	e, err := w.call(ctx, params, &result)
	if errors.Is(err, errNoAPI) || err == nil && len(result.Query.Namespaces) == 0 {
		return refuse(http.StatusOK, "%v", cmp.Or(err, errNoAPI)) // here it is a wrong URL, not bad luck
	}
	if err != nil {
		return err
	}
	general := result.Query.General
	w.url, w.namespaces, w.prefixes = withoutQuery(e.url), map[int]string{}, map[string]int{}
	_, server, _ := strings.Cut(general.Server, "//")
	w.ID = cmp.Or(general.WikiID, "wiki") + " at " + strings.TrimPrefix(server, "www.") + general.ScriptPath
	for id, namespace := range result.Query.Namespaces {
		switch {
		case id == 0:
			w.namespaces[id] = ""
		case id > 0: // the others hold no pages
			name := underscored(string(namespace.Name))
			w.namespaces[id], w.prefixes[name] = name+":", id
		}
	}
	// Listings use some aliases, such as the German "Benutzerin:".
	for _, alias := range result.Query.NamespaceAliases {
		w.prefixes[underscored(string(alias.Name))] = alias.ID
	}
	articles, err := weburl.Resolve(w.url, general.Server+general.ArticlePath)
	if err != nil || !strings.Contains(articles, "$1") {
		articles = w.sibling("index.php?title=$1")
	}
	w.beforeTitle, w.afterTitle, _ = strings.Cut(articles, "$1")
	return nil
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

// SiteID names the site directory of the wiki with the given API. Wikis that share
// a host differ in their script paths, of which the usual "/w" is left out.
func SiteID(api weburl.URL) string {
	api.Path = strings.TrimSuffix(strings.TrimSuffix(api.Path, "/api.php"), "/w")
	return layout.SiteID(api)
}

// Domain returns a URL's host as a name that any file system takes.
func Domain(u weburl.URL) string { return strings.ReplaceAll(strings.Trim(u.Host, "[]"), ":", "-") }

// ArticleURL returns where readers find a page.
func (w *Wiki) ArticleURL(title string) string {
	return w.beforeTitle + escapeInLink(title) + w.afterTitle
}

// TitleAt is the inverse of [Wiki.ArticleURL].
func (w *Wiki) TitleAt(articleURL string) (title string, ok bool) {
	if title, ok = strings.CutPrefix(articleURL, w.beforeTitle); ok {
		title, ok = strings.CutSuffix(title, w.afterTitle)
	}
	return weburl.Unescape(title), ok
}

// Namespaces returns the numbers of the namespaces that can hold pages, in order.
func (w *Wiki) Namespaces() []int { return slices.Sorted(maps.Keys(w.namespaces)) }

// NamespaceOf returns the namespace that a title is in.
func (w *Wiki) NamespaceOf(title string) int {
	if prefix, _, ok := strings.Cut(title, ":"); ok {
		return w.prefixes[prefix]
	}
	return 0
}

// Live returns what captures the wiki's images and styles for a site, under the rules
// that its pages are fetched by. Its requests come from [Wiki.MediaRequest].
func (w *Wiki) Live(site *site.Site, source string) *live.Fetcher {
	return &live.Fetcher{
		Client: w.http, Site: site, Source: source,
		Session: live.NewSession(w.named[0], nil, nil), AllowPrivate: w.opts.AllowPrivate,
	}
}

// MediaRequest returns a request for an image or a style sheet, on any host.
func (w *Wiki) MediaRequest(url string) (polite.Request, error) {
	limits, err := w.service(mediaService, url)
	return polite.Request{URL: url, Service: limits}, err
}

func (w *Wiki) notice(format string, args ...any) {
	if w.opts.Notice != nil {
		w.opts.Notice(fmt.Sprintf(format, args...))
	}
}
