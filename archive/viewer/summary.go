package viewer

import (
	"cmp"
	"context"
	"strings"

	"sitewarc/archive/layout"
	"sitewarc/archive/reader"
	"sitewarc/archive/record"
	"sitewarc/archive/weburl"
)

// A summary is what only a reading of a site's whole index can tell. It counts the
// captures that `sitewarc ls` lists.
type summary struct {
	period
	URLs         int64
	ByCollection map[layout.Collection]int64
	Chart        *chart
	Home         reader.Capture // the home page of the host with most captures
}

func summarize(ctx context.Context, r *reader.Reader, captures reader.Captures) (*summary, error) {
	var (
		sum        = summary{ByCollection: map[layout.Collection]int64{}}
		days       = histogram{}
		last       reader.Capture
		page       string
		payloads   = map[string]string{} // the latest of each page that has the last key
		host, best hostSummary
	)
	for c, err := range captures {
		if err = cmp.Or(err, ctx.Err()); err != nil {
			return nil, err
		}
		if c.URL != last.URL || c.Key != last.Key {
			if !isWeb(c) {
				continue
			}
			if c.Key != last.Key {
				clear(payloads)
			}
			last, page = c, c.Page()
		}
		// Being a revisit says nothing of change: the original may be a later
		// capture, and other tools store every capture whole.
		before, known := payloads[page]
		payload := before
		if c.HasContent() {
			payload = c.PayloadID()
		}
		payloads[page] = payload
		if !known {
			sum.URLs++
		}
		sum.add(c)
		sum.ByCollection[c.Collection]++
		days.add(c.Timestamp, c.HasContent(), payload != before)
		host.add(c)
		if host.captures > best.captures && host.home.URL != "" {
			best = host
		}
	}
	sum.Chart, sum.Home = days.chart(), best.homePage(r)
	return &sum, nil
}

// A hostSummary follows one host at a time, since an index keeps each together.
type hostSummary struct {
	key      string
	captures int
	home     reader.Capture // the latest with content of its first HTML page
	entrance reader.Capture // the latest of its first folder page, if that comes before home and redirects
}

func (h *hostSummary) add(c reader.Capture) {
	if key, _, _ := strings.Cut(c.Key, ")"); key != h.key {
		*h = hostSummary{key: key}
	}
	h.captures++
	if c.HasContent() && (c.Key == h.home.Key || h.home.URL == "" && c.MIME == "text/html") {
		h.home = c
	}
	isFirst := c.Key == h.entrance.Key || h.entrance.URL == ""
	if h.home.URL == "" && isFirst && record.IsRedirect(c.Status) && strings.HasSuffix(c.URL, "/") {
		h.entrance = c
	}
}

const maxRedirects = 5

// homePage returns the page that the host's root redirects to, as a wiki's does, if that
// was saved, and otherwise its first page.
func (h *hostSummary) homePage(r *reader.Reader) reader.Capture {
	c := h.entrance
	if c.URL == "" || c.Key == h.home.Key {
		return h.home
	}
	for range maxRedirects {
		_, head, err := r.Headers(c)
		if err != nil || head == nil {
			break
		}
		if c, err = r.Latest(redirectTarget(c.URL, head), ""); err != nil {
			break
		}
		if c.HasContent() {
			return c
		}
	}
	return h.home
}

// redirectTarget returns where a reply from url redirects to, or "" if it is no redirect.
func redirectTarget(url string, head *record.HTTPHead) string {
	location := head.Fields.Get("Location")
	if !record.IsRedirect(head.Status) || location == "" {
		return ""
	}
	target, _ := weburl.Resolve(url, location) // one that is no URL is given as it is
	return cmp.Or(target, location)
}
