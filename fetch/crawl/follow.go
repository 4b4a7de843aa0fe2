package crawl

import (
	"net/http"
	"slices"
	"strings"

	"sitewarc/archive/page"
	"sitewarc/archive/weburl"
	"sitewarc/fetch/wiki/resourceloader"
	"sitewarc/resume"
)

// As in a browser, redirects and nesting have an end.
const (
	maxRedirects = 20
	maxNest      = 8
)

// follower turns one reply into the items that come after it.
type follower struct {
	*Crawl
	result
	task
	reply reply
	self  string
}

// follow returns a result with what a reply leads to, and what was cut.
func (c *Crawl) follow(t task, reply reply) result {
	f := &follower{Crawl: c, task: t, reply: reply, self: t.url.String()}
	if reply.unread != nil {
		f.Notices = append(f.Notices, f.self+" is stored, but some of its links could not be read: "+reply.unread.Error())
	}
	if t.Seed && reply.status >= http.StatusBadRequest {
		c.tell(&f.result, "seed", "the seed %s answers HTTP %d", f.self, reply.status)
	}
	if t.Role == asPage && t.url.Origin() != c.seed.Origin() {
		f.Next = append(f.Next, c.item(robotsURL(t.url), trail{Role: asRobots}, ""))
	}
	if reply.location != "" {
		f.redirect()
	}
	for _, location := range reply.sitemaps {
		if url, err := weburl.Resolve(f.self, location); err == nil {
			u, _ := weburl.Split(url)
			f.add(u, trail{Role: asSitemap, Nest: t.Nest + 1})
		}
	}
	// A file or a sitemap that turns out to be HTML is an error page, or a parked domain.
	if !reply.isHTML || t.Role == asPage || t.Role == asFrame {
		f.links()
	}
	return f.result
}

func (f *follower) links() {
	leads := f.reply.status < http.StatusMultipleChoices && (f.Role != asFrame || f.isUnder(f.url))
	if leads && f.reply.fragments > 0 {
		f.count(&f.result, cutFragments, f.reply.fragments)
	}
	steps := newStepper(f.task, f.reply.look)
	for _, link := range f.reply.links {
		u, _ := weburl.Split(link.URL)
		u = f.onKnownOrigin(u)
		switch {
		case link.Kind == page.Requisite && resourceloader.IsStartupScript(u):
			f.add(u, trail{Role: asFile, Nest: f.Nest + 1, Modules: f.reply.modules})
		case link.Kind == page.Requisite:
			f.add(u, trail{Role: asFile, Nest: f.Nest + 1})
		case link.Kind == page.Frame, link.Kind == page.Refresh && f.Role == asFrame:
			f.add(u, trail{Role: asFrame, Depth: f.Depth, Nest: f.Nest + 1})
		case leads:
			next := trail{Role: asPage, Depth: f.Depth}
			if link.Kind == page.Navigation {
				next.Depth++
			}
			next.Empty, next.From = steps.to(f.bare(u))
			switch v := f.add(u, next); {
			case v == unwanted && f.reply.isHTML && isAttachment(u):
				f.add(u, trail{Role: asFile})
			case v == unwanted && f.Seed:
				f.suggestFolder(u)
			}
		}
	}
}

// suggestFolder speaks up if the seed is a file, such as index.php, and so leaves out
// the pages beside it.
func (f *follower) suggestFolder(link weburl.URL) {
	folder := f.opts.Filter
	folder.Seed.Path, folder.Seed.Query = f.seed.Path[:strings.LastIndexByte(f.seed.Path, '/')+1], ""
	if extension(f.seed.URL) != "" && folder.Under(link) && !f.isUnder(link) {
		f.tell(&f.result, "folder", "not following %s: only URLs that start as the seed does are crawled; for the whole folder, use --seed %s", link, folder.Seed)
	}
}

// onKnownOrigin spells a link to the seed's host as the page that holds it is
// spelled, with or without TLS and "www.". Replay makes no difference, and the
// other spelling may not work, or show the whole site a second time.
func (f *follower) onKnownOrigin(u weburl.URL) weburl.URL {
	if u.Port == f.url.Port && f.seed.Owns(u) && f.seed.Owns(f.url) {
		u.Scheme, u.Host = f.url.Scheme, f.url.Host
	}
	return u
}

// bare returns the URL to ask for in place of a link. A third party may need its
// session id, as it gets no cookies.
func (c *Crawl) bare(link weburl.URL) weburl.URL {
	if c.opts.KeepSessionIDs || !c.seed.Owns(link) && !c.isUnder(link) {
		return link
	}
	return withoutSession(link)
}

// add queues a link if it is wanted, and counts it if it is cut.
func (f *follower) add(link weburl.URL, t trail) verdict {
	u := link
	if t.Round == 0 {
		u = f.bare(link)
	}
	v := f.judge(u, t)
	if v == wanted && t.Role == asPage && !t.Seed && !f.robots.known(u).allow(u) {
		v = cutRobots
	}
	if v != wanted {
		f.cut(&f.result, v, u)
		return v
	}
	f.Next = append(f.Next, f.item(u, t, f.self))
	if u != link {
		f.cut(&f.result, cutSessionIDs, u)
		f.tell(&f.result, "session", "asking for %s without what looks like a session id; --keep-session-ids keeps it", u)
		if alias, needed := f.aliasItem(link, u, f.self); needed {
			f.Next = append(f.Next, alias)
		}
	}
	return wanted
}

func (f *follower) redirect() {
	to, _ := weburl.Split(f.reply.location)
	if f.opts.Session.Reveals(f.reply.location) {
		to = withoutSession(to) // the cookie that came with it does as well
	}
	next := f.trail
	next.Via, next.Cookie, next.Round = append(slices.Clone(f.Via), f.self), f.Cookie || f.reply.setCookie, 0
	for _, url := range next.Via {
		if passed, _ := weburl.Split(url); f.identity(f.bare(passed)) == f.identity(f.bare(to)) {
			next.Round++
		}
	}
	// Coming back is no loop yet if it adds TLS, "www." or a session id, or brings a cookie.
	same := slices.Contains(next.Via, to.String())
	v := cutRedirectLoops
	if len(next.Via) > maxRedirects || next.Round > 2 || same && (!next.Cookie || next.Round > 1) {
		f.cut(&f.result, v, to)
	} else if v = f.add(to, next); v == unwanted && f.Role == asPage && (isAttachment(f.url) || isAttachment(to)) {
		next.Role, next.Seed = asFile, false
		v = f.add(to, next)
	}
	if f.Seed && v != wanted {
		f.State, f.Reason = resume.Failed, "the seed redirects out of its scope: to "+to.String()+"; name that as the seed"
		if v != unwanted {
			f.Reason = "the seed redirects to a link that is cut: " + to.String() + " (" + string(v) + ")"
		}
	}
}
