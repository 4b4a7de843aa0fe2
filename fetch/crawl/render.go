package crawl

import (
	"bytes"
	"context"
	"errors"
	"net/http"
	"slices"
	"strings"
	"sync"

	"sitewarc/archive/page"
	"sitewarc/fetch/browser"
	"sitewarc/fetch/polite"
	"sitewarc/resume"
)

// A page that needs its scripts is stored like any other, and queues a second item,
// which opens it in the browser. If there is no browser, only that item fails.

// BrowserUse says which pages are opened in a browser.
type BrowserUse string

// The uses of the browser.
const (
	BrowserNever  BrowserUse = "never"
	BrowserAuto   BrowserUse = "auto" // those that have scripts, and show almost no text without them
	BrowserAlways BrowserUse = "always"
)

// isShell reports whether a page is only a frame for what its scripts will show. A
// short page that has a sentence and links of its own is not.
func isShell(p page.Summary) bool {
	const sentence = 32 // bytes
	leadsOn := func(link page.Link) bool { return link.Kind == page.Navigation && link.From == page.FromMarkup }
	return p.NeedsScripts &&
		(len(p.Text) < sentence || !slices.ContainsFunc(p.Links, leadsOn) || bytes.Contains(p.Source, []byte("<noscript")))
}

func (c *Crawl) needsBrowser(t task, r reply) bool {
	return t.Role == asPage && r.isGoodPage() && (c.opts.Browser == BrowserAlways || c.opts.Browser == BrowserAuto && r.isShell)
}

// render opens a stored page in the browser, and follows the links that it then has.
func (c *Crawl) render(ctx context.Context, t task) (result, error) {
	if c.opts.Browser == BrowserNever {
		return result{State: resume.Skipped, Reason: "no browser is to be used"}, nil
	}
	loads := &pageLoads{Crawl: c, page: t}
	rendered, err := c.browser.Open(ctx, t.url.String()+t.Route, loads.decide)
	if errors.Is(err, browser.ErrUnavailable) {
		return result{}, polite.Failf("it needs a browser to run its scripts, but %v", c.opts.ExplainNoBrowser(err))
	}
	if err != nil {
		return result{}, err
	}
	f := c.newFollower(t, reply{status: http.StatusOK, isHTML: true, links: rendered.Links})
	f.Stored, f.LeftOut = rendered.Stored, loads.refused
	if rendered.Unfinished != "" {
		c.noticeOnce(&f.result, CutUnrendered, "%s may have more to show in a browser: %s", t.url, rendered.Unfinished)
		f.listSelf(cut(CutUnrendered, rendered.Unfinished))
	}
	if !t.Listed {
		f.routes(rendered.Routes)
	}
	err = f.links()
	return f.result, err
}

// routes queues the URLs whose fragment names a page of its own, such as /#/guide.
func (f *follower) routes(urls []string) {
	for _, url := range urls {
		address, fragment, _ := strings.Cut(url, "#")
		f.add(f.onKnownOrigin(split(address), f.url), trail{
			Role: asRendered, Route: "#" + fragment, Depth: f.Depth + 1, Software: f.Software, Series: series{Steps: f.Series.Steps + 1},
		})
	}
}

// pageLoads applies the crawl's settings to the requests of one page in the browser.
type pageLoads struct {
	*Crawl
	page task

	mu      sync.Mutex
	refused []resume.CutItem
}

// decide is the [browser.Rules] of the page.
func (l *pageLoads) decide(ctx context.Context, link page.Link) (browser.Decision, error) {
	t := task{trail: trail{Role: asFile, Software: l.page.Software}, url: split(link.URL)}
	t.item.Referrer = l.page.url.String()
	if link.Kind != page.Requisite {
		t.Role = asFrame
	}
	if t.url != l.page.url { // which has been judged
		v, err := l.judgeWithRobots(ctx, t)
		if v.isCut() {
			l.mu.Lock()
			defer l.mu.Unlock()
			l.refused = append(l.refused, l.cutItem(t.url, t.trail, t.item.Referrer, v))
		}
		if v.isCut() || err != nil {
			return browser.Decision{Refuse: true}, err
		}
		t.anonymous = v.anonymous
	}
	latest, err := l.latest(t.url)
	req := l.requestFor(t)
	req.Notice = l.refuseChallenge
	return browser.Decision{
		Anonymous: t.anonymous || l.page.anonymous, Request: req, Latest: latest, Fresh: l.plan.isFresh(latest, t.Role),
		OnReply: func(status int) { l.counts.addReply(l.patternOf(t.url), t.url, status) },
	}, err
}

func (l *pageLoads) judgeWithRobots(ctx context.Context, t task) (verdict, error) {
	v := l.judge(t.url, t.trail)
	if v.isCut() {
		return v, nil
	}
	rules, err := l.robots.rulesFor(ctx, t.url)
	if err != nil {
		return v, err
	}
	if rule := rules.disallows(t.url); rule != "" && !l.isAllowed(t.url.String()) {
		return cut(CutRobots, rule), nil
	}
	return v, nil
}
