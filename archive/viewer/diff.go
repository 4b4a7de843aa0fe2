package viewer

import (
	"bytes"
	"cmp"
	"io"
	"regexp"
	"strings"

	"sitewarc/archive/media"
	"sitewarc/archive/page"
	"sitewarc/archive/reader"
	"sitewarc/cdxj"
)

// Limits on each side of a comparison.
const (
	maxDiffBytes = 4 << 20
	maxDiffLines = 20_000
)

type diffPage struct {
	URL        string
	Trail      trail
	Source     bool // compare markup, not what a reader sees
	A, B       side
	Comparison *comparison // nil unless both sides are text
}

// A side is one of the two captures.
type side struct {
	reader.Neighbours
	Capture           reader.Capture
	Status            int
	Target            string // of a redirect
	IsHTML            bool
	IsBinary, IsImage bool
	TooLarge          bool
	lines             []string
}

// SamePayload reports whether the two captures hold the same bytes.
func (p diffPage) SamePayload() bool { return p.A.Capture.PayloadID() == p.B.Capture.PayloadID() }

// SameReply reports whether the two captures have the same status, and redirect to the same place.
func (p diffPage) SameReply() bool { return p.A.Status == p.B.Status && p.A.Target == p.B.Target }

// diff compares the captures that a and b name, as [findCapture] reads them.
// Without b it takes the latest, and without a the version before b.
func diff(r request) (any, error) {
	url, err := findPage(r)
	if err != nil {
		return nil, err
	}
	p := diffPage{Trail: trailOf(url), Source: r.Get("of") == "source"}
	if p.B, err = readSide(r.reader, url, cmp.Or(r.Get("b"), "9999"), p.Source); err != nil {
		return nil, err
	}
	before := cmp.Or(r.Get("a"), p.B.EarlierChange.Timestamp, p.B.Capture.Timestamp)
	if p.A, err = readSide(r.reader, url, before, p.Source); err != nil {
		return nil, err
	}
	p.URL = lookupURL(p.B.Capture)
	if !p.A.IsBinary && !p.B.IsBinary && !p.A.TooLarge && !p.B.TooLarge {
		p.Comparison = compare(p.A.lines, p.B.lines)
	}
	return p, nil
}

func readSide(r *reader.Reader, url, when string, source bool) (s side, err error) {
	if s.Capture, err = findCapture(r, url, when); err != nil {
		return s, err
	}
	if s.Neighbours, err = r.Neighbours(s.Capture); err != nil {
		return s, err
	}
	resp, err := r.Open(s.Capture)
	if err != nil {
		return s, err
	}
	defer resp.Close()
	s.Status, s.IsImage = resp.Head.Status, strings.HasPrefix(strings.ToLower(resp.ContentType()), "image/")
	s.Target = redirectTarget(s.Capture.URL, resp.Head)
	return s, s.readText(resp, source)
}

// captureRef names a capture among those of its page. The timestamp alone would not do,
// since a redirect from http to https is often captured in the same second as its target.
func captureRef(c reader.Capture) string { return c.Timestamp + " " + c.URL }

var (
	refPattern = regexp.MustCompile(`^(\d{14}) (.+)$`)
	// minutePattern is how a browser sends a date and time whose seconds are zero.
	minutePattern = regexp.MustCompile(`^\d{4}-\d\d-\d\dT\d\d:\d\d$`)
)

// findCapture returns the capture of url's page that when names. That is a [captureRef],
// or else a date, which names the capture nearest to its end.
func findCapture(r *reader.Reader, url, when string) (reader.Capture, error) {
	spelling := ""
	if ref := refPattern.FindStringSubmatch(when); ref != nil {
		when, spelling = ref[1], ref[2]
	} else if minutePattern.MatchString(when) {
		when += ":00"
	}
	_, timestamp, err := cdxj.Period(when)
	if err != nil {
		return reader.Capture{}, badRequest(err.Error())
	}
	if spelling != "" { // Nearest would prefer any other capture to a redirect within the page
		for c, err := range r.Keys(reader.KeyOf(url)+" "+timestamp, "") {
			if err != nil || c.URL == spelling {
				return c, err
			}
		}
	}
	return r.Nearest(url, timestamp, nil)
}

func (s *side) readText(resp *reader.Response, source bool) error {
	decoder, err := page.NewDecoder(resp, s.Capture.URL, resp.ContentType(), page.DecodeOptions{})
	if err != nil {
		return err
	}
	s.IsHTML, s.IsBinary = decoder.Format == media.HTML, decoder.Format == media.Binary
	if s.IsBinary {
		return nil
	}
	body, err := io.ReadAll(io.LimitReader(decoder, maxDiffBytes+1))
	s.TooLarge = len(body) > maxDiffBytes
	if s.TooLarge || err != nil {
		return err
	}
	text := string(body)
	if s.IsHTML && !source {
		title, visible, err := page.Text(bytes.NewReader(body), "text/html; charset=utf-8")
		if err != nil {
			return err
		}
		text = strings.TrimPrefix(title+"\n"+visible, "\n")
	}
	s.TooLarge = strings.Count(text, "\n") > maxDiffLines
	if !s.TooLarge {
		for line := range strings.Lines(text) {
			s.lines = append(s.lines, strings.TrimRight(line, "\r\n"))
		}
	}
	return nil
}
