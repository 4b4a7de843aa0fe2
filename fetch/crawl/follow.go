package crawl

import (
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"

	"sitewarc/archive/page"
	"sitewarc/archive/weburl"
	"sitewarc/fetch/wiki/resourceloader"
	"sitewarc/resume"
)

const maxRedirects = 20

// follower turns one reply into the items that come after it.
type follower struct {
	*Crawl
	result
	task
	reply reply
	self  string
}

func (c *Crawl) newFollower(t task, reply reply) *follower {
	return &follower{Crawl: c, task: t, reply: reply, self: t.url.String()}
}

// follow returns a result with what a reply leads to, and what is left out.
func (c *Crawl) follow(t task, reply reply) (result, error) {
	f := c.newFollower(t, reply)
	if reply.unread != nil {
		f.noteUnread()
	}
	if reply.cutAt > 0 {
		f.listSelf(cut(CutTruncated, fmt.Sprintf("only its first %d bytes are stored", reply.cutAt)))
	}
	if t.Seed && isGone(reply.status) {
		f.State, f.Reason = resume.Failed, fmt.Sprintf("the seed answers HTTP %d: it is mistyped, or the site is gone", reply.status)
	} else if t.Seed && reply.status >= http.StatusBadRequest {
		c.noticeOnce(&f.result, "seed", "the seed %s answers HTTP %d", f.self, reply.status)
	}
	if t.Role == asPage && t.url.Origin() != c.seed.Origin() && !t.Listed && c.isUnder(t.url) {
		f.Next = append(f.Next, c.item(robotsURL(t.url), trail{Role: asRobots}, ""))
	}
	if reply.location != "" {
		f.redirect()
		return f.result, nil
	}
	if err := f.sitemaps(); err != nil {
		return f.result, err
	}
	// A file or a sitemap that turns out to be HTML is an error page, or a parked domain.
	if reply.isHTML && !t.Role.isPage() {
		return f.result, nil
	}
	err := f.links()
	return f.result, err
}

// noteUnread lists a page that is past a limit. Any other fault is the page's own, and hides nothing from us.
func (f *follower) noteUnread() {
	f.Notices = append(f.Notices, f.self+" is stored, but some of its links could not be read: "+f.reply.unread.Error())
	if err := f.reply.unread; page.IsCut(err) || errors.Is(err, page.ErrTooLarge) || errors.Is(err, errLongXMLToken) {
		f.listSelf(cut(CutUnreadLinks, f.reply.unread.Error()))
	}
}

// listSelf lists the page itself, for links of its that we cannot know.
func (f *follower) listSelf(v verdict) {
	listed := f.cutItem(f.url, f.trail, f.task.item.Referrer, v)
	listed.Key = v.Kind + " " + listed.Key
	f.LeftOut = append(f.LeftOut, listed)
}

func (f *follower) sitemaps() error {
	for _, location := range f.reply.sitemaps {
		if err := f.listIfMany(); err != nil {
			return err
		}
		if url, err := weburl.Resolve(f.self, location); err == nil {
			u, _ := weburl.Split(url)
			f.add(f.onKnownOrigin(u, f.url), trail{Role: asSitemap, Nest: f.Nest + 1})
		}
	}
	if f.Role == asRobots && f.reply.sitemaps == nil {
		f.Next = append(f.Next, f.guessSitemap(f.task)...)
	}
	return nil
}

// guessSitemap returns the usual place of the sitemap, for a robots.txt that names none.
func (c *Crawl) guessSitemap(robots task) []resume.Item {
	u := robots.url
	if robots.Via != nil && !c.seed.Owns(u) {
		u, _ = weburl.Split(robots.Via[0])
	}
	u.Path, u.Query = "/sitemap.xml", ""
	item := c.item(u, trail{Role: asSitemap, Guessed: true}, "")
	item.Key = "guessed " + item.Key // a robots.txt may name it later
	return []resume.Item{item}
}

func (f *follower) links() error {
	leads := f.reply.status < http.StatusMultipleChoices && !f.Listed && (f.Role != asFrame || f.isUnder(f.url))
	if leads {
		f.counts.addShortened(CutFragments, f.reply.fragments)
	}
	place, err := f.placeInSeries(f.task, f.reply)
	if err != nil {
		return err
	}
	software := f.recognise()
	if f.needsBrowser(f.task, f.reply) {
		shell := trail{Role: asRendered, Listed: f.Listed, Depth: f.Depth, Link: f.Link, Software: software, Series: series{Steps: f.Series.Steps}}
		f.Next = append(f.Next, f.Crawl.item(f.url, shell, f.task.item.Referrer))
	}
	for _, link := range f.reply.links {
		if err := f.listIfMany(); err != nil {
			return err
		}
		u, _ := weburl.Split(link.URL)
		u = f.onKnownOrigin(u, f.url)
		next := trail{Software: software, Depth: f.Depth}
		switch {
		case link.Kind == page.Requisite:
			next.Role, next.Nest = asFile, f.Nest+1
			if resourceloader.IsStartupScript(u) {
				next.Modules = f.reply.modules
			}
			f.add(u, next)
		case link.Kind == page.Frame, link.Kind == page.Refresh && f.Role == asFrame:
			next.Role, next.Nest = asFrame, f.Nest+1
			f.add(u, next)
		case leads:
			next.Role, next.Link, next.Series = asPage, styleOf(link), place.to(f.bare(u))
			if link.Kind == page.Navigation {
				next.Depth++
			}
			f.addPage(u, next)
		}
	}
	return nil
}

