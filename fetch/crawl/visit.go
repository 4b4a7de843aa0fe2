package crawl

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"

	"sitewarc/archive/capture"
	"sitewarc/archive/record"
	"sitewarc/archive/weburl"
	"sitewarc/cdxj"
	"sitewarc/fetch"
	"sitewarc/fetch/live"
	"sitewarc/fetch/polite"
	"sitewarc/fetch/wire"
	"sitewarc/resume"
)

// Fetch implements [fetch.Source].
func (c *Crawl) Fetch(ctx context.Context, job *fetch.Job) (fetch.Result[*capture.Entry], error) {
	t, err := taskOf(job.Item)
	if err != nil {
		return result{}, err
	}
	t.job = job
	if t.Role == asAlias {
		if err := job.AwaitClaim(ctx, t.Of); err != nil {
			return result{}, err
		}
		return c.alias(t)
	}
	v := c.judge(t.url, t.trail)
	if v.isCut() {
		return c.skipped(t, v), nil
	}
	t.anonymous = v.anonymous
	if t.Role == asRendered {
		return c.render(ctx, t)
	}
	r, err := c.fetch(ctx, t)
	if c.isTwin(t.url) && isUnreachable(err, job.Attempt.Last) {
		if t, err = c.onSeedOrigin(t, err); err == nil {
			r, err = c.fetch(ctx, t)
		}
	}
	return c.forgive(t, r, err)
}

// forgive keeps the failure of a URL that we asked for of our own accord from failing the run.
func (c *Crawl) forgive(t task, r result, err error) (result, error) {
	_, transient := errors.AsType[*polite.Transient](err)
	_, failed := errors.AsType[*polite.Failure](err)
	switch final := failed || transient && t.job.Attempt.Last; {
	case !final:
	case t.Guessed:
		return result{State: resume.Missing, Reason: err.Error()}, nil
	case t.Role == asRobots:
		return result{State: resume.Missing, Reason: err.Error(), Next: c.guessSitemap(t)}, nil
	}
	return r, err
}

// fetch follows the links of a URL's stored capture, or requests it if that will not do.
func (c *Crawl) fetch(ctx context.Context, t task) (result, error) {
	if err := t.job.AwaitClaim(ctx, t.url.String()); err != nil {
		return result{}, err
	}
	latest, err := c.latest(t.url)
	if err != nil {
		return result{}, err
	}
	var last *resume.Reply
	if latest != nil {
		if last, err = c.site.State().ReplyTo(t.item.ID); err != nil {
			return result{}, err
		}
	}
	v := visit{Crawl: c, task: t, latest: latest}
	if last != nil && last.Stage == resume.AskAgain {
		// Redirects through a gate that sets a cookie may have come back, and stored the page.
		cameBack := record.IsRedirect(last.Status) && latest.ReplayStatus() == http.StatusOK && c.plan.isFresh(latest, t.Role)
		if !cameBack {
			v.doubted = last
			return v.run(ctx)
		}
		last = nil
	}
	// A redirect that comes back with a cookie wants its URL asked again, and so does a seed that failed.
	if !c.plan.isFresh(latest, t.Role) || record.IsRedirect(latest.Status) && slices.Contains(t.Via, t.url.String()) ||
		t.Seed && isGone(latest.Status) {
		return v.run(ctx)
	}
	stored, err := c.readStored(latest, t)
	if err != nil {
		return result{}, err
	}
	if stored.cutAt > 0 && stored.cutAt < c.opts.MaxBodySize {
		return v.run(ctx)
	}
	r, err := c.follow(t, stored)
	r.Held = latest.RecordID
	if noted := c.noteOf(t, stored); last == nil && noted.Signature != 0 {
		r.Also = func(tx *resume.Tx) error { return tx.SaveReply(noted) }
	}
	return r, err
}

// latest returns a URL's newest capture, or nil. On the seed's host, a 200 that was
// fetched with or without TLS or "www." will do, as it does for replay.
func (c *Crawl) latest(u weburl.URL) (*resume.Record, error) {
	rec, err := c.live.Latest(u.String())
	if rec != nil || err != nil || !c.seed.Owns(u) || u == robotsURL(u) {
		return rec, err
	}
	spellings, err := c.site.State().Spellings(cdxj.Key(u.String()))
	for _, spelling := range spellings {
		if twin, _ := weburl.Split(spelling.URL); c.identity(twin) == c.identity(u) && twin.Query == u.Query {
			if rec, err := c.live.Latest(spelling.URL); err != nil || rec != nil && rec.ReplayStatus() == http.StatusOK {
				return rec, err
			}
		}
	}
	return nil, err
}

