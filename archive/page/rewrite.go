package page

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"unicode/utf8"

	"golang.org/x/net/html"
	"golang.org/x/net/html/atom"

	"sitewarc/archive/media"
	"sitewarc/archive/weburl"
)

// RewriteOptions say how [Page.Rewrite] changes a page.
type RewriteOptions struct {
	// Link returns what to put in a link's place: an ASCII URL without a fragment,
	// which may be relative, or "" to leave the link as it is. It is called for every
	// http and https link that stays in the page, repeats included. If it returns
	// relative URLs, it should answer the link of kind Base with the page's own.
	Link func(Mention) string
	// Stored, if set, reports whether the copy has a picture. Candidates of srcset and
	// picture elements that it lacks are cut out, and a src that it lacks is replaced
	// by a candidate that it has. An og:image, or what only looks like a picture in a
	// data-* attribute, is left as it is unless it is stored.
	Stored func(Mention) bool
	// Head is ASCII markup to insert at the start of an HTML page's head, before its
	// scripts, and of each page in a srcdoc attribute.
	Head string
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

// Rewrite returns the page with other links, in its srcdoc attributes too. Their
// fragments stay. The page loses what would make a browser refuse the new targets:
// integrity and crossorigin attributes, and a Content-Security-Policy in a meta element.
// Its charset declaration is made true, or added where it is needed, so that the result
// reads the same without HTTP headers. No other byte changes, except that UTF-16 and
// ISO-2022-JP become UTF-8.
func (p *Page) Rewrite(o RewriteOptions) []byte {
	if !p.format.HasLinks() {
		return p.body
	}
	edits := p.charsetEdits()
	edits = append(edits, p.headEdits(o)...)
	return applyEdits(p.body, p.appendLinkEdits(edits, o))
}

func (p *Page) headEdits(o RewriteOptions) []edit {
	if o.Head == "" || p.format != media.HTML {
		return nil
	}
	at := headStart(p.body)
	return []edit{{span{at, at}, o.Head}}
}

func (p *Page) appendLinkEdits(edits []edit, o RewriteOptions) []edit {
	edits = slices.Grow(edits, len(p.refs)+len(p.restrictions))
	lacks := func(r ref) bool { return o.Stored != nil && !o.Stored(r.Mention) }
	var sources []ref
	replace := func(r ref, target Mention) {
		if url := o.Link(target); url != "" {
			if text := r.escape(url); text != string(r.at.of(p.body)) {
				edits = append(edits, edit{r.at, text})
			}
		}
	}
	fallbacks := map[int]Mention{} // by picture, a candidate that is stored
	for _, r := range p.refs {
		switch {
		case r.candidate != span{} && lacks(r):
			edits = append(edits, edit{r.candidate, ""})
		case r.candidate != span{}:
			fallbacks[r.picture] = r.Mention
			replace(r, r.Mention)
		case r.picture != 0:
			sources = append(sources, r) // its candidates may follow
		case !r.optional || !lacks(r):
			replace(r, r.Mention)
		}
	}
	for _, r := range sources {
		if fallback, ok := fallbacks[r.picture]; ok && lacks(r) {
			replace(r, fallback)
		} else {
			replace(r, r.Mention)
		}
	}
	for _, at := range p.restrictions {
		edits = append(edits, edit{at, ""})
	}
	for _, d := range p.srcdocs {
		if inner := d.page.appendLinkEdits(d.page.headEdits(o), o); len(inner) > 0 {
			edits = append(edits, edit{d.attribute.whole, `srcdoc="` + escapeAttribute(applyEdits(d.page.body, inner)) + `"`})
		}
	}
	return edits
}

// escapeAttribute writes UTF-8 text as ASCII that may stand between double quotes.
func escapeAttribute(text []byte) string {
	var b []byte
	for _, r := range html.EscapeString(string(text)) {
		if r < utf8.RuneSelf {
			b = append(b, byte(r))
		} else {
			b = fmt.Appendf(b, "&#%d;", r)
		}
	}
	return string(b)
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
	size := len(b)
	for _, e := range edits {
		size += len(e.text) - len(e.at.of(b))
	}
	out := make([]byte, 0, size)
	done := 0
	for _, e := range edits {
		out = append(append(out, b[done:e.at.start]...), e.text...)
		done = e.at.end
	}
	return append(out, b[done:]...)
}
