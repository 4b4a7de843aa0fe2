package reader

import (
	"fmt"
	"iter"
	"net/http"
	"strings"
	"time"

	"sitewarc/archive/record"
	"sitewarc/archive/weburl"
	"sitewarc/cdxj"
)

// Capture is a URL at one moment, as an index describes it. A revisit has no
// type of its own and often no status; [Reader.Describe] finds them.
type Capture struct {
	cdxj.Line
	Place
	index int
}

// Captures is a stream in index order: by SURT key, then by date. An error ends it.
type Captures = iter.Seq2[Capture, error]

// Time returns when the capture was made.
func (c Capture) Time() time.Time {
	t, _ := cdxj.ParseTimestamp(c.Timestamp) // the zero time suits a date that is none
	return t
}

// Is reports whether c is of this very URL, not one that only shares its key.
func (c Capture) Is(url string) bool {
	return c.URL == url || weburl.Normal(weburl.TargetURI(c.URL)) == weburl.Normal(weburl.TargetURI(weburl.WithScheme(url)))
}

// Page returns the identity of c's page, as [weburl.Page] gives it. The replies to
// each different POST make a page of their own.
func (c Capture) Page() string {
	if cdxj.HasMethod(c.Key) {
		return c.Key
	}
	return weburl.Page(c.URL)
}

// PageOf returns the [Capture.Page] of the captures that url asks for.
func PageOf(url string) string {
	if cdxj.HasMethod(url) {
		return KeyOf(url)
	}
	return weburl.Page(url)
}

// PayloadKey spells a digest so that equal payloads have equal keys, whichever
// tool wrote it.
func PayloadKey(digest string) string {
	if normal := record.NormalDigest(digest); normal != "" {
		return normal
	}
	return strings.ToLower(digest)
}

// PayloadID returns a string that captures share only if they have the same
// payload. Where an index cannot tell, it is the capture's own.
func (c Capture) PayloadID() string {
	// After a 304, Heritrix states the digest of the body that it did not get.
	if key := PayloadKey(c.Digest); key != "" && (key != record.EmptyDigest || !c.IsRevisit()) {
		return key
	}
	return c.Timestamp + " " + c.URL
}

// All returns every capture.
func (r *Reader) All() Captures { return r.Keys("", "") }

// Versions returns the captures of url's page and of the other pages that share its
// key, oldest first. [Capture.Page] tells them apart. The replies to a POST are found
// by [cdxj.Request.URL].
func (r *Reader) Versions(url string) Captures { return r.Keys(KeyOf(url)+" ", "") }

// Keys returns the captures whose index line starts with prefix, from the
// first whose line does not sort before start. A capture that is stored more
// than once is returned once, and one that was taken down not at all. The keys are those of [KeyOf].
func (r *Reader) Keys(prefix, start string) Captures {
	return r.capturesOf(r.pageLines(prefix, start))
}

func (r *Reader) capturesOf(lines cdxj.Lines) Captures {
	return r.distinctCaptures(r.withoutTakenDown(r.parseCaptures(lines)))
}

func (r *Reader) parseCaptures(lines cdxj.Lines) Captures {
	return func(yield func(Capture, error) bool) {
		for line, err := range lines {
			var c Capture
			if err == nil {
				c, err = r.parseCapture(line)
			}
			if err == nil {
				var isCapture bool
				c, isCapture = r.confirm(c)
				if !isCapture {
					continue
				}
			}
			if !yield(c, err) || err != nil {
				return
			}
		}
	}
}

// Identity returns what tells a capture from the others of its second: its URL,
// payload and status, and a redirect's target, which costs a read.
func (r *Reader) Identity(c Capture) string {
	status, location := c.Status, ""
	if c.HasContent() {
		status = http.StatusOK // a revisit need not say
	}
	if record.IsRedirect(status) {
		location = r.location(c)
	}
	return fmt.Sprint(weburl.Normal(c.URL), " ", PayloadKey(c.Digest), " ", status, " ", location)
}

// distinctCaptures drops the repeats of a second and an identity.
func (r *Reader) distinctCaptures(captures Captures) Captures {
	return func(yield func(Capture, error) bool) {
		var first Capture // of those with one key and second
		seen := map[string]bool{}
		for c, err := range captures {
			if err == nil && c.Timestamp == first.Timestamp && c.Key == first.Key {
				if len(seen) == 0 {
					seen[r.Identity(first)] = true
				}
				identity := r.Identity(c)
				if seen[identity] {
					continue
				}
				seen[identity] = true
			} else {
				first = c
				clear(seen)
			}
			if !yield(c, err) {
				return
			}
		}
	}
}

// Prefix returns the captures whose URL starts with prefix, whatever their
// scheme, case or "www". An empty prefix gives them all.
func (r *Reader) Prefix(prefix string) Captures {
	if prefix == "" {
		return r.All()
	}
	base, query, hasQuery := strings.Cut(weburl.TargetURI(weburl.WithScheme(prefix)), "?")
	key := KeyOf(base)
	// A key loses its trailing slash and sorts its query, so these need a second look.
	folder := strings.HasSuffix(base, "/") && !strings.HasSuffix(key, "/")
	matches := func(c Capture) bool {
		rest := c.Key[len(key):]
		path, itsQuery, _ := strings.Cut(c.URL, "?")
		samePath := rest == "" || rest[0] == '?'
		if hasQuery {
			_, pageQuery, _ := strings.Cut(c.Page(), "?")
			starts := func(s string) bool { return strings.HasPrefix(strings.ToLower(s), strings.ToLower(query)) }
			return samePath && (starts(itsQuery) || starts(pageQuery))
		}
		return !folder || samePath && strings.HasSuffix(path, "/") || strings.HasPrefix(rest, "/")
	}
	return func(yield func(Capture, error) bool) {
		for c, err := range r.Keys(key, "") {
			if (err != nil || matches(c)) && !yield(c, err) {
				return
			}
		}
	}
}