// listIfMany keeps the items of a page with very many links from piling up in memory.
func (f *follower) listIfMany() error {
	const many = 4096
	if len(f.Next)+len(f.LeftOut) < many {
		return nil
	}
	err := f.job.List(f.Next, f.LeftOut)
	f.Next, f.LeftOut = nil, nil
	return err
}

func styleOf(link page.Link) linkStyle {
	switch {
	case link.Action:
		return confirmedLink
	case link.From == page.FromHandler:
		return scriptedLink
	}
	return plainLink
}

// recognise returns the software that made a page. A feed or a style sheet has no
// marks, and is taken for the work of the software that links to it.
func (f *follower) recognise() []string {
	if !f.reply.isHTML {
		return f.Software
	}
	software := slices.Clone(f.reply.software)
	if f.Role == asRendered {
		software = slices.Clone(f.Software) // as its shell has it
	}
	for _, link := range f.reply.links {
		if u, _ := weburl.Split(link.URL); u.Host == f.url.Host || f.seed.Owns(u) {
			software = append(software, f.rules.markedByLink(targetOf(u, f.seed.Path))...)
		}
	}
	slices.Sort(software)
	return slices.Compact(software)
}

// addPage takes a picture or a download that a page links to from anywhere, as a requisite is.
func (f *follower) addPage(u weburl.URL, t trail) {
	v := f.queue(u, t)
	if v.isUnwanted() && f.reply.isHTML && isAttachment(u) {
		f.add(u, trail{Role: asFile, Link: t.Link, Software: t.Software})
		return
	}
	f.leaveOut(u, t, v)
	if v.Kind == CutScope && f.Seed {
		f.suggestFolder(u)
	}
}

// suggestFolder speaks up if the seed is a file, such as index.php, and so leaves out
// the pages beside it.
func (f *follower) suggestFolder(link weburl.URL) {
	folder := f.opts.Filter
	folder.Seed.Path, folder.Seed.Query = f.seed.Path[:strings.LastIndexByte(f.seed.Path, '/')+1], ""
	if extension(f.seed.URL) != "" && folder.Under(link) {
		f.noticeOnce(&f.result, "folder",
			"not following %s: only URLs that start as the seed does are crawled; for the whole folder, use --seed %s", link, folder.Seed)
	}
}

// bare returns the URL to ask for in place of a link. A third party may need its
// session id, as it gets no cookies.
func (c *Crawl) bare(link weburl.URL) weburl.URL {
	if c.opts.KeepSessionIDs || !c.seed.Owns(link) && !c.isUnder(link) {
		return link
	}
	return withoutSession(link)
}

// add queues a link, or else lists it as left out.
func (f *follower) add(link weburl.URL, t trail) { f.leaveOut(link, t, f.queue(link, t)) }

// queue adds a link to the items that come next, unless its verdict is a cut.
func (f *follower) queue(link weburl.URL, t trail) verdict {
	u := link
	if t.Round == 0 {
		u = f.bare(link)
	}
	v := f.judge(u, t)
	if !v.isCut() && t.Role == asPage && !t.Seed && !t.Listed {
		if rule := f.robots.known(u).disallows(u); rule != "" && !f.isAllowed(u.String()) {
			v = cut(CutRobots, rule)
		}
	}
	if v.isCut() {
		return v
	}
	f.Next = append(f.Next, f.Crawl.item(u, t, f.self))
	if u != link {
		f.counts.addShortened(CutSessionIDs, 1)
		f.noticeOnce(&f.result, "session", "the site's links carry a session id, which is left off; --keep-session-ids keeps it")
		if alias, needed := f.aliasItem(link, u, f.self); needed {
			f.Next = append(f.Next, alias)
		}
	}
	return v
}

func (f *follower) leaveOut(link weburl.URL, t trail, v verdict) {
	if v.isCut() && !t.Guessed {
		f.LeftOut = append(f.LeftOut, f.cutItem(link, t, f.self, v))
	}
}

// cutItem returns what lists a link as left out. It holds no token or credential.
func (c *Crawl) cutItem(link weburl.URL, t trail, referrer string, v verdict) resume.CutItem {
	if link.Query != "" || v.Kind == CutToken || strings.Contains(link.Path, ";") {
		link = withoutTokens(c.bare(link))
	}
	if c.opts.Session.LoggedIn() {
		link, _ = weburl.Split(c.opts.Session.Redact(link.String()))
	}
	return resume.CutItem{Item: c.itemWithoutTrail(link, t, referrer), Cut: v.Cut}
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
	var v verdict
	switch {
	case len(next.Via) > maxRedirects:
		v = cut(CutRedirectLoops, fmt.Sprintf("it follows %d redirects in a row", maxRedirects))
	case next.Round > 2 || same && (!next.Cookie || next.Round > 1):
		v = cut(CutRedirectLoops, "the redirects come back to it")
	default:
		v = f.queue(to, next)
	}
	if v.isUnwanted() && f.Role == asPage && (isAttachment(f.url) || isAttachment(to)) {
		next.Role, next.Seed = asFile, false
		v = f.queue(to, next)
	}
	f.leaveOut(to, next, v)
	switch shown := f.cutItem(to, next, "", v).URL; {
	case !f.Seed || !v.isCut():
	case v.isUnwanted():
		f.State, f.Reason = resume.Failed, "the seed redirects out of its scope: to "+shown+"; name that as the seed"
	default:
		f.State, f.Reason = resume.Failed, "the seed redirects to a link that is cut: "+shown+" ("+v.Rule+")"
	}
}