// visit is one attempt to request a URL and store its reply.
type visit struct {
	*Crawl
	task
	latest  *resume.Record // nil if nothing is stored
	doubted *resume.Reply  // the last reply, if the URL is asked for again because of it
}

func (v visit) run(ctx context.Context) (result, error) {
	rules, err := v.robots.rulesFor(ctx, v.url)
	if err != nil {
		return result{}, err
	}
	if rule := rules.disallows(v.url); rule != "" && v.Role != asRobots && !v.isAllowed(v.url.String()) {
		return v.disallowed(v.task, rule), nil
	}
	exchange, now, err := v.receive(ctx)
	if err != nil {
		return result{}, err
	}
	defer exchange.Close()
	if v.Guessed && now.location == "" && now.sitemaps == nil && (now.links == nil || now.isHTML) {
		return result{Reason: "there is no sitemap here"}, nil
	}
	repeated, err := v.screen(ctx, v.task, now)
	if err != nil {
		return result{}, err
	}
	change, err := v.compare(v.task, now, v.latest)
	if err != nil {
		return result{}, err
	}
	noted := v.noteOf(v.task, now)
	save := func(tx *resume.Tx) error { return tx.SaveReply(noted) }
	// Until it is known not to come from a block, it must not take a good page's place.
	if v.doubted == nil && noted.Signature != 0 && (change.isLoss || change.reworded && repeated) {
		noted.Stage = resume.Held
		return result{State: resume.Waiting, Also: save}, nil
	}
	r, err := v.follow(v.task, now)
	if err != nil {
		return result{}, err
	}
	v.addNotices(&r, rules, exchange.Draft.Truncated)
	noted.Change, noted.Previous = change.change, change.previous
	if v.doubted != nil && v.doubted.Signature == noted.Signature && v.watch.hasPassed(noted.Signature) {
		noted.Stage = resume.Checked // the others have changed, and it has had its attempts
	}
	if v.latest != nil || noted.Signature != 0 || noted.Change != "" || noted.Doubt != "" {
		r.Also = save
	}
	return r, v.store(&r, exchange)
}

// receive makes the request. The caller closes the exchange.
func (v visit) receive(ctx context.Context) (exchange *live.Exchange, now reply, err error) {
	if v.isWatched(v.url) {
		if err := v.watch.awaitCheck(ctx); err != nil {
			return nil, now, err
		}
	}
	if exchange = v.robots.take(v.url); exchange == nil {
		earlier := v.earlier()
		if v.doubted != nil {
			earlier = nil // a block page's date would make the real one seem unchanged
		}
		if exchange, err = v.request(ctx, v.task, v.job.Attempt.Last, earlier); err != nil {
			return nil, now, err
		}
	}
	if exchange.Head.Status == http.StatusNotModified {
		now, err = v.readStored(v.latest, v.task)
	} else {
		now, err = v.readExchange(exchange, v.task)
	}
	if err != nil {
		return nil, now, errors.Join(err, exchange.Close())
	}
	return exchange, now, nil
}

// earlier returns the capture that an unchanged reply may be a revisit of, or nil.
func (v visit) earlier() *resume.Record {
	if v.opts.NoDedup {
		return nil
	}
	return v.latest
}

func (v visit) store(r *result, exchange *live.Exchange) error {
	entry, err := v.live.Entry(exchange, v.earlier())
	if err != nil {
		return err
	}
	if !v.wantsCollection(entry.Collection()) {
		return entry.Close()
	}
	r.Products = []*capture.Entry{entry}
	return nil
}

func (v visit) addNotices(r *result, rules *robots, truncated string) {
	if rules.delay > 0 && v.seed.Owns(v.url) {
		v.noticeOnce(r, "delay", "robots.txt asks for %v between requests", rules.delay)
	}
	switch truncated {
	case live.CutBySize:
		v.noticeOnce(r, truncated, "%s is cut at the limit of --max-body-size, and marked as truncated", v.url)
	case live.CutByTime:
		v.noticeOnce(r, truncated, "%s is a live stream or comes too slowly to end, so only its start is stored", v.url)
	case live.CutByDisconnect:
		v.noticeOnce(r, truncated, "%s always ends before its announced length, and is marked as truncated", v.url)
	}
}

