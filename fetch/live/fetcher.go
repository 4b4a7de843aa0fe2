package live

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"slices"

	"golang.org/x/net/http/httpguts"

	"sitewarc/archive/capture"
	"sitewarc/archive/record"
	"sitewarc/archive/site"
	"sitewarc/archive/weburl"
	"sitewarc/fetch/polite"
	"sitewarc/fetch/wire"
	"sitewarc/resume"
)

// Fetcher captures responses from live servers for a site. It keeps the operator's
// credentials to their host and out of the records, and lets no page lead it into
// a private network. It is safe for concurrent use.
type Fetcher struct {
	Client  *polite.Client
	Site    *site.Site // nil if only Get is used
	TempDir string     // where large payloads spill if there is no site
	Source  string     // marks the records, which deduplicate among themselves
	// Session knows the seed's own host, which alone may have a private address.
	Session      *Session
	AllowPrivate bool
	MaxBodySize  int64 // [DefaultMaxBodySize] if 0

	anonymous bool
}

// Anonymous returns a fetcher whose requests carry none of the operator's credentials.
// It keeps cookies of its own, so what a site tells it cannot end the member's session.
func (f *Fetcher) Anonymous() *Fetcher {
	guest := *f
	guest.anonymous = true
	return &guest
}

// Get makes one attempt at a request, and follows no redirect. Given an earlier
// capture, it asks only for a newer version, and may get a 304. A 408, 429 or 5xx
// is never an exchange: see [polite.Client.Get]. The caller closes the exchange.
func (f *Fetcher) Get(ctx context.Context, req polite.Request, earlier *resume.Record) (*Exchange, error) {
	target, _ := weburl.Split(req.URL)
	conditions := conditionsFor(earlier)
	defaults := slices.DeleteFunc(record.Fields{{Name: "Accept", Value: "*/*"}, {Name: "Accept-Encoding", Value: "identity"}},
		func(field record.Field) bool { return req.Header.Get(field.Name) != "" })
	req.Header = f.Session.sign(target, slices.Concat(defaults, req.Header, conditions), f.anonymous)
	req.PublicOnly = !f.AllowPrivate && !f.Session.seed.Owns(target)
	resp, err := f.Client.Get(ctx, req)
	if errors.Is(err, wire.ErrNotPublic) {
		return nil, fmt.Errorf("%w; --allow-private permits it", err)
	}
	if err != nil {
		return nil, err
	}
	defer resp.Body.Close()
	status := resp.Head.Status
	if status == http.StatusRequestTimeout || status == http.StatusNotModified && conditions == nil {
		return nil, &polite.Transient{Err: &polite.StatusError{Status: status}}
	}
	f.Session.remember(target, resp.Head, f.anonymous)
	receiver := Receiver{
		Builder: capture.Builder{TempDir: f.TempDir}, Source: f.Source, Redactor: f.Session.redactor,
		MaxBodySize: f.MaxBodySize, Timeout: f.Client.Timeout,
	}
	if f.Site != nil {
		receiver.Builder = f.Site.Builder
	}
	x, err := receiver.Receive(req.Method, req.URL, resp)
	if err == nil && status == http.StatusNotModified {
		x.Draft.Revision = earlier.Revision
	}
	return x, err
}

// Recorder returns a recorder for the fetcher's exchanges.
func (f *Fetcher) Recorder() *Recorder { return &Recorder{Site: f.Site, Source: f.Source} }

// Latest is [Recorder.Latest].
func (f *Fetcher) Latest(url string) (*resume.Record, error) { return f.Recorder().Latest(url) }

// Original is [Recorder.Original].
func (f *Fetcher) Original(of *resume.Record) (*resume.Record, error) {
	return f.Recorder().Original(of)
}

// Entry is [Recorder.Entry], for what [Fetcher.Get] gave and was given.
func (f *Fetcher) Entry(x *Exchange, earlier *resume.Record) (*capture.Entry, error) {
	return f.Recorder().Entry(x, earlier)
}

// revisionOf spells a response's validators. Each capture keeps its own, since a
// revisit has no head and its original's may be out of date.
func revisionOf(head *record.HTTPHead) string {
	validators := url.Values{}
	for key, name := range map[string]string{"etag": "ETag", "modified": "Last-Modified"} {
		if value := head.Fields.Get(name); value != "" && len(value) <= 256 && httpguts.ValidHeaderFieldValue(value) {
			validators.Set(key, value)
		}
	}
	return validators.Encode()
}

func conditionsFor(earlier *resume.Record) (conditions record.Fields) {
	if earlier == nil || earlier.Digest == record.EmptyDigest {
		return nil
	}
	validators, _ := url.ParseQuery(earlier.Revision) // revisionOf wrote it
	if etag := validators.Get("etag"); etag != "" {
		conditions.Add("If-None-Match", etag)
	}
	if date := validators.Get("modified"); date != "" {
		conditions.Add("If-Modified-Since", date)
	}
	return conditions
}
