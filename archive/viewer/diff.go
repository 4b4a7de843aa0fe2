package viewer

import (
	"bytes"
	"cmp"
	"io"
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
	Folder     folder
	Source     bool // compare markup, not what a reader sees
	A, B       side
	Comparison *comparison // nil unless both sides are text
}

// A side is one of the two captures.
type side struct {
	reader.Neighbours
	Capture           reader.Capture
	Status            int
	IsHTML            bool
	IsBinary, IsImage bool
	TooLarge          bool
	lines             []string
}

// SamePayload reports whether the two captures hold the same bytes.
func (p diffPage) SamePayload() bool { return p.A.Capture.PayloadID() == p.B.Capture.PayloadID() }

// diff compares the captures nearest to two dates. Without b that is the
// latest, and without a the version before b.
func diff(r request) (any, error) {
	url, err := findPage(r)
	if err != nil {
		return nil, err
	}
	p := diffPage{Folder: folderOf(url), Source: r.Get("of") == "source"}
	if p.B, err = readSide(r.reader, url, cmp.Or(r.Get("b"), "9999"), p.Source); err != nil {
		return nil, err
	}
	before := cmp.Or(r.Get("a"), p.B.EarlierChange.Timestamp, p.B.Capture.Timestamp)
	if p.A, err = readSide(r.reader, url, before, p.Source); err != nil {
		return nil, err
	}
	p.URL = p.B.Capture.URL
	if !p.A.IsBinary && !p.B.IsBinary && !p.A.TooLarge && !p.B.TooLarge {
		p.Comparison = compare(p.A.lines, p.B.lines)
	}
	return p, nil
}

func readSide(r *reader.Reader, url, date string, source bool) (s side, err error) {
	if s.Capture, err = nearestVersion(r, url, date); err != nil {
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
	return s, s.readText(resp, source)
}

// nearestVersion differs from [reader.Reader.Nearest] in minding neither the
// scheme nor "www", as a timeline does not.
func nearestVersion(r *reader.Reader, url, date string) (best reader.Capture, err error) {
	_, last, err := cdxj.Period(date)
	if err != nil {
		return best, badRequest(err.Error())
	}
	when, _ := cdxj.ParseTimestamp(last) // Period's are sound
	for v, err := range r.History(url) {
		if err != nil {
			return best, err
		}
		if v.Timestamp <= last || best.URL == "" || v.Time().Sub(when) < when.Sub(best.Time()) {
			best = v.Capture
		}
		if v.Timestamp >= last {
			break
		}
	}
	return best, nil
}

func (s *side) readText(resp *reader.Response, source bool) error {
	decoder, err := page.NewDecoder(resp, s.Capture.URL, resp.ContentType(), page.DecodeOptions{})
	if err != nil {
		return err
	}
	if s.IsHTML, s.IsBinary = decoder.Format == media.HTML, decoder.Format == media.Binary; s.IsBinary {
		return nil
	}
	body, err := io.ReadAll(io.LimitReader(decoder, maxDiffBytes+1))
	if s.TooLarge = len(body) > maxDiffBytes; s.TooLarge || err != nil {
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
	if s.TooLarge = strings.Count(text, "\n") > maxDiffLines; !s.TooLarge {
		for line := range strings.Lines(text) {
			s.lines = append(s.lines, strings.TrimRight(line, "\r\n"))
		}
	}
	return nil
}
