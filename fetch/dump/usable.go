package dump

import (
	"context"
	"errors"
	"io"
	"net/http"
	"path"
	"strings"

	"sitewarc/archive/layout"
	"sitewarc/archive/media"
	"sitewarc/archive/record"
	"sitewarc/archive/weburl"
	"sitewarc/cdxj"
	"sitewarc/fetch"
)

// A site that has gone answers for its images with a parking page, or with a redirect
// to one. Stored, that would replay in place of a good capture of another date.

// faultOf says why a browser could not use a requisite's capture, a 200 or a
// redirect, or returns "". It follows a redirect to its end, and returns what it
// downloaded there, to be stored with it.
func (q Requisites) faultOf(ctx context.Context, job *fetch.Job, url string, c *Content) (target result, fault string, err error) {
	if c.Head.Status == http.StatusOK {
		if isStrayPage(job, c) {
			fault = "archived only as a page, such as that of a parked domain"
		}
		return result{}, fault, nil
	}
	next := Row{URL: targetOf(url, c.Head), Timestamp: job.Timestamp}
	for hops := 0; next.URL != "" && hops < maxLookups; hops++ {
		var end *result
		next, end, err = q.hop(ctx, job, next)
		if end != nil {
			return *end, "", err
		}
		if err != nil && !errors.Is(err, ErrAbsent) {
			return result{}, "", err
		}
	}
	return result{}, "archived only as a redirect that leads to nothing of use", nil
}

// hop asks for one capture on the way of a redirect. It returns the next, or the
// result of an end that is usable, or neither.
func (q Requisites) hop(ctx context.Context, job *fetch.Job, at Row) (next Row, end *result, err error) {
	// A capture outside the content collection is no page and no redirect.
	if rec, err := q.heldAt(at); err != nil || rec != nil && rec.Collection != string(layout.Content) {
		return Row{}, &result{}, err
	}
	r, err := q.dump.get(ctx, at)
	if err != nil {
		return Row{}, nil, err
	}
	defer r.Close()
	switch {
	case r.Head == nil:
		return Row{URL: r.URL, Timestamp: r.Timestamp}, nil, nil
	case r.Head.Status != http.StatusOK:
		return Row{URL: targetOf(at.URL, r.Head), Timestamp: job.Timestamp}, nil, nil
	}
	c, err := r.Read(q.dump.site.Builder, "", job.Attempt)
	if err != nil {
		return Row{}, nil, err
	}
	defer c.Payload.Close()
	switch got := r.rowFor(at.URL); {
	case isStrayPage(job, c):
		return Row{}, nil, nil
	case got.Check() != nil || cdxj.Key(got.URL) != cdxj.Key(at.URL) || q.dump.opts.Filter.Excludes(got.URL):
		return Row{}, &result{}, nil // the target's own item, if it gets one, says what is wrong
	default:
		res, err := q.keep(job, got, c)
		return Row{}, &res, err
	}
}

// targetOf returns "" if head is no redirect.
func targetOf(url string, head *record.HTTPHead) string {
	location := head.Fields.Get("Location")
	target, err := weburl.Resolve(url, location)
	if err != nil || location == "" || !record.IsRedirect(head.Status) {
		return ""
	}
	return target
}

// isStrayPage reports whether c is HTML where something else is needed. Its type
// alone cannot tell: scripts often send a style sheet or a picture as text/html.
func isStrayPage(job *fetch.Job, c *Content) bool {
	u, _ := weburl.Split(job.URL)
	if job.Data == framed || strings.HasPrefix(strings.ToLower(path.Ext(u.Path)), ".htm") ||
		record.MediaType(c.Head.Fields.Get("Content-Type")) != "text/html" {
		return false
	}
	body, err := c.Payload.Decoded(c.Head)
	if err != nil {
		return false
	}
	defer body.Close()
	start, _ := io.ReadAll(io.LimitReader(body, media.SniffSize)) // whatever decodes will do
	// Old scripts begin with "<!--" too.
	return strings.HasPrefix(http.DetectContentType(start), "text/html") &&
		!strings.HasPrefix(strings.TrimSpace(string(start)), "<!--")
}
