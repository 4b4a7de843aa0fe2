package browser

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"strings"

	"sitewarc/archive/page"
	"sitewarc/archive/parallel"
	"sitewarc/archive/site"
	"sitewarc/archive/weburl"
	"sitewarc/fetch/live"
	"sitewarc/fetch/polite"
	"sitewarc/fetch/proxy"
	"sitewarc/fetch/wire"
)

var errRefused = errors.New("the crawl does not make this request")

// handle answers one of the page's requests.
func (v *visit) handle(ctx context.Context, req *proxy.Request, reply *proxy.Reply) {
	defer v.activity.begin(req.URL)()
	target, _ := weburl.Split(req.URL)
	link := page.Link{URL: req.URL, Kind: page.Requisite}
	navigates := req.Header.Get("Upgrade-Insecure-Requests") != "" // Chromium sends it with each navigation, and nothing else
	if navigates {
		link.Kind = page.Frame
	}
	if req.URL == v.target.String() {
		link.Kind = page.Navigation
	}
	isPicture := strings.HasPrefix(req.Header.Get("Accept"), "image/")

	err := errRefused
	switch {
	case req.IsWebSocket():
		v.leaveUnfinished("it opens a WebSocket, which cannot be recorded")
	case isPicture && target.Path == "/favicon.ico": // the browser's own idea; a page that names it has it among its links
	case !req.IsRead() && navigates: // a form that a script submits
	case !req.IsRead() && v.opts.Fetcher.Session.LoggedIn():
		v.leaveUnfinished("it makes a " + req.Method + " request, which is never sent in a crawl with credentials")
	case navigates && req.Header.Get("Sec-Purpose") != "": // a guess at the next page
		v.addLinks(page.Link{URL: req.URL, Kind: page.Navigation})
	case req.Header.Get("Range") == "bytes=0-", req.Header.Get("Accept") == "text/event-stream": // these would hold the page up
		v.addLinks(link)
	default:
		if err = v.answer(ctx, link, req, reply); err == nil {
			return
		}
		if !errors.Is(err, errRefused) {
			v.noteFailure(ctx, link, req, err, target.Origin() == v.target.Origin() && !isPicture)
		}
	}
	reply.Refuse(http.StatusBadGateway, err.Error())
}

// noteFailure accounts for a request that got no answer. It is essential if the page's content may depend on it.
func (v *visit) noteFailure(ctx context.Context, link page.Link, req *proxy.Request, err error, essential bool) {
	if req.Method == http.MethodGet {
		v.addLinks(link)
	}
	remote := is[*polite.Transient](err) || is[*polite.Failure](err) || is[*polite.HostDown](err) || errors.Is(err, context.DeadlineExceeded)
	switch {
	case ctx.Err() != nil:
	case !remote:
		v.update(func() { v.fatal = cmp.Or(v.fatal, err) })
		v.abort(err)
	case essential && req.Method == http.MethodGet:
		v.update(func() {
			v.lacking = cmp.Or(v.lacking, fmt.Errorf("a request of the page failed: %s: %w", link.URL, err))
		})
	case essential: // opening the page again would send it again
		v.leaveUnfinished(fmt.Sprintf("its %s to %s failed: %v", req.Method, link.URL, err))
	}
}

// answer replies from the site, or else with what it downloads and stores.
func (v *visit) answer(ctx context.Context, link page.Link, req *proxy.Request, reply *proxy.Reply) error {
	s := v.opts.Fetcher.Site
	if removed, err := site.IsRemoved(s.State().Queries, req.URL, ""); removed || err != nil {
		return cmp.Or(err, errRefused)
	}
	release, err := v.claim(ctx, req.URL)
	if err != nil {
		return err
	}
	defer release()
	decision, err := v.rules(ctx, link)
	if decision.Refuse || err != nil {
		return cmp.Or(err, errRefused)
	}
	if req.IsRead() && decision.Fresh && decision.Latest != nil && reply.SendStored(s, *decision.Latest) {
		return nil
	}
	x, err := v.download(ctx, req, decision)
	if err != nil {
		return err
	}
	defer x.Close()
	if decision.OnReply != nil {
		decision.OnReply(x.Head.Status)
	}
	receipt, err := v.recorder.Store(x, decision.Latest)
	if err != nil {
		return err
	}
	v.update(func() { v.page.Stored = append(v.page.Stored, receipt) })
	if v.opts.Fetcher.Session.LoggedIn() {
		x.Head.Fields.Del("Set-Cookie") // it is redacted, and the session has it
	}
	reply.SendPayload(x.Head, x.Payload)
	return nil
}

// claim waits until no other request for a URL is under way, since that one may store it.
func (b *Browser) claim(ctx context.Context, url string) (release func(), err error) {
	ended := make(chan struct{})
	for {
		other, taken := b.fetching.LoadOrStore(url, ended)
		if !taken {
			return func() {
				b.fetching.Delete(url)
				close(ended)
			}, nil
		}
		if err := parallel.Await(ctx, other.(chan struct{})); err != nil {
			return nil, err
		}
	}
}

func (v *visit) download(ctx context.Context, req *proxy.Request, decision Decision) (*live.Exchange, error) {
	fetcher := v.opts.Fetcher
	if decision.Anonymous {
		fetcher = fetcher.Anonymous()
	}
	req.DropConditions()
	req.DropRange()
	if fetcher.Session.Reveals(req.Header.Get("Referer")) {
		req.Header.Del("Referer")
	}
	out := decision.Request
	out.Method, out.URL, out.Header, out.Body = req.Method, req.URL, req.Header, req.Body
	if target, _ := weburl.Split(req.URL); target.Origin() != v.target.Origin() && wire.IsSafe(req.Method) {
		// Another host that is slow or paused must not hold the page up. The crawl asks it again.
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeout(ctx, 2*fetcher.Client.Timeout)
		defer cancel()
	}
	if err := parallel.Acquire(ctx, v.requests); err != nil {
		return nil, err
	}
	defer func() { <-v.requests }()
	return fetcher.Get(ctx, out, nil)
}
