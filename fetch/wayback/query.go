package wayback

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strings"
	"unicode/utf8"

	"sitewarc/archive/record"
	"sitewarc/archive/weburl"
	"sitewarc/fetch/polite"
)

// prefixQuery asks for everything under the seed, and a little more: the final
// slash is left off, because the key of "/docs/" itself has none.
func prefixQuery(o Options) url.Values {
	seed := o.Filter.Seed
	query := url.Values{"url": {seed.Authority() + cmp.Or(strings.TrimRight(seed.Path, "/"), "/")}, "matchType": {"prefix"}}
	if seed.Port != "" {
		query.Set("url", seed.Scheme+"://"+query.Get("url")) // or the host would pass for a scheme
	}
	if o.Filter.Subdomains {
		query = url.Values{"url": {weburl.Site(seed.URL)}, "matchType": {"domain"}}
	}
	for name, value := range map[string]string{"from": o.From, "to": o.until()} {
		if value != "" {
			query.Set(name, value)
		}
	}
	return query
}

// query asks the archive's index, and passes the body of a 200 to read.
func (a *Archive) query(ctx context.Context, path string, query url.Values, read func(io.Reader) error) error {
	resp, err := a.client.Get(ctx, polite.Request{URL: a.base + path + "?" + query.Encode(), Header: a.headerAccepting("gzip"), Service: a.cdx})
	if err != nil {
		return err
	}
	defer resp.Body.Close()
	if resp.Head.Status != http.StatusOK {
		return a.refusal(resp.Head, query)
	}
	const anySize = 1 << 40 // a listing streams, so only its rows are bounded
	body, err := record.Decode(resp.Body, resp.Head.Codings(), anySize)
	if err != nil {
		return unreadable(err)
	}
	defer body.Close()
	return read(&asciiReader{r: body})
}

// refusal explains a status that asking again would not change.
func (a *Archive) refusal(head *record.HTTPHead, query url.Values) error {
	status := &polite.StatusError{Status: head.Status}
	switch {
	case head.Status == http.StatusRequestTimeout:
		return &polite.Transient{Err: status}
	case head.Status == http.StatusNotFound && a.api == Pywb && strings.Contains(head.Fields.Get("Content-Type"), "json"):
		return errNoCaptures
	case head.Status == http.StatusForbidden && isExclusion(head):
		return polite.Failf("the site is excluded from the archive (%w); only the archive's staff can lift that", status)
	case head.Status == http.StatusForbidden:
		return polite.Failf("the query is restricted, or the site is excluded from the archive (%w); a narrower seed may be allowed", status)
	case head.Fields.Get("Location") != "":
		return polite.Failf("%s redirects to %q (%w); give the archive's own address as --source", a.base, head.Fields.Get("Location"), status)
	case query.Has("resumeKey"):
		return polite.Failf("the archive refuses to go on with the listing (%w); --no-resume lists again from the start", status)
	}
	return polite.Failf("%s does not answer as a %s archive does (%w); check --source and --source-api", a.base, a.api, status)
}

// unreadable is the error for a notice in place of a listing, or a listing cut short.
func unreadable(err error) error {
	return polite.Retryf("the archive's reply is not a whole listing: %w", err)
}

// asciiReader percent-encodes bytes beyond ASCII. In a listing they occur only in
// URLs, where decoding the JSON would replace those that are not UTF-8.
type asciiReader struct {
	r       io.Reader
	pending []byte
}

func (a *asciiReader) Read(p []byte) (int, error) {
	if len(a.pending) == 0 {
		n, err := a.r.Read(p)
		if n == 0 {
			return 0, err // an error that came with bytes is returned again by the next read
		}
		for _, c := range p[:n] {
			if c < utf8.RuneSelf {
				a.pending = append(a.pending, c)
			} else {
				a.pending = fmt.Appendf(a.pending, "%%%02X", c)
			}
		}
	}
	n := copy(p, a.pending)
	a.pending = a.pending[:copy(a.pending, a.pending[n:])]
	return n, nil
}
