// Package dump is the source that takes a site's history from a web archive.
//
// An [Archive] is a [Lister], which says what captures there are, and a [Retriever],
// which gets one. Packages wayback, commoncrawl and memento have those. All the rest is
// here, the same for every archive: choosing captures, downloading each payload once,
// checking that a reply is the capture that was listed, and finding requisites.
//
// [Stages] turns archives and options into the work of a run.
package dump

import (
	"context"
	"errors"
	"io"
	"strings"

	"sitewarc/archive/capture"
	"sitewarc/archive/record"
	"sitewarc/archive/weburl"
	"sitewarc/fetch/polite"
)

// sourceName marks the records of this source, whichever archive they came from, so
// that they share their payloads.
const sourceName = "wayback"

// Archive is a web archive.
type Archive struct {
	Lister
	Retriever

	Name string  // for people
	Key  string  // sets its listings apart in a site's state, so it must never change
	Rate float64 // downloads a second, for estimates

	// KnownURLsOnly says that it answers only exact queries.
	KnownURLsOnly bool
	// Unsorted says that the rows of one URL may come in several parts of a listing.
	Unsorted bool
	// NeedsRow says that it can retrieve only a row that it has listed.
	NeedsRow bool
}

// Lister lists an archive's captures.
type Lister interface {
	// List passes the rows of a query to yield in batches, ordered by key and date, and
	// returns yield's error at once. A batch never ends within a key's second. With each
	// comes a cursor from which List can go on after it. The first cursor is "".
	// The rows may be more than were asked for.
	List(ctx context.Context, q Query, cursor string, yield func(rows []Row, next string) error) error
}

// Match says which URLs a query takes.
type Match string

// The kinds of match, as CDX servers name them.
const (
	Exact  Match = "exact"
	Prefix Match = "prefix"
	Domain Match = "domain"
)

// Query asks for the captures of some URLs.
type Query struct {
	URL      string
	Match    Match
	From, To string // 14 digits, inclusive; "" for no bound
	// Near, if set, says that only some captures around this date are needed.
	Near string
}

// Retriever gets an archive's captures.
type Retriever interface {
	// Get asks for a capture. If the archive has none of that second, it may answer with
	// the nearest. It follows no redirect. The caller closes the reply.
	Get(ctx context.Context, r Row) (*Reply, error)
	// SourceURI returns the address that Get asks.
	SourceURI(r Row) string
}

// ErrAbsent is the cause when an archive has nothing to give for a URL.
var ErrAbsent = errors.New("the archive does not serve it")

// Reply is a capture whose payload has not been read, or else a pointer to one.
type Reply struct {
	URL       string // "" if the archive does not name it
	Timestamp string
	Where     string // that of the row, if it has one
	// Head is what the origin sent. It is nil if the archive only points to this
	// capture, in place of the one that was asked for.
	Head *record.HTTPHead
	Body
}

// Body is the unread part of a [Reply].
type Body interface {
	// Read downloads the payload. The digest that its row lists, if any, is the evidence
	// for what the archive holds. The caller closes the payload.
	Read(b capture.Builder, listedDigest string, at polite.Attempt) (*Content, error)
	// Neighbours returns the dates of the URL's captures before and after this one, and
	// of its first and last, as far as the reply names them.
	Neighbours() (beside, ends []string)
	io.Closer
}

// Content is a response as the origin sent it.
type Content struct {
	Head      *record.HTTPHead
	Payload   *capture.Payload
	Truncated string // the value of WARC-Truncated
}

// isOf reports whether the capture is of url, as far as the reply tells.
func (r *Reply) isOf(url string) bool { return r.URL == "" || sameURL(r.URL, url) }

// rowFor returns the capture that the reply is, url having been asked for.
func (r *Reply) rowFor(url string) Row {
	if !r.isOf(url) {
		url = r.URL
	}
	return Row{URL: url, Timestamp: r.Timestamp, Where: r.Where}
}

// sameURL compares through the escaping that replay adds to the URLs it names,
// which may be doubled, or HTML's.
func sameURL(a, b string) bool {
	plain := func(url string) string {
		url = strings.ReplaceAll(weburl.Normal(url), "&amp;", "&")
		for previous := ""; url != previous; {
			previous, url = url, weburl.Unescape(url)
		}
		return strings.TrimSuffix(url, "?")
	}
	return a == b || plain(a) == plain(b)
}
