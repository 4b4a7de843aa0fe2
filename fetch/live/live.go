package live

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"slices"
	"time"

	"golang.org/x/net/http/httpguts"

	"sitewarc/archive/capture"
	"sitewarc/archive/parallel"
	"sitewarc/archive/record"
	"sitewarc/archive/site"
	"sitewarc/archive/weburl"
	"sitewarc/fetch/polite"
	"sitewarc/fetch/wire"
	"sitewarc/resume"
)

// DefaultMaxBodySize is where a live response is cut unless the operator says otherwise.
const DefaultMaxBodySize = 4_000_000_000

// Fetcher captures responses from live servers for a site. It keeps the operator's
// credentials to their host and out of the records, and lets no page lead it into
// a private network. It is safe for concurrent use.
type Fetcher struct {
	Client *polite.Client
	Site   *site.Site
	Source string // marks the records, which deduplicate among themselves
	// Session knows the seed's own host, which alone may have a private address.
	Session      *Session
	AllowPrivate bool
	MaxBodySize  int64 // [DefaultMaxBodySize] if 0

	anonymous bool
}

// Anonymous returns a fetcher whose requests carry none of the operator's credentials.
// It keeps cookies of its own, so what a site tells it cannot end the member's session.
func (l *Fetcher) Anonymous() *Fetcher {
	guest := *l
	guest.anonymous = true
	return &guest
}

// Exchange is a live response that has arrived whole, or up to the size limit.
// Nothing in it but the payload holds a credential.
type Exchange struct {
	Draft   capture.Draft
	Head    *record.HTTPHead
	Payload *capture.Payload
}

// Close discards the payload.
func (c *Exchange) Close() error { return c.Payload.Close() }

// Latest returns this source's newest capture of a URL, or nil.
func (l *Fetcher) Latest(url string) (*resume.Record, error) {
	return l.find(url, func(resume.Record) bool { return true })
}

func (l *Fetcher) find(url string, wanted func(resume.Record) bool) (*resume.Record, error) {
	for rec, err := range l.Site.State().CapturesOf(site.KeysOf(url)) {
		if err != nil {
			return nil, err
		}
		if rec.Source == l.Source && wanted(rec) {
			return &rec, nil
		}
	}
	return nil, nil
}

// Get makes one attempt at a request, and follows no redirect. Given an earlier
// capture, it asks only for a newer version, and may get a 304. A 408, 429 or 5xx
// is never a capture: see [polite.Client.Get]. The caller closes the capture.
func (l *Fetcher) Get(ctx context.Context, req polite.Request, earlier *resume.Record) (*Exchange, error) {
	target, _ := weburl.Split(req.URL)
	conditions := conditionsFor(earlier)
	req.PublicOnly = !l.AllowPrivate && !l.Session.seed.Owns(target)
	req.Header = l.Session.sign(target, slices.Concat(
		record.Fields{{Name: "Accept", Value: "*/*"}, {Name: "Accept-Encoding", Value: "identity"}}, req.Header, conditions), l.anonymous)
	resp, err := l.Client.Get(ctx, req)
	if errors.Is(err, wire.ErrNotPublic) {
		return nil, fmt.Errorf("%w; --allow-private permits it", err)
	}
	if err != nil {
		return nil, err
	}
	defer resp.Body.Close()
	if status := resp.Head.Status; status == http.StatusRequestTimeout || status == http.StatusNotModified && conditions == nil {
		return nil, &polite.Transient{Err: &polite.StatusError{Status: status}}
	}
	l.Session.remember(target, resp.Head, l.anonymous)
	c := &Exchange{
		Draft: capture.Draft{URL: req.URL, Date: time.Now(), Source: l.Source, Request: l.Session.redactRequest(resp.Request)},
		Head:  l.Session.redactResponse(resp.Head), Payload: l.Site.NewPayload(),
	}
	if err := c.receive(resp.Body, cmp.Or(l.MaxBodySize, DefaultMaxBodySize)); err != nil {
		_ = c.Close()
		return nil, err
	}
	switch {
	case c.Head.Status == http.StatusNotModified:
		c.Draft.Revision = earlier.Revision
	case c.Head.Status == http.StatusOK && c.Draft.Truncated == "":
		c.Draft.Revision = revisionOf(c.Head)
	}
	return c, nil
}

// streamSample is how long a live stream, such as a webcam's, is recorded.
const streamSample = 10 * time.Second

// isStream reports whether a head announces a body that never ends. A slow one
// would take days to reach any limit of size.
func isStream(head *record.HTTPHead) bool {
	mediaType := record.MediaType(head.Fields.Get("Content-Type"))
	return mediaType == "multipart/x-mixed-replace" || mediaType == "text/event-stream" || head.Fields.Get("Icy-Name") != ""
}

func (c *Exchange) receive(body io.Reader, limit int64) error {
	if isStream(c.Head) {
		sample, cancel := context.WithTimeout(context.Background(), streamSample)
		defer cancel()
		_, err := io.Copy(c.Payload, io.LimitReader(parallel.Interruptible(sample, body), limit))
		if _, transient := errors.AsType[*polite.Transient](err); sample.Err() != nil && (transient || errors.Is(err, sample.Err())) {
			c.Draft.Truncated = "time"
			return nil
		}
		if limit -= c.Payload.Size(); err != nil {
			return err
		}
	}
	if n, err := io.Copy(c.Payload, io.LimitReader(body, limit)); n < limit || err != nil {
		return err
	}
	if n, err := io.CopyN(io.Discard, body, 1); n > 0 || !errors.Is(err, io.EOF) {
		c.Draft.Truncated = "length"
	}
	return nil
}

// Entry makes a capture's records: a revisit, if it has the payload of earlier,
// which is what Get was given.
func (l *Fetcher) Entry(c *Exchange, earlier *resume.Record) (*capture.Entry, error) {
	profile := capture.IdenticalPayload
	switch {
	case c.Head.Status == http.StatusNotModified:
		profile = capture.NotModified
	case earlier == nil, c.Head.Status != http.StatusOK, c.Draft.Truncated != "", c.Payload.Size() == 0, c.Payload.Digest() != earlier.Digest:
		return l.Site.Response(c.Draft, c.Head, c.Payload)
	}
	original, err := l.Original(earlier)
	switch {
	case err != nil:
		return nil, err
	case original == nil && profile == capture.NotModified:
		return nil, polite.Failf("the version that the server calls unchanged is not stored: --no-dedup downloads it again")
	case original == nil, profile == capture.IdenticalPayload && original.MIME != record.MediaType(c.Head.Fields.Get("Content-Type")):
		return l.Site.Response(c.Draft, c.Head, c.Payload)
	}
	return l.Site.Revisit(c.Draft, profile, original)
}

// Original returns the 200 that holds a capture's payload, which a revisit of the
// same URL may refer to, or nil.
func (l *Fetcher) Original(of *resume.Record) (*resume.Record, error) {
	return l.find(of.URL, func(rec resume.Record) bool {
		return rec.Type == "response" && rec.Status == http.StatusOK && rec.Digest == of.Digest
	})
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
