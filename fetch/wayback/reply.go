package wayback

import (
	"bytes"
	"io"
	"net/http"
	"regexp"
	"slices"
	"strings"

	"sitewarc/archive/capture"
	"sitewarc/archive/record"
	"sitewarc/archive/weburl"
	"sitewarc/cdxj"
	"sitewarc/fetch/dump"
	"sitewarc/fetch/polite"
)

var (
	mementoLink = regexp.MustCompile(`/(\d{14})/[^>]*>\s*;\s*rel="([a-z ]+)memento"`)
	replayLink  = regexp.MustCompile(`^(?:(?:https?:)?//[^/]+)?(?:/[^/?]+)+?/(\d{14})(?:[a-z]{2}_)?/(.+)$`)
)

// reply says what the response is. It is a capture only if it has a Memento-Datetime;
// its status says nothing about that.
func (b *body) reply() (*dump.Reply, error) {
	date, err := http.ParseTime(b.Head.Fields.Get("Memento-Datetime"))
	if err != nil {
		if m := replayLink.FindStringSubmatch(b.Head.Fields.Get("Location")); m != nil {
			return &dump.Reply{URL: weburl.TargetURI(m[2]), Timestamp: m[1], Body: b}, nil
		}
		return nil, refusal(b.Head)
	}
	b.archived = b.archivedHead()
	r := &dump.Reply{Timestamp: cdxj.Timestamp(date), Head: b.archived, Body: b}
	for _, link := range b.Head.Fields.Values("Link") {
		if url := originalIn(link); url != "" {
			r.URL = weburl.TargetURI(url)
		}
	}
	return r, nil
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

func (b *body) Neighbours() (beside, ends []string) {
	for _, m := range mementoLink.FindAllStringSubmatch(b.Head.Fields.Get("Link"), -1) {
		if strings.Contains(m[2], "prev") || strings.Contains(m[2], "next") {
			beside = append(beside, m[1])
		}
		if strings.Contains(m[2], "first") || strings.Contains(m[2], "last") {
			ends = append(ends, m[1])
		}
	}
	return beside, ends
}

// explainNotice gives the error for a 200 or a 403 that is no capture. Unless it
// says that the site is excluded, it may be a block that passes.
func explainNotice(resp *polite.Response) error {
	excluded := polite.Failf("%w: the site is excluded", dump.ErrAbsent)
	if dump.IsExclusion(resp.Head) {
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

// refusal explains a reply that is neither a capture nor a redirect to one.
func refusal(head *record.HTTPHead) error {
	status := &polite.StatusError{Status: head.Status}
	switch head.Status {
	case http.StatusRequestTimeout:
		return &polite.Transient{Err: status}
	case http.StatusNotFound, http.StatusBadRequest, http.StatusRequestURITooLong, http.StatusUnavailableForLegalReasons:
		return polite.Failf("%w: %w", dump.ErrAbsent, status)
	}
	return polite.Failf("the archive's reply is no capture: %w", status)
}

// archivedHead rebuilds the head that the origin sent, as far as replay keeps it.
func (b *body) archivedHead() *record.HTTPHead {
	head := &record.HTTPHead{Proto: "HTTP/1.1", Status: b.Head.Status, Reason: b.Head.Reason}
	for _, field := range b.Head.Fields {
		prefix := len(capture.OrigPrefix)
		switch {
		case len(field.Name) > prefix && strings.EqualFold(field.Name[:prefix], capture.OrigPrefix):
			// Where replay sends both, the bare header is the one that holds.
			if name := field.Name[prefix:]; !isEntityField(name) || b.Head.Fields.Get(name) == "" {
				head.Fields.Add(name, field.Value)
			}
		case field.Is("Location") && !b.pywb:
			if m := replayLink.FindStringSubmatch(field.Value); m != nil {
				field.Value = m[2]
			}
			head.Fields.Add(field.Name, field.Value)
		case b.relays(field):
			head.Fields.Add(field.Name, field.Value)
		}
	}
	return head
}

// relays reports whether a field without the prefix is the origin's. Wayback
// prefixes all but a few, and pywb only a few.
func (b *body) relays(field record.Field) bool {
	if !b.pywb {
		return isEntityField(field.Name)
	}
	own := []string{
		"Connection", "Content-Length", "Content-Location", "Content-Security-Policy", "Date", "Keep-Alive",
		"Memento-Datetime", "Preference-Applied", "Server", "Transfer-Encoding",
	}
	return !slices.ContainsFunc(own, field.Is) && (!field.Is("Link") || originalIn(field.Value) == "")
}

func isEntityField(name string) bool {
	names := []string{"Content-Type", "Content-Encoding", "Content-Disposition", "Content-Range", "Location"}
	return slices.ContainsFunc(names, record.Field{Name: name}.Is)
}
