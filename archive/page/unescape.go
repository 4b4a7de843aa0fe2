package page

import (
	"bytes"
	"sort"

	"golang.org/x/net/html"
)

// appendUnescaped appends text with its character references undone.
func appendUnescaped(b, text []byte) []byte {
	before, rest, found := bytes.Cut(text, []byte("&"))
	b = append(b, before...)
	for found {
		var piece []byte
		piece, rest, found = bytes.Cut(rest, []byte("&"))
		name, after, ended := bytes.Cut(piece, []byte(";"))
		if meaning := commonReference(name); ended && meaning != "" {
			b = append(append(b, meaning...), after...)
		} else {
			b = append(b, html.UnescapeString("&"+string(piece))...)
		}
	}
	return b
}

// commonReference returns the meaning of the few names that make up most references, or "".
func commonReference(name []byte) string {
	switch string(name) {
	case "lt":
		return "<"
	case "gt":
		return ">"
	case "amp":
		return "&"
	case "quot":
		return `"`
	case "nbsp":
		return "\u00A0"
	}
	return ""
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
