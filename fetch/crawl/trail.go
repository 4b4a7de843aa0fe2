package crawl

import (
	"encoding/json"
	"fmt"
	"strings"

	"sitewarc/archive/weburl"
	"sitewarc/fetch"
	"sitewarc/fetch/wiki/resourceloader"
	"sitewarc/resume"
)

// role is what a URL is wanted as, which decides which of its links are followed.
// A URL that is wanted in two roles is two items, and one request.
type role string

const (
	asPage     role = "page"
	asFrame    role = "frame" // a page that another shows, from any host
	asFile     role = "file"  // a requisite or an attachment, from any host
	asRobots   role = "robots"
	asSitemap  role = "sitemap"
	asRendered role = "rendered" // a stored page, to be opened in the browser
	asAlias    role = "alias"    // another spelling, under which replay must find a capture
)

func (r role) isPage() bool { return r == asPage || r == asFrame || r == asRendered }

// linkStyle says how a page offers a link.
type linkStyle string

const (
	plainLink     linkStyle = ""
	confirmedLink linkStyle = "confirmed" // a click asks "Are you sure?", or is sent as a POST or a DELETE
	scriptedLink  linkStyle = "scripted"  // it stands in a click's handler
)

// trail is how the crawl came to an item. It is kept as the item's data.
type trail struct {
	Role    role `json:"role"`
	Seed    bool `json:"seed,omitempty"`    // it is the seed, or where that redirects
	Listed  bool `json:"listed,omitempty"`  // it is one of [Options.URLs], or where that redirects
	Guessed bool `json:"guessed,omitempty"` // nothing links to it, so it may well not exist
	Depth   int  `json:"-"`                 // kept with the item, whose queue compares it
	Nest    int  `json:"nest,omitempty"`    // frames, imports or sitemap indexes above it

	Link     linkStyle `json:"link,omitempty"`
	Software []string  `json:"software,omitempty"` // recognised in the page that links to it
	Series   series    `json:"series,omitzero"`

	Via    []string `json:"via,omitempty"`    // the redirects that led to it
	Cookie bool     `json:"cookie,omitempty"` // one of them set a cookie
	Round  int      `json:"round,omitempty"`  // how often they have come back to it

	Route   string                  `json:"route,omitempty"`   // the fragment to open a rendered page at, with its "#"
	Of      string                  `json:"of,omitempty"`      // the URL that an alias stands for
	Modules *resourceloader.Modules `json:"modules,omitempty"` // what a page asks of this script
}

func (t trail) isNamedByUser() bool { return (t.Seed || t.Listed) && t.Via == nil }

// task is an item, decoded.
type task struct {
	trail
	item      resume.Item
	job       *fetch.Job // nil if the URL is only asked for as a check
	url       weburl.URL
	anonymous bool // as its verdict says
}

func taskOf(item resume.Item) (task, error) {
	t := task{item: item}
	address, _, _ := strings.Cut(item.URL, "#")
	t.url = split(address)
	if err := json.Unmarshal([]byte(item.Data), &t.trail); err != nil {
		return t, fmt.Errorf("the queue's entry for %s is damaged: %w; --no-resume makes it anew", item.URL, err)
	}
	t.Depth = item.Depth
	return t, nil
}

func (c *Crawl) item(u weburl.URL, t trail, referrer string) resume.Item {
	item := c.itemWithoutTrail(u, t, referrer)
	data, _ := json.Marshal(t) // it has only plain fields
	item.Data = string(data)
	return item
}

func (c *Crawl) itemWithoutTrail(u weburl.URL, t trail, referrer string) resume.Item {
	item := resume.Item{
		Key: string(t.Role) + " " + c.identity(u) + t.Route, URL: u.String() + t.Route, Referrer: referrer,
		Incidental: t.Role != asPage && t.Route == "" || t.Round > 0 || t.Seed && t.Via != nil || !t.Seed && isAttachment(u),
	}
	if t.Role == asRobots {
		item.Key = string(t.Role) + " " + item.URL // each origin has its own
	}
	if t.Modules != nil {
		item.Key += fmt.Sprint(" ", *t.Modules)
	}
	if t.Round > 0 {
		item.Key = fmt.Sprint("round ", t.Round, " ", item.Key)
	}
	if c.plan.Depths && t.Role.isPage() {
		item.Depth = t.Depth
	}
	if !c.seed.Owns(u) && t.Role != asAlias || c.isUntriedTwin(u, t) {
		item.Host = u.Authority()
	}
	return item
}

// identity is the same for URLs that count as one. Only the seed's host is known
// to be the same with and without TLS and "www.".
func (c *Crawl) identity(u weburl.URL) string {
	if !c.opts.KeepSessionIDs {
		u = withBlankSession(u)
	}
	if !c.seed.Owns(u) {
		return u.String()
	}
	return strings.TrimPrefix(u.Authority(), "www.") + u.Path + u.Query
}
