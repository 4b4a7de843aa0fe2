package page

import (
	"cmp"
	"slices"
	"strings"

	"golang.org/x/net/html"
	"golang.org/x/net/html/atom"

	"sitewarc/archive/media"
	"sitewarc/archive/weburl"
)

// RewriteOptions say how [Page.Rewrite] changes a page.
type RewriteOptions struct {
	// Link returns what to put in a link's place: an ASCII URL without a
	// fragment, which may be relative and must not be empty. It is called for
	// every http and https link, in order and repeats included. If it returns
	// relative URLs, it should answer the link of kind Base with the page's own.
	Link func(Mention) string
	// Banner is ASCII markup to insert at the start of an HTML page's body.
	// A frameset has no body and gets none.
	Banner string
}

// ContentType returns the type under which to serve the rewritten page. It is
// empty for a body that is neither HTML nor CSS.
func (p *Page) ContentType() string {
	switch {
	case p.format == media.HTML:
		return "text/html; charset=" + p.stored.name
	case p.format == media.CSS && p.stored.guessed:
		return "text/css" // the page that loads it knows better
	case p.format == media.CSS:
		return "text/css; charset=" + p.stored.name
	}
	return ""
}

// Rewrite returns the page with other links. Their fragments stay, and their
// elements lose the integrity and crossorigin attributes, which a rewritten
// target would fail. The page's charset declaration is made true, or added
// where it is needed, so that the result reads the same without HTTP headers.
// No other byte changes, except that UTF-16 and ISO-2022-JP become UTF-8.
func (p *Page) Rewrite(o RewriteOptions) []byte {
	if !p.format.HasLinks() {
		return p.body
	}
	edits := p.charsetEdits()
	for i, mention := range p.Mentions() {
		r := p.refs[i]
		edits = append(edits, edit{r.at, r.escape(o.Link(mention))})
		for _, guard := range r.guards {
			edits = append(edits, edit{guard, ""})
		}
	}
	if o.Banner != "" && p.format == media.HTML {
		if at, ok := bodyStart(p.body); ok {
			edits = append(edits, edit{span{at, at}, o.Banner})
		}
	}
	return applyEdits(p.body, edits)
}

func (p *Page) charsetEdits() []edit {
	edits, declared := redeclare(p.body, p.format, p.stored)
	if _, bom := bomCharset(p.body); declared || bom > 0 || isASCII(p.body) {
		return edits
	}
	if p.format == media.HTML {
		at := headStart(p.body)
		return append(edits, edit{span{at, at}, `<meta charset="` + p.stored.name + `">`})
	}
	if !p.stored.guessed {
		return append(edits, edit{span{}, `@charset "` + p.stored.name + `";`})
	}
	return edits
}

// escape makes a URL safe in the reference's place, however that is quoted.
func (r ref) escape(url string) string {
	var b strings.Builder
	for i, c := range []byte(url) {
		switch {
		case c <= ' ' || c == '"' || c == '<' || c == '>':
			b.WriteString(weburl.EscapeNonASCII(string(c), string(c)))
		case c == ',' && i == len(url)-1 && r.inAttribute: // it would end a srcset's candidate
			b.WriteString("%2C")
		case r.inCSS && (c == '(' || c == ')' || c == '\\'):
			b.WriteString(`\` + string(c))
		case c == '\'':
			if r.inCSS {
				b.WriteByte('\\')
			}
			if r.inAttribute {
				b.WriteString("&#39;")
			} else {
				b.WriteByte(c)
			}
		case c == '&' && r.inAttribute:
			b.WriteString("&amp;")
		default:
			b.WriteByte(c)
		}
	}
	return b.String()
}

// headStart returns the offset of the first thing in a page's head.
func headStart(page []byte) int {
	at := 0
	for t := range tokens(page) {
		switch {
		case t.kind == html.DoctypeToken, t.element == atom.Html, t.element == atom.Head:
			at = t.at.end
		case t.kind == html.CommentToken && strings.HasPrefix(string(t.at.of(page)), "<?xml"):
			at = t.at.end
		case t.kind != html.CommentToken && !t.isBlank():
			return at
		}
	}
	return at
}

// bodyStart returns the offset of the first thing in a page's body, which
// needs no tag to begin. It reports false for a frameset.
func bodyStart(page []byte) (int, bool) {
	var within atom.Atom // the element of the head whose content is being read
	for t := range tokens(page) {
		switch {
		case within != 0:
			if t.kind == html.EndTagToken && t.element == within {
				within = 0
			}
		case t.kind == html.TextToken && !t.isBlank():
			return t.at.start, true
		case t.kind == html.StartTagToken:
			switch t.element {
			case atom.Html, atom.Head, atom.Meta, atom.Link, atom.Base, atom.Basefont, atom.Bgsound:
			case atom.Title, atom.Script, atom.Style, atom.Noscript, atom.Noframes, atom.Template:
				within = t.element
			case atom.Frameset:
				return 0, false
			case atom.Body:
				return t.at.end, true
			default:
				return t.at.start, true
			}
		}
	}
	return len(page), within == 0
}

// isBlank reports whether the token is text that shows nothing.
func (t *token) isBlank() bool {
	_, bom := bomCharset(t.at.of(t.page))
	return t.kind == html.TextToken && skip(t.page, t.at.start+bom, isSpace) >= t.at.end
}

// An edit replaces a span with text.
type edit struct {
	at   span
	text string
}

// applyEdits returns b with edits made. They may come in any order, and must not overlap.
func applyEdits(b []byte, edits []edit) []byte {
	if len(edits) == 0 {
		return b
	}
	slices.SortStableFunc(edits, func(x, y edit) int { return cmp.Compare(x.at.start, y.at.start) })
	out := make([]byte, 0, len(b)+len(b)/8)
	done := 0
	for _, e := range edits {
		out = append(append(out, b[done:e.at.start]...), e.text...)
		done = e.at.end
	}
	return append(out, b[done:]...)
}
