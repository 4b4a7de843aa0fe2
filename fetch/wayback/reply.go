package wayback

import (
	"bytes"
	"errors"
	"io"
	"net/http"
	"regexp"
	"slices"
	"strings"

	"sitewarc/archive/capture"
	"sitewarc/archive/record"
	"sitewarc/archive/weburl"
	"sitewarc/cdxj"
	"sitewarc/fetch/polite"
)

// reply is an answer from replay. It is a capture only if it has a
// Memento-Datetime; its status says nothing about that.
type reply struct {
	*polite.Response
	api       API
	timestamp string // of the capture; "" if the reply is the archive's own
	original  string // the capture's URL, if the reply names it
}

var (
	mementoLink = regexp.MustCompile(`/(\d{14})/[^>]*>\s*;\s*rel="([a-z ]+)memento"`)
	replayLink  = regexp.MustCompile(`^(?:(?:https?:)?//[^/]+)?(?:/[^/?]+)+?/(\d{14})(?:[a-z]{2}_)?/(.+)$`)
)

func newReply(resp *polite.Response, api API) *reply {
	r := &reply{Response: resp, api: api}
	if date, err := http.ParseTime(resp.Head.Fields.Get("Memento-Datetime")); err == nil {
		r.timestamp = cdxj.Timestamp(date)
	}
	for _, link := range resp.Head.Fields.Values("Link") {
		if url := originalIn(link); url != "" {
			r.original = weburl.TargetURI(url)
		}
	}
	return r
}

// originalIn returns the URL that a Link field calls the original, or "". It may
// hold commas and angle brackets.
func originalIn(field string) string {
	before, _, named := strings.Cut(field, `rel="original"`)
	before, closed := strings.CutSuffix(strings.TrimRight(before, "; \t"), ">")
	if !named || !closed {
		return ""
	}
	if end := strings.LastIndex(before, `",`); end >= 0 { // of the link before it
		before = before[end:]
	}
	_, url, _ := strings.Cut(before, "<")
	return url
}

// isOf reports whether the capture is of url, as far as the reply tells.
func (r *reply) isOf(url string) bool { return r.original == "" || sameURL(r.original, url) }

// rowFor returns the capture that the reply is, url having been asked for.
func (r *reply) rowFor(url string) row {
	if !r.isOf(url) {
		url = r.original
	}
	return row{URL: url, Timestamp: r.timestamp}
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

// redirect returns the capture that the archive's own redirect leads to.
func (r *reply) redirect() (timestamp, url string, ok bool) {
	if r.timestamp != "" {
		return "", "", false
	}
	m := replayLink.FindStringSubmatch(r.Head.Fields.Get("Location"))
	if m == nil {
		return "", "", false
	}
	return m[1], weburl.TargetURI(m[2]), true
}

// mementos returns the dates of the URL's other captures that the reply links to by
// one of the given relations, such as "prev".
func (r *reply) mementos(relations ...string) []string {
	var dates []string
	for _, m := range mementoLink.FindAllStringSubmatch(r.Head.Fields.Get("Link"), -1) {
		if slices.ContainsFunc(relations, func(relation string) bool { return strings.Contains(m[2], relation) }) {
			dates = append(dates, m[1])
		}
	}
	return dates
}

// errAbsent is the cause when the archive has nothing to give for a URL.
var errAbsent = errors.New("the archive does not serve it")

// explainNotice gives the error for a 200 or a 403 that is no capture. Unless it
// says that the site is excluded, it may be a block that passes.
func explainNotice(resp *polite.Response) error {
	excluded := polite.Failf("%w: the site is excluded", errAbsent)
	if isExclusion(resp.Head) {
		return excluded
	}
	if body, err := record.Decode(resp.Body, resp.Head.Codings(), 0); err == nil {
		defer body.Close()
		notice, _ := io.ReadAll(io.LimitReader(body, 1<<20)) // whatever arrived will do
		if bytes.Contains(notice, []byte("has been excluded")) {
			return excluded
		}
	}
	return polite.Retryf("the archive sent a notice in place of the capture: HTTP %d without Memento-Datetime", resp.Head.Status)
}

func isExclusion(head *record.HTTPHead) bool {
	return strings.Contains(head.Fields.Get("X-Archive-Wayback-Runtime-Error"), "AccessControl")
}

// refusal explains a reply that is neither a capture nor a redirect to one.
func (r *reply) refusal() error {
	status := &polite.StatusError{Status: r.Head.Status}
	switch r.Head.Status {
	case http.StatusRequestTimeout:
		return &polite.Transient{Err: status}
	case http.StatusNotFound, http.StatusBadRequest, http.StatusRequestURITooLong, http.StatusUnavailableForLegalReasons:
		return polite.Failf("%w: %w", errAbsent, status)
	}
	return polite.Failf("the archive's reply is no capture: %w", status)
}

// archivedHead rebuilds the head that the origin sent, as far as replay keeps it.
func (r *reply) archivedHead() *record.HTTPHead {
	head := &record.HTTPHead{Proto: "HTTP/1.1", Status: r.Head.Status, Reason: r.Head.Reason}
	for _, field := range r.Head.Fields {
		prefix := len(capture.OrigPrefix)
		switch {
		case len(field.Name) > prefix && strings.EqualFold(field.Name[:prefix], capture.OrigPrefix):
			// Where replay sends both, the bare header is the one that holds.
			if name := field.Name[prefix:]; !isEntityField(name) || r.Head.Fields.Get(name) == "" {
				head.Fields.Add(name, field.Value)
			}
		case field.Is("Location") && r.api == Wayback:
			if m := replayLink.FindStringSubmatch(field.Value); m != nil {
				field.Value = m[2]
			}
			head.Fields.Add(field.Name, field.Value)
		case r.relays(field):
			head.Fields.Add(field.Name, field.Value)
		}
	}
	return head
}

// relays reports whether a field without the prefix is the origin's. Wayback
// prefixes all but a few, and pywb only a few.
func (r *reply) relays(field record.Field) bool {
	if r.api == Wayback {
		return isEntityField(field.Name)
	}
	own := []string{
		"Connection", "Content-Length", "Content-Location", "Content-Security-Policy", "Date", "Keep-Alive",
		"Memento-Datetime", "Preference-Applied", "Server", "Transfer-Encoding",
	}
	return !slices.ContainsFunc(own, field.Is) && (!field.Is("Link") || originalIn(field.Value) == "")
}

func isEntityField(name string) bool {
	return slices.ContainsFunc([]string{"Content-Type", "Content-Encoding", "Content-Disposition", "Content-Range", "Location"}, record.Field{Name: name}.Is)
}
