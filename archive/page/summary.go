package page

import (
	"io"

	"sitewarc/archive/media"
)

// A Summary is what a crawler needs of a page.
type Summary struct {
	Format media.Format
	Source []byte // the page, in a charset that extends ASCII
	Links  []Link // as [Links] gives them
	Text   []byte // as [Text] gives it, for an HTML page
	// Fragments counts the navigation links that differ from an earlier one only in
	// their fragment, and so are not among Links.
	Fragments int
}

// Summarize is [Read] for a caller that wants the text too. It parses the page once.
func Summarize(body io.Reader, pageURL, contentType string) (Summary, error) {
	var w textWriter
	p, err := read(body, pageURL, contentType, w.add)
	if err != nil {
		return Summary{}, err
	}
	w.endLine()
	return Summary{p.format, p.body, p.Links(), w.text, p.fragments()}, nil
}

func (p *Page) fragments() int {
	n, seen := 0, map[string]bool{}
	for _, r := range p.refs {
		if r.Kind == Navigation {
			if seen[r.URL] && r.at.end < len(p.body) && p.body[r.at.end] == '#' {
				n++
			}
			seen[r.URL] = true
		}
	}
	return n
}
