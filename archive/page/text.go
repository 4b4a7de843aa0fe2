package page

import (
	"bytes"
	"io"
	"slices"
	"strings"
	"sync"

	"golang.org/x/net/html"
	"golang.org/x/net/html/atom"

	"sitewarc/archive/media"
)

// Text returns a page's title and the text that a reader sees, in UTF-8, with
// one line for each block. Text that is not HTML has no title and comes back
// whole; a binary has neither.
func Text(body io.Reader, contentType string) (title, text string, err error) {
	buffers, _ := textBuffers.Get().(*[2][]byte)
	defer textBuffers.Put(buffers)
	d, err := NewDecoder(body, "", contentType, DecodeOptions{Buffer: buffers[0]})
	if err != nil {
		return "", "", err
	}
	title, visible, err := d.Text(buffers[1])
	return title, string(visible), err
}

// textBuffers holds memory for the source and the text of a page of the usual size.
var textBuffers = sync.Pool{New: func() any { return &[2][]byte{make([]byte, 0, BufferSize), make([]byte, 0, BufferSize/2)} }}

// Text takes the place of Read. It returns what the function [Text] does, in buffer if that has room.
func (d *Decoder) Text(buffer []byte) (title string, text []byte, err error) {
	if d.Format == media.Binary {
		return "", nil, nil
	}
	page, whole := d.Bytes()
	if !whole {
		page, err = readPage(d)
	}
	if err != nil || d.Format != media.HTML {
		return "", page, err
	}
	w := textWriter{text: buffer[:0]}
	for t := (&token{page: page}); t.next(); {
		w.add(t, utf8Charset())
	}
	w.endLine()
	return titleOf(page), w.text, nil
}

// Title returns the title that an HTML page gives itself in its first
// megabyte. It is empty for any other body.
func Title(body io.Reader, contentType string) (string, error) {
	d, err := NewDecoder(io.LimitReader(body, choiceSize), "", contentType, DecodeOptions{})
	if err != nil || d.Format != media.HTML {
		return "", err
	}
	page, err := readPage(d)
	return titleOf(page), err
}

// Title returns what [Title] does.
func (p *Page) Title() string {
	if p.format != media.HTML {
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
			w.words(w.textOf(t, utf8Charset()))
			return string(w.text)
		case inTitle, t.element == atom.Svg: // a drawing's title is not the page's
			return ""
		}
		inTitle = t.kind == html.StartTagToken && t.element == atom.Title
	}
	return ""
}

// A textWriter lays text out in lines, collapsing white space as a browser does.
type textWriter struct {
	text         []byte
	unescaped    []byte    // the last result of textOf that needed it
	space        bool      // one is due before the next word
	hidden       atom.Atom // the element whose content is not shown
	preformatted bool
}

// add takes the next token of a page in some charset.
func (w *textWriter) add(t *token, charset Charset) {
	opens := t.kind == html.StartTagToken
	switch {
	case w.hidden != 0:
		if t.kind == html.EndTagToken && t.element == w.hidden {
			w.hidden = 0
		}
	case t.kind == html.TextToken && w.preformatted:
		w.verbatim(w.textOf(t, charset))
	case t.kind == html.TextToken:
		w.words(w.textOf(t, charset))
	case opens && isHidden(t.element):
		w.hidden = t.element
	case t.element == atom.Td || t.element == atom.Th:
		w.space = true
	case isBlock(t.element):
		w.endLine()
		if t.element == atom.Pre || t.element == atom.Textarea || t.element == atom.Xmp {
			w.preformatted = opens
		}
	}
}

// textOf returns a text token in UTF-8, with its character references undone.
func (w *textWriter) textOf(t *token, charset Charset) []byte {
	text := charset.decode(t.at.of(t.page))
	if t.at.start == 0 {
		text = bytes.TrimPrefix(text, []byte("\uFEFF"))
	}
	if bytes.IndexByte(text, '&') < 0 {
		return text
	}
	w.unescaped = appendUnescaped(w.unescaped[:0], text)
	return w.unescaped
}

func (w *textWriter) atLineStart() bool { return len(w.text) == 0 || w.text[len(w.text)-1] == '\n' }

func (w *textWriter) words(text []byte) {
	const noBreakSpace = "\u00A0"
	out, n, space := slices.Grow(w.text, len(text)+1), len(w.text), w.space
	out = out[:cap(out)]
	for i := 0; i < len(text); i++ {
		switch c := text[i]; {
		case c <= ' ':
			space = true
		case c == noBreakSpace[0] && i+1 < len(text) && text[i+1] == noBreakSpace[1]:
			space = true
			i++
		case space && n > 0 && out[n-1] != '\n':
			out[n], out[n+1] = ' ', c
			n, space = n+2, false
		default:
			out[n] = c
			n, space = n+1, false
		}
	}
	w.text, w.space = out[:n], space
}

func (w *textWriter) verbatim(text []byte) {
	if bytes.IndexByte(text, '\r') >= 0 {
		text = bytes.ReplaceAll(text, []byte("\r\n"), []byte("\n"))
	}
	if w.atLineStart() {
		text = bytes.TrimPrefix(text, []byte("\n"))
	}
	w.text = append(w.text, text...)
}

func (w *textWriter) endLine() {
	if !w.atLineStart() {
		w.text = append(w.text, '\n')
	}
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
