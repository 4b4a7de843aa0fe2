package dump

import (
	"context"
	"errors"
	"io"
	"net/http"
	"slices"
	"strings"

	"sitewarc/archive/record"
	"sitewarc/fetch/polite"
)

// Server is one of an archive's addresses, with the limits that we keep to there.
type Server struct {
	Client  *polite.Client
	URL     string        // without credentials or a final slash
	Header  record.Fields // its credentials, if it has any
	Service polite.Service
}

// Request returns a GET of url that accepts the given content codings.
func (s Server) Request(url, codings string) polite.Request {
	header := record.Fields{{Name: "Accept", Value: "*/*"}, {Name: "Accept-Encoding", Value: codings}}
	return polite.Request{URL: url, Header: slices.Concat(header, s.Header), Service: s.Service}
}

// Causes of a listing's failure, for which the user may have a remedy.
var (
	ErrNotAnArchive  = errors.New("does not answer as such an archive does")
	ErrRedirected    = errors.New("redirects")
	ErrReplyTooLarge = errors.New("the archive's reply is over the limit")
)

// Refusal is a reply to a query with a status other than 200.
type Refusal struct {
	*polite.StatusError
	ContentType string
}

func (r *Refusal) Unwrap() error { return r.StatusError }

// Query asks the server for url, and passes the decoded body of a 200 to read. The
// error for any other status wraps a [Refusal].
func (s Server) Query(ctx context.Context, url string, read func(io.Reader) error) error {
	resp, err := s.Client.Get(ctx, s.Request(url, "gzip"))
	if err != nil {
		return err
	}
	defer resp.Body.Close()
	if resp.Head.Status != http.StatusOK {
		return s.explain(resp.Head)
	}
	const anySize = 1 << 40 // a listing streams, so only its rows are bounded
	body, err := record.Decode(resp.Body, resp.Head.Codings(), anySize)
	if err != nil {
		return Unreadable(err)
	}
	defer body.Close()
	return read(body)
}

func (s Server) explain(head *record.HTTPHead) error {
	refusal := &Refusal{&polite.StatusError{Status: head.Status}, head.Fields.Get("Content-Type")}
	switch location := head.Fields.Get("Location"); {
	case head.Status == http.StatusRequestTimeout:
		return &polite.Transient{Err: refusal}
	case head.Status == http.StatusForbidden && IsExclusion(head):
		return polite.Failf("the site is excluded from the archive (%w); only the archive's staff can lift that", refusal)
	case head.Status == http.StatusForbidden:
		return polite.Failf("the query is restricted, or the site is excluded from the archive (%w); a narrower seed may be allowed", refusal)
	case location != "":
		return polite.Failf("%s %w to %q (%w)", s.URL, ErrRedirected, location, refusal)
	}
	return polite.Failf("%s %w (%w)", s.URL, ErrNotAnArchive, refusal)
}

// IsExclusion reports whether a reply says that the archive's staff have blocked a site.
func IsExclusion(head *record.HTTPHead) bool {
	return strings.Contains(head.Fields.Get("X-Archive-Wayback-Runtime-Error"), "AccessControl")
}

// Unreadable returns the error for a notice in place of a listing, or a listing cut short.
func Unreadable(err error) error {
	return polite.Retryf("the archive's reply is not a whole listing: %w", err)
}
