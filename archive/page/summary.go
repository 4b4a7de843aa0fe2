package page

import (
	"bytes"
	"io"
	"slices"
	"unicode/utf8"

	"golang.org/x/net/html"
	"golang.org/x/net/html/atom"

	"sitewarc/archive/media"
)

// A Summary is what a crawler needs of a page.
type Summary struct {
	Meta
	Format media.Format
	Source []byte // the page, in a charset that extends ASCII
	Links  []Link // as [Links] gives them
	Cut    error  // as [Page.Cut] gives it
	Title  string // as [Title] gives it
	Text   []byte // as [Text] gives it, for an HTML page
	// NeedsScripts is what [Page.NeedsScripts] reports.
	NeedsScripts bool
	// Workers are the URLs of the workers that a script file starts, as it spells them.
	// They are not among Links, since they are relative to the page that runs the script.
	Workers []string
	// Fragments counts the navigation links that differ from an earlier one only in
	// their fragment, and so are not among Links.
	Fragments int
}

// Summarize is [Read] for a caller that wants the text too. It parses the page once.
func Summarize(body io.Reader, pageURL, contentType string) (Summary, error) {
	buffers, _ := textBuffers.Get().(*[2][]byte)
	defer textBuffers.Put(buffers)
	w := textWriter{text: buffers[1]}
	p, err := read(body, pageURL, contentType, w.add)
	if err != nil {
		return Summary{}, err
	}
	w.endLine()
	text := bytes.Clone(w.text)
	if !utf8.Valid(text) {
		text = bytes.ToValidUTF8(text, []byte("\uFFFD"))
	}
	return Summary{
		Meta: p.Meta, Format: p.format, Source: p.body, Links: p.Links(), Cut: p.Cut(),
		Title: p.Title(), Text: text,
		NeedsScripts: p.NeedsScripts(), Workers: p.workers, Fragments: p.fragments(),
	}, nil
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

// HasScripts reports whether an HTML page, or one in a srcdoc attribute, has a script
// element, an event handler or a javascript: link.
func (p *Page) HasScripts() bool {
	return p.hasScripts || slices.ContainsFunc(p.srcdocs, func(d srcdoc) bool { return d.page.HasScripts() })
}

// NeedsScripts reports whether an HTML page has scripts, and shows almost no text
// without them: less than a line, not counting what it says in noscript. A frameset and
// a page that redirects do not need them, since they lead to other pages.
func (p *Page) NeedsScripts() bool {
	const line = 80 // bytes
	if p.format != media.HTML {
		return false
	}
	w := textWriter{text: make([]byte, 0, line)}
	hasScripts, inNoscript := false, false
	for t := range tokens(p.body) {
		switch {
		case t.element == atom.Noscript:
			inNoscript = t.kind == html.StartTagToken
		case inNoscript:
		case t.element == atom.Frameset, t.element == atom.Meta && redirects(t):
			return false
		default:
			hasScripts = hasScripts || isScript(t)
			w.add(t, p.stored)
		}
		if len(w.text) >= line {
			return false
		}
	}
	return hasScripts
}

// redirects reports whether a meta element is a refresh that names a URL.
func redirects(t *token) (found bool) {
	if equalFold(t.value("http-equiv"), "refresh") {
		findInValue(t.value("content"), asRefresh, utf8Charset(), func(span) { found = true })
	}
	return found
}
