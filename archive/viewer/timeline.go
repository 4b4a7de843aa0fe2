package viewer

import (
	"cmp"
	"slices"
	"strings"

	"sitewarc/archive/reader"
	"sitewarc/archive/weburl"
)

type timelinePage struct {
	URL         string
	Folder      folder
	OnlyChanges bool

	Captures, Versions int
	First              string
	Latest             reader.Capture // with content, if any has
	Chart              *chart
	Rows               []moment
	A, B               string // the timestamps at first chosen for comparing
	Spellings          []string
	Pager              pager
}

// A moment is a capture on the timeline.
type moment struct {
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
	p := timelinePage{URL: url, Folder: folderOf(url), OnlyChanges: r.Get("only") == "changes"}
	days, next := histogram{}, ""
	var lastChange string
	for v, err := range r.reader.History(url) {
		if err != nil {
			return nil, err
		}
		m := p.note(v, lastChange)
		if days.add(v.Timestamp, v.HasContent(), v.Changed); v.Changed {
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
	p.Spellings, err = otherSpellings(r.reader, url)
	return p, err
}

// findPage returns the URL that a request names, as it was captured. If none is
// spelled just so, one that shares its key will do.
func findPage(r request) (string, error) {
	url := strings.TrimSpace(r.Get("url"))
	if url == "" {
		return "", badRequest("Choose a URL first: browse for one, or search for it.")
	}
	found := ""
	for c, err := range r.reader.Versions(url) {
		if err != nil || weburl.PageOf(c.URL) == weburl.PageOf(url) {
			return c.URL, err
		}
		found = c.URL
	}
	if found == "" {
		return "", notSaved(url)
	}
	return found, nil
}

// note counts a capture in the page's totals.
func (p *timelinePage) note(v reader.Version, lastChange string) moment {
	p.Captures, p.First = p.Captures+1, cmp.Or(p.First, v.Timestamp)
	if v.Changed {
		p.Versions++
	}
	if v.HasContent() || p.Versions == 0 {
		p.Latest, p.URL = v.Capture, v.URL
	}
	return moment{Version: v, Number: p.Versions, Before: lastChange}
}

func (m moment) described(r *reader.Reader) moment {
	_, err := r.Original(m.Capture)
	m.Lost = err != nil
	m.Capture, _ = r.Describe(m.Capture) // it fails only if that did
	return m
}

// choosePair picks the last change among the rows, or else their two ends.
func (p *timelinePage) choosePair() {
	if len(p.Rows) == 0 {
		return
	}
	first := p.Rows[0].Timestamp
	p.A, p.B = first, p.Rows[len(p.Rows)-1].Timestamp
	for _, m := range p.Rows {
		if m.Changed && m.Before >= first {
			p.A, p.B = m.Before, m.Timestamp
		}
	}
}

// otherSpellings returns the other pages that share url's key.
func otherSpellings(r *reader.Reader, url string) (urls []string, err error) {
	seen := []string{weburl.PageOf(url)}
	for c, err := range r.Versions(url) {
		if err != nil || len(seen) == maxSpellings {
			return urls, err
		}
		if page := weburl.PageOf(c.URL); !slices.Contains(seen, page) {
			seen, urls = append(seen, page), append(urls, c.URL)
		}
	}
	return urls, nil
}
