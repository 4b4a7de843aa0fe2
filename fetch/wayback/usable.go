package wayback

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
func (q Requisites) faultOf(ctx context.Context, job *fetch.Job, url string, c *fetched) (target result, fault string, err error) {
	if c.head.Status == http.StatusOK {
		if isStrayPage(job, c) {
			fault = "archived only as a page, such as that of a parked domain"
		}
		return result{}, fault, nil
	}
	next := row{URL: targetOf(url, c.head), Timestamp: job.Timestamp}
	for hops := 0; next.URL != "" && hops < maxLookups; hops++ {
		var end *result
		if next, end, err = q.hop(ctx, job, next); end != nil {
			return *end, "", err
		} else if err != nil && !errors.Is(err, errAbsent) {
			return result{}, "", err
		}
	}
	return result{}, "archived only as a redirect that leads to nothing of use", nil
}

// hop asks for one capture on the way of a redirect. It returns the next, or the
// result of an end that is usable, or neither.
func (q Requisites) hop(ctx context.Context, job *fetch.Job, at row) (next row, end *result, err error) {
	if rec, err := q.heldAt(at); err != nil || rec != nil && rec.Collection != string(layout.Content) { // so no page or redirect
		return row{}, &result{}, err
	}
	r, err := q.dump.archive.get(ctx, at.Timestamp, at.URL)
	if err != nil {
		return row{}, nil, err
	}
	defer r.Body.Close()
	timestamp, url, nearer := r.redirect()
	switch {
	case nearer:
		return row{URL: url, Timestamp: timestamp}, nil, nil
	case r.timestamp == "":
		return row{}, nil, r.refusal()
	case r.Head.Status != http.StatusOK:
		return row{URL: targetOf(at.URL, r.archivedHead()), Timestamp: job.Timestamp}, nil, nil
	}
	c, err := r.read(q.dump.site, "", job.Attempt)
	if err != nil {
		return row{}, nil, err
	}
	defer c.payload.Close()
	switch got := r.rowFor(at.URL); {
	case isStrayPage(job, c):
		return row{}, nil, nil
	case got.check() != nil || cdxj.Key(got.URL) != cdxj.Key(at.URL) || q.dump.opts.Filter.Excludes(got.URL):
		return row{}, &result{}, nil // the target's own item, if it gets one, says what is wrong
	default:
		res, err := q.keep(job, got, c)
		return row{}, &res, err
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
func isStrayPage(job *fetch.Job, c *fetched) bool {
	u, _ := weburl.Split(job.URL)
	if job.Data == framed || strings.HasPrefix(strings.ToLower(path.Ext(u.Path)), ".htm") ||
		record.MediaType(c.head.Fields.Get("Content-Type")) != "text/html" {
		return false
	}
	body, err := c.payload.Decoded(c.head)
	if err != nil {
		return false
	}
	defer body.Close()
	start, _ := io.ReadAll(io.LimitReader(body, media.SniffSize)) // whatever decodes will do
	// Old scripts begin with "<!--" too.
	return strings.HasPrefix(http.DetectContentType(start), "text/html") && !strings.HasPrefix(strings.TrimSpace(string(start)), "<!--")
}
