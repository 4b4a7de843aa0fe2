package viewer

import (
	"cmp"
	"slices"
	"strings"

	"sitewarc/archive/reader"
)

type timelinePage struct {
	URL         string
	Trail       trail
	OnlyChanges bool

	Captures, Versions int
	First              string
	Latest             reader.Capture // with content, if any has
	Chart              *chart
	Rows               []timelineRow
	A, B               int      // the rows at first chosen for comparing
	Similar            []string // other pages that share the key
	MoreSimilar        bool
	Pager              pager
}

// A timelineRow is one capture.
type timelineRow struct {
	reader.Version
	Number int    // of its content, counting changes
	Before string // when the content that it replaced first appeared
	Lost   bool   // it is a revisit whose original is not to be had
}

func timeline(r request) (any, error) {
	url, err := findPage(r)
	if err != nil {
		return nil, err
	}
	p := timelinePage{URL: url, Trail: trailOf(url), OnlyChanges: r.Get("only") == "changes"}
	days, next := histogram{}, ""
	var lastChange string
	for v, err := range r.reader.History(url) {
		if err != nil {
			return nil, err
		}
		m := p.count(v, lastChange)
		days.add(v.Timestamp, v.HasContent(), v.Changed)
		if v.Changed {
			lastChange = v.Timestamp
		}
		switch {
		case v.Timestamp < r.cursor() || p.OnlyChanges && !v.Changed:
		case len(p.Rows) < rowsPerPage || p.Rows[len(p.Rows)-1].Timestamp == v.Timestamp:
			p.Rows = append(p.Rows, m.described(r.reader))
		default:
			next = cmp.Or(next, v.Timestamp)
		}
	}
	p.choosePair()
	p.Chart, p.Pager = days.chart(), r.pager("/timeline", next)
	return &p, p.findSimilar(r.reader, url)
}

// findPage returns the URL that a request names, as it was captured. If its page has
// no capture, another that shares its key will do.
func findPage(r request) (string, error) {
	url := strings.TrimSpace(r.Get("url"))
	if url == "" {
		return "", badRequest("Choose a URL first: browse for one, or search for it.")
	}
	page, found := reader.PageOf(url), ""
	for c, err := range r.reader.Versions(url) {
		if err != nil || c.Page() == page {
			return lookupURL(c), err
		}
		found = lookupURL(c)
	}
	if found == "" {
		return "", notSaved(url)
	}
	return found, nil
}

// count adds a capture to the page's totals.
func (p *timelinePage) count(v reader.Version, lastChange string) timelineRow {
	p.Captures, p.First = p.Captures+1, cmp.Or(p.First, v.Timestamp)
	if v.Changed {
		p.Versions++
	}
	if v.HasContent() || p.Versions == 0 {
		p.Latest, p.URL = v.Capture, lookupURL(v.Capture)
	}
	return timelineRow{Version: v, Number: p.Versions, Before: lastChange}
}

func (m timelineRow) described(r *reader.Reader) timelineRow {
	_, err := r.Original(m.Capture)
	m.Lost = err != nil
	m.Capture, _ = r.Describe(m.Capture) // it fails only if that did
	return m
}

// choosePair picks the last change among the rows, or else their two ends.
func (p *timelinePage) choosePair() {
	p.A, p.B = 0, len(p.Rows)-1
	before := -1
	for i, row := range p.Rows {
		if !row.Changed {
			continue
		}
		if before >= 0 {
			p.A, p.B = before, i
		}
		before = i
	}
}

// maxSimilar bounds the similar pages that a timeline names. Their folder lists them all.
const maxSimilar = 8

// findSimilar finds the other pages that share url's key, such as those in another case.
func (p *timelinePage) findSimilar(r *reader.Reader, url string) error {
	seen, last := []string{reader.PageOf(url)}, ""
	for c, err := range r.Versions(url) {
		if err != nil {
			return err
		}
		if c.URL == last {
			continue
		}
		last = c.URL
		if page := c.Page(); !slices.Contains(seen, page) {
			if len(p.Similar) == maxSimilar {
				p.MoreSimilar = true
				break
			}
			seen, p.Similar = append(seen, page), append(p.Similar, lookupURL(c))
		}
	}
	return nil
}
