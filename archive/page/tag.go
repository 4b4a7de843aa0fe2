package page

import (
	"bytes"
	"iter"
	"sort"

	"golang.org/x/net/html"
	"golang.org/x/net/html/atom"
)

// A token is an HTML token with its place in the page, which the tokenizer
// does not tell.
type token struct {
	page       []byte
	kind       html.TokenType // a self-closing tag is a StartTagToken
	at         span
	element    atom.Atom   // of a tag
	attributes []attribute // of a start tag
}

type attribute struct {
	name, value span // the value is without its quotes
	whole       span
}

// tokens yields the tokens of a page. Each is valid until the next.
func tokens(page []byte) iter.Seq[*token] {
	return func(yield func(*token) bool) {
		z := html.NewTokenizer(bytes.NewReader(page))
		t := &token{page: page}
		for t.kind = z.Next(); t.kind != html.ErrorToken; t.kind = z.Next() {
			t.at = span{t.at.end, t.at.end + len(z.Raw())}
			t.element, t.attributes = 0, t.attributes[:0]
			switch t.kind {
			case html.StartTagToken, html.SelfClosingTagToken:
				t.kind = html.StartTagToken
				t.readAttributes(t.readName(t.at.start + len("<")))
				if t.element == atom.Noscript || t.element == atom.Noframes || t.element == atom.Noembed {
					z.NextIsNotRawText() // fallback content is markup to those who see it
				}
			case html.EndTagToken:
				t.readName(t.at.start + len("</"))
			}
			if !yield(t) {
				return
			}
		}
	}
}

func inName(c byte) bool { return !isSpace(c) && c != '/' && c != '>' }

// readName reads the tag name at start and returns where it ends.
func (t *token) readName(start int) int {
	end := skip(t.page, start, inName)
	var buf [32]byte
	t.element = atom.Lookup(lower(buf[:], t.page[start:end]))
	return end
}

// readAttributes locates the attributes from i on, by the rules of the HTML standard.
func (t *token) readAttributes(i int) {
	b := t.page[:t.at.end-len(">")]
	for {
		if i = skip(b, i, func(c byte) bool { return isSpace(c) || c == '/' }); i >= len(b) {
			return
		}
		name := span{i, skip(b, i+1, func(c byte) bool { return inName(c) && c != '=' })}
		value, end := span{name.end, name.end}, name.end
		if i = skip(b, name.end, isSpace); i < len(b) && b[i] == '=' {
			value, end = attributeValue(b, skip(b, i+1, isSpace))
		}
		t.attributes = append(t.attributes, attribute{name, value, span{name.start, end}})
		i = end
	}
}

func attributeValue(b []byte, i int) (value span, end int) {
	if i < len(b) && (b[i] == '"' || b[i] == '\'') {
		if n := bytes.IndexByte(b[i+1:], b[i]); n >= 0 {
			return span{i + 1, i + 1 + n}, i + n + 2
		}
	}
	end = skip(b, i, func(c byte) bool { return !isSpace(c) })
	return span{i, end}, end
}

// attribute returns the first attribute of the given lower-case name.
func (t *token) attribute(name string) (attribute, bool) {
	for _, a := range t.attributes {
		if equalFold(a.name.of(t.page), name) {
			return a, true
		}
	}
	return attribute{}, false
}

// value returns an attribute's value as it is written, or nothing.
func (t *token) value(name string) []byte {
	a, _ := t.attribute(name)
	return a.value.trim(t.page).of(t.page)
}

// lower writes name to buf in lower case, or as much of it as fits. buf must be
// longer than any name that the result is compared with.
func lower(buf, name []byte) []byte {
	name = name[:min(len(name), len(buf))]
	for i, c := range name {
		if 'A' <= c && c <= 'Z' {
			c += 'a' - 'A'
		}
		buf[i] = c
	}
	return buf[:len(name)]
}

// unescaped is an attribute value with its character references undone, which
// remembers where its bytes came from.
type unescaped struct {
	text   []byte
	shifts []shift // one for each reference
}

// A shift says that text from an offset on lay further on in the source.
type shift struct{ from, by int }

func unescapeAttribute(value []byte) unescaped {
	if bytes.IndexByte(value, '&') < 0 {
		return unescaped{text: value}
	}
	u := unescaped{text: make([]byte, 0, len(value))}
	for i := 0; i < len(value); {
		if s, n := characterReference(value[i:]); n > 0 {
			u.text, i = append(u.text, s...), i+n
			u.shifts = append(u.shifts, shift{len(u.text), i - len(u.text)})
		} else {
			u.text, i = append(u.text, value[i]), i+1
		}
	}
	return u
}

// characterReference returns the meaning and length of the reference that b
// starts with, if any. Unlike in text, "?a&copy=1" holds none.
func characterReference(b []byte) (string, int) {
	if b[0] != '&' {
		return "", 0
	}
	if bytes.HasPrefix(b, []byte("&amp;")) {
		return "&", len("&amp;")
	}
	numeric := bytes.HasPrefix(b, []byte("&#"))
	n := skip(b, min(2, len(b)), isAlnum)
	if n < len(b) && b[n] == ';' {
		n++
	} else if n < len(b) && b[n] == '=' && !numeric {
		return "", 0
	}
	s := html.UnescapeString(string(b[:n]))
	onlyPrefix := len(s) > 1 && s[len(s)-1] == b[n-1]
	if s == string(b[:n]) || onlyPrefix && !numeric {
		return "", 0
	}
	return s, n
}

// source returns where a span of the text lay in the attribute's value.
func (u unescaped) source(s span) span {
	offset := func(at int) int {
		if i := sort.Search(len(u.shifts), func(i int) bool { return u.shifts[i].from > at }); i > 0 {
			return at + u.shifts[i-1].by
		}
		return at
	}
	return span{offset(s.start), offset(s.end)}
}
