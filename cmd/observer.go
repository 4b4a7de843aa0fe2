package cmd

import (
	"fmt"
	"strings"
	"sync"
	"time"

	"sitewarc/archive/site"
	"sitewarc/fetch"
	"sitewarc/fetch/polite"
	"sitewarc/resume"
)

// observer shows a run as it goes.
type observer struct {
	console *console
	client  *polite.Client
	every   int
	meter   *meter

	mu     sync.Mutex
	latest fetch.Progress
}

func (c *console) observe(flags *fetchFlags, client *polite.Client) (o *observer, stop func()) {
	o = &observer{console: c, client: client, every: int(flags.ProgressEvery)}
	o.meter, stop = c.watch(time.Duration(flags.ProgressInterval), func() gauge {
		o.mu.Lock()
		defer o.mu.Unlock()
		return o.gauge(false)
	})
	return o, stop
}

func (o *observer) Progress(p fetch.Progress) {
	o.mu.Lock()
	defer o.mu.Unlock()
	due := p.Attempts != o.latest.Attempts && p.Attempts%o.every == 0
	if o.latest = p; due {
		g := o.gauge(true)
		o.console.progress("progress", g.Value, o.meter.line(g))
	}
}

func (o *observer) Failure(e resume.Ended) {
	o.console.problem("failure", site.FailureOf(e), strings.TrimSpace("failed: "+e.URL+" "+e.Timestamp)+": "+e.Reason)
}

func (o *observer) Notice(text string) { o.console.notice(text) }

func (o *observer) gauge(detailed bool) gauge {
	p, pauses := o.latest, o.client.Pauses()
	parts := pauses
	const longRequest = 10 * time.Second
	slowURL, age := o.client.Transport.Oldest()
	if age < longRequest {
		slowURL = ""
	} else {
		parts = append(parts, fmt.Sprintf("%.200s is taking long (%v)", slowURL, age.Round(time.Second)))
	}
	if p.Listing {
		parts = append(parts, "still listing")
	}
	if detailed {
		parts = append(parts, count(p.Attempts, "attempt")+", "+outcomes(p.Run))
	} else if p.Failed > 0 {
		parts = append(parts, fmt.Sprintf("%d failed", p.Failed))
	}
	return gauge{
		Done: int64(p.Finished), Total: int64(p.Finished + p.Queued), Growing: p.Listing,
		Text: strings.Join(append(parts, size(p.BytesWritten)+" written", p.Scope), "; "),
		Value: struct {
			fetch.Progress
			Pauses []string `json:"pauses,omitempty"`
			Slow   string   `json:"slow,omitempty"` // the URL of a request that is taking long
		}{p, pauses, slowURL},
	}
}
