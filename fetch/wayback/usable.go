package wayback

import (
	"context"
	"errors"
	"io"
	"net/http"
	"path"
	"strings"

	"sitewarc/archive"
	"sitewarc/archive/page"
	"sitewarc/archive/record"
	"sitewarc/fetch"
)

// A site that has gone answers for its images with a parking page, or with a redirect
// to one. Stored, that would replay in place of a good capture of another date.

// faultOf says why a browser could not use a requisite's capture, a 200 or a
// redirect, or returns "". It follows a redirect to its end, and stores nothing.
func (q Requisites) faultOf(ctx context.Context, job *fetch.Job, url string, c *capture) (string, error) {
	if c.head.Status == http.StatusOK {
		if isStrayPage(job, c) {
			return "archived only as a page, such as that of a parked domain", nil
		}
		return "", nil
	}
	next := targetOf(url, c.head, job.Timestamp)
	for hops := 0; next.URL != "" && hops < maxLookups; hops++ {
		var usable bool
		var err error
		if next, usable, err = q.hop(ctx, job, next); usable || err != nil && !errors.Is(err, errAbsent) {
			return "", err
		}
	}
	return "archived only as a redirect that leads to nothing of use", nil
}

// hop asks for one capture on the way of a redirect, and returns the next, if any.
func (q Requisites) hop(ctx context.Context, job *fetch.Job, at row) (next row, usable bool, err error) {
	r, err := q.dump.archive.get(ctx, at.Timestamp, at.URL)
	if err != nil {
		return row{}, false, err
	}
	defer r.Body.Close()
	timestamp, url, nearer := r.redirect()
	switch {
	case nearer:
		return row{URL: url, Timestamp: timestamp}, false, nil
	case r.timestamp == "":
		return row{}, false, r.refusal()
	case r.Head.Status != http.StatusOK:
		return targetOf(at.URL, r.archivedHead(), job.Timestamp), false, nil
	}
	c, err := r.read(q.dump.site, "", fetch.Attempt{Last: true}) // only its start matters
	if err != nil {
		return row{}, false, err
	}
	defer c.payload.Close()
	return row{}, !isStrayPage(job, c), nil
}

// targetOf returns an empty row if head is no redirect.
func targetOf(url string, head *record.HTTPHead, timestamp string) row {
	location := head.Fields.Get("Location")
	target, err := page.Resolve(url, location)
	if err != nil || location == "" || !record.IsRedirect(head.Status) {
		return row{}
	}
	return row{URL: target, Timestamp: timestamp}
}

// isStrayPage reports whether c is HTML where something else is needed. Its type
// alone cannot tell: scripts often send a style sheet or a picture as text/html.
func isStrayPage(job *fetch.Job, c *capture) bool {
	u, _ := archive.SplitURL(job.URL)
	if job.Data == framed || strings.HasPrefix(strings.ToLower(path.Ext(u.Path)), ".htm") ||
		record.MediaType(c.head.Fields.Get("Content-Type")) != "text/html" {
		return false
	}
	body, err := c.payload.Decoded(c.head)
	if err != nil {
		return false
	}
	defer body.Close()
	start, _ := io.ReadAll(io.LimitReader(body, archive.SniffSize)) // whatever decodes will do
	// Old scripts begin with "<!--" too.
	return strings.HasPrefix(http.DetectContentType(start), "text/html") && !strings.HasPrefix(strings.TrimSpace(string(start)), "<!--")
}
