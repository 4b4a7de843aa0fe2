package crawl

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"net/http"
	"slices"

	"sitewarc/archive/capture"
	"sitewarc/archive/layout"
	"sitewarc/archive/record"
	"sitewarc/archive/weburl"
	"sitewarc/cdxj"
	"sitewarc/fetch"
	"sitewarc/fetch/live"
	"sitewarc/fetch/polite"
	"sitewarc/resume"
)

// Fetch implements [fetch.Source].
func (c *Crawl) Fetch(ctx context.Context, job *fetch.Job) (fetch.Result[*capture.Entry], error) {
	t, err := taskOf(job.Item)
	if err != nil {
		return result{}, err
	}
	if t.Role == asAlias {
		if err := job.AwaitClaim(ctx, t.Of); err != nil {
			return result{}, err
		}
		return c.alias(t)
	}
	if c.judge(t.url, t.trail) != wanted {
		return result{State: resume.Skipped, Reason: "not asked for by the present settings"}, nil
	}
	if err := job.AwaitClaim(ctx, job.URL); err != nil {
		return result{}, err
	}
	latest, err := c.latest(t.url)
	if err != nil {
		return result{}, err
	}
	// A redirect that comes back with a cookie wants its URL asked again.
	if c.plan.isFresh(latest, t.Role) && (!record.IsRedirect(latest.Status) || !slices.Contains(t.Via, job.URL)) {
		reply, err := c.readStored(latest, t)
		r := c.follow(t, reply)
		r.Held = latest.RecordID
		return r, err
	}
	r, err := c.visit(ctx, job, t, latest, false)
	if errors.Is(err, errGated) {
		r, err = c.visit(ctx, job, t, latest, true)
	}
	if errors.Is(err, errGated) {
		return result{}, &polite.Transient{Err: err}
	}
	if _, transient := errors.AsType[*polite.Transient](err); transient && t.Role == asRobots && c.opts.IgnoreRobots && job.Attempt.Last {
		return result{State: resume.Missing, Reason: err.Error()}, nil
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

// visit requests a URL whose latest capture, if it has one, will not do.
func (c *Crawl) visit(ctx context.Context, job *fetch.Job, t task, latest *resume.Record, again bool) (result, error) {
	rules, err := c.robots.rulesFor(ctx, t.url)
	if err != nil {
		return result{}, err
	}
	if t.Role != asRobots && !rules.allow(t.url) {
		return c.disallowed(t), nil
	}
	earlier := latest
	if c.opts.NoDedup {
		earlier = nil
	}
	if c.isWatched(t.url) {
		if err := c.watchOf(job).awaitCheck(ctx); err != nil {
			return result{}, err
		}
	}
	sent := sending{c.requests.Add(1), c.opts.Session.Cookies(t.url), again}
	stored := c.robots.take(t.url)
	if stored == nil {
		if stored, err = get(ctx, c.live, c.request(t, rules), earlier); err != nil {
			return result{}, err
		}
	}
	defer stored.Close()
	var reply reply
	if stored.Head.Status == http.StatusNotModified {
		reply, err = c.readStored(earlier, t)
	} else {
		reply, err = readCapture(stored, t)
	}
	if err != nil {
		return result{}, err
	}
	notice, err := c.screen(ctx, job, t, reply, latest, sent)
	if err != nil {
		return result{}, err
	}
	r := c.follow(t, reply)
	if notice != "" {
		c.tell(&r, "wall", "%s", notice)
	}
	if rules.delay > 0 && c.seed.Owns(t.url) {
		c.tell(&r, "delay", "robots.txt asks for %v between requests", rules.delay)
	}
	switch stored.Draft.Truncated {
	case "length":
		c.tell(&r, "size", "%s is cut at the limit of --max-body-size, and marked as truncated", t.url)
	case "time":
		c.tell(&r, "stream", "%s is a live stream, so only its start is stored", t.url)
	}
	entry, err := c.live.Entry(stored, earlier)
	if err != nil {
		return result{}, err
	}
	if !c.wantsCollection(entry.Collection()) {
		return r, entry.Close()
	}
	r.Products = []*capture.Entry{entry}
	return r, nil
}

// get is [live.Fetcher.Get], except that a bad certificate is not tried again.
func get(ctx context.Context, live *live.Fetcher, req polite.Request, earlier *resume.Record) (*live.Exchange, error) {
	capture, err := live.Get(ctx, req, earlier)
	if refusal, bad := errors.AsType[*tls.CertificateVerificationError](err); bad {
		u, _ := weburl.Split(req.URL)
		return nil, &polite.HostDown{Host: u.Authority(), Err: fmt.Errorf("%w; --insecure accepts any certificate", refusal)}
	}
	return capture, err
}

func (c *Crawl) request(t task, rules *robots) polite.Request {
	req := polite.Request{URL: t.url.String(), Service: c.service(t.url, rules.delay)}
	// Forums refuse attachments to those who come from elsewhere. Other hosts
	// refuse pictures to those who come from a forum.
	if from, _ := weburl.Split(t.referrer); c.seed.Owns(t.url) && from.Origin() == t.url.Origin() {
		req.Header = record.Fields{{Name: "Referer", Value: t.referrer}}
	}
	return req
}

func (c *Crawl) disallowed(t task) result {
	r := result{State: resume.Skipped, Reason: "robots.txt disallows it: --ignore-robots fetches it anyway"}
	switch {
	case t.Seed:
		r.State = resume.Failed
	case t.Role == asFile, t.Role == asFrame:
		r.State = resume.Missing
	}
	c.cut(&r, cutRobots, t.url)
	return r
}

func (c *Crawl) wantsCollection(collection layout.Collection) bool {
	return c.opts.Collections == nil || slices.Contains(c.opts.Collections, collection)
}