// noteOf returns what the state is to keep of a reply that is stored.
func (c *Crawl) noteOf(t task, r reply) resume.Reply {
	noted := resume.Reply{Item: t.item, Stage: resume.Unchecked, Status: r.status, IsPage: r.isGoodPage() && t.Role == asPage}
	if !c.isWatched(t.url) {
		return noted
	}
	noted.Signature = r.signature.loose
	// Many sites have no robots.txt or sitemap, and say so in odd ways. Shells are rightly alike.
	if t.Role == asRobots || t.Role == asSitemap || r.isPermalink || r.isShell && c.needsBrowser(t, r) {
		return noted
	}
	noted.Exact = r.signature.exact
	switch {
	case t.anonymous && r.status != http.StatusOK && r.signature.loose != 0:
		noted.Doubt = fmt.Sprintf("HTTP %d, when asked for without the credentials since the link might act", r.status)
	case r.signature.denied:
		noted.Doubt = fmt.Sprintf("HTTP %d", r.status)
	}
	return noted
}

// request makes one attempt at t's URL. Given an earlier capture, it may get a 304.
func (c *Crawl) request(ctx context.Context, t task, last bool, earlier *resume.Record) (*live.Exchange, error) {
	fetcher := c.live
	if t.anonymous {
		fetcher = fetcher.Anonymous()
	}
	req := c.requestFor(t)
	req.AcceptShort = last
	return c.get(ctx, fetcher, req, earlier)
}

func (c *Crawl) requestFor(t task) polite.Request {
	req := polite.Request{URL: t.url.String(), Service: c.service(t.url, c.robots.known(t.url).delay)}
	if c.isUntriedTwin(t.url, t.trail) {
		req.Service.Patience = otherPatience
	}
	// Forums refuse attachments to those who come from elsewhere. Other hosts
	// refuse pictures to those who come from a forum.
	if from, _ := weburl.Split(t.item.Referrer); c.seed.Owns(t.url) && from.Origin() == t.url.Origin() {
		req.Header = record.Fields{{Name: "Referer", Value: t.item.Referrer}}
	}
	return req
}

// get is [live.Fetcher.Get], except that a bad certificate is not tried again.
func (c *Crawl) get(ctx context.Context, fetcher *live.Fetcher, req polite.Request, earlier *resume.Record) (*live.Exchange, error) {
	exchange, err := fetcher.Get(ctx, req, earlier)
	u, _ := weburl.Split(req.URL)
	if transient, ok := errors.AsType[*polite.Transient](err); ok && wire.NeedsInsecure(err) {
		return nil, &polite.HostDown{Host: u.Authority(), Err: fmt.Errorf("%w; --insecure accepts any certificate, and TLS 1.0", transient.Err)}
	}
	if status, ok := errors.AsType[*polite.StatusError](err); ok {
		c.counts.addReply(c.patternOf(u), u, status.Status)
	} else if err == nil {
		c.counts.addReply(c.patternOf(u), u, exchange.Head.Status)
	}
	return exchange, err
}

// skipped ends a queued item that the present settings leave out.
func (c *Crawl) skipped(t task, v verdict) result {
	if t.Guessed { // nothing links to it, so nothing is left out
		return result{Reason: v.Rule}
	}
	r := result{State: resume.Skipped, Reason: v.Reason()}
	if listed := c.cutItem(t.url, t.trail, t.item.Referrer, v); listed.URL != t.item.URL { // the log must not show its token
		r.Reason, r.LeftOut = v.Rule, []resume.CutItem{listed}
	}
	return r
}

func (c *Crawl) disallowed(t task, rule string) result {
	if t.Seed || t.Listed {
		return result{State: resume.Failed, Reason: "robots.txt disallows it: --ignore-robots fetches it anyway"}
	}
	r := c.skipped(t, cut(CutRobots, rule))
	if t.Role == asFile || t.Role == asFrame {
		r.State = resume.Missing
	}
	return r
}
