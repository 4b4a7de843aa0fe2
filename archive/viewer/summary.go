package viewer

import (
	"cmp"
	"context"
	"strings"

	"sitewarc/archive/layout"
	"sitewarc/archive/reader"
)

// A summary is what only a reading of a site's whole index can tell. It counts the
// captures that `sitewarc ls` lists.
type summary struct {
	period
	URLs         int64
	ByCollection map[layout.Collection]int64
	Chart        *chart
	Home         reader.Capture // the latest of the first page on the host with most captures
}

func summarize(ctx context.Context, captures reader.Captures) (*summary, error) {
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
	sum.Chart, sum.Home = days.chart(), best.home
	return &sum, nil
}

// A hostSummary follows one host at a time, since an index keeps each together.
type hostSummary struct {
	key      string
	captures int
	home     reader.Capture
}

func (h *hostSummary) add(c reader.Capture) {
	if key, _, _ := strings.Cut(c.Key, ")"); key != h.key {
		*h = hostSummary{key: key}
	}
	h.captures++
	if c.HasContent() && (c.Key == h.home.Key || h.home.URL == "" && c.MIME == "text/html") {
		h.home = c
	}
}
