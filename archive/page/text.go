package page

import (
	"bytes"
	"io"
	"strings"

	"golang.org/x/net/html"
	"golang.org/x/net/html/atom"
)

// Text returns a page's title and the text that a reader sees, in UTF-8, with
// one line for each block. Text that is not HTML has no title and comes back
// whole; a binary has neither.
func Text(body io.Reader, contentType string) (title, text string, err error) {
	d, err := NewDecoder(body, "", contentType, DecodeOptions{})
	if err != nil || d.Format == Binary {
		return "", "", err
	}
	page, err := readPage(d)
	if err != nil || d.Format != HTML {
		return "", string(page), err
	}
	return titleOf(page), visibleText(page), nil
}

// Title returns the title that an HTML page gives itself in its first
// megabyte. It is empty for any other body.
func Title(body io.Reader, contentType string) (string, error) {
	d, err := NewDecoder(io.LimitReader(body, choiceSize), "", contentType, DecodeOptions{})
	if err != nil || d.Format != HTML {
		return "", err
	}
	page, err := readPage(d)
	return titleOf(page), err
}

// Title returns what [Title] does.
func (p *Page) Title() string {
	if p.format != HTML {
		return ""
	}
	return strings.ToValidUTF8(titleOf(p.stored.decode(p.body[:min(len(p.body), choiceSize)])), "\uFFFD")
}

func titleOf(page []byte) string {
	inTitle := false
	for t := range tokens(page) {
		switch {
		case inTitle && t.kind == html.TextToken:
			var w textWriter
			w.words(html.UnescapeString(string(t.at.of(page))))
			return string(w.text)
		case inTitle, t.element == atom.Svg: // a drawing's title is not the page's
			return ""
		}
		inTitle = t.kind == html.StartTagToken && t.element == atom.Title
	}
	return ""
}

func visibleText(page []byte) string {
	var (
		w            textWriter
		hidden       atom.Atom // the element whose content is not shown
		preformatted bool
	)
	for t := range tokens(page) {
		opens := t.kind == html.StartTagToken
		switch {
		case hidden != 0:
			if t.kind == html.EndTagToken && t.element == hidden {
				hidden = 0
			}
		case t.kind == html.TextToken && preformatted:
			w.verbatim(html.UnescapeString(string(t.at.of(page))))
		case t.kind == html.TextToken:
			w.words(html.UnescapeString(string(t.at.of(page))))
		case opens && isHidden(t.element):
			hidden = t.element
		case t.element == atom.Td || t.element == atom.Th:
			w.words(" ")
		case isBlock(t.element):
			w.endLine()
			if t.element == atom.Pre || t.element == atom.Textarea || t.element == atom.Xmp {
				preformatted = opens
			}
		}
	}
	w.endLine()
	return string(w.text)
}

func isHidden(element atom.Atom) bool {
	switch element {
	case atom.Script, atom.Style, atom.Title, atom.Template, atom.Iframe:
		return true
	}
	return false
}

func isBlock(element atom.Atom) bool {
	switch element {
	case atom.Address, atom.Article, atom.Aside, atom.Blockquote, atom.Br, atom.Caption, atom.Center,
		atom.Dd, atom.Details, atom.Div, atom.Dl, atom.Dt, atom.Fieldset, atom.Figcaption, atom.Figure,
		atom.Footer, atom.Form, atom.H1, atom.H2, atom.H3, atom.H4, atom.H5, atom.H6, atom.Header, atom.Hr,
		atom.Legend, atom.Li, atom.Main, atom.Nav, atom.Ol, atom.Option, atom.P, atom.Pre, atom.Section,
		atom.Select, atom.Summary, atom.Table, atom.Textarea, atom.Tr, atom.Ul, atom.Xmp:
		return true
	}
	return false
}

// A textWriter lays text out in lines, collapsing white space as a browser does.
type textWriter struct {
	text  []byte
	space bool // one is due before the next word
}

func (w *textWriter) atLineStart() bool {
	return len(w.text) == 0 || bytes.HasSuffix(w.text, []byte("\n"))
}

func (w *textWriter) words(s string) {
	for _, c := range []byte(strings.ReplaceAll(s, "\u00A0", " ")) {
		if c <= ' ' {
			w.space = true
			continue
		}
		if w.space && !w.atLineStart() {
			w.text = append(w.text, ' ')
		}
		w.text, w.space = append(w.text, c), false
	}
}

func (w *textWriter) verbatim(s string) {
	if s = strings.ReplaceAll(s, "\r\n", "\n"); w.atLineStart() {
		s = strings.TrimPrefix(s, "\n")
	}
	w.text = append(w.text, s...)
}

func (w *textWriter) endLine() {
	if !w.atLineStart() {
		w.text = append(w.text, '\n')
	}
}
