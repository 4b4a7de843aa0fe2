package page

// Format returns the syntax that the page was read in.
func (p *Page) Format() Format { return p.format }

// Text returns the text that [Text] does, for an HTML page.
func (p *Page) Text() string {
	if p.format != HTML {
		return ""
	}
	return visibleText(p.stored.decode(p.body))
}

// Fragments returns how many navigation links differ from an earlier one only in
// their fragment, and so are not among [Page.Links].
func (p *Page) Fragments() int {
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
