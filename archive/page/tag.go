package page

import (
	"bytes"

	"golang.org/x/net/html/atom"
)

// maxAttributes is how many attributes of a tag are kept.
const maxAttributes = 256

type attribute struct {
	name, value span // the value is without its quotes
	whole       span
}

func inName(c byte) bool { return c > '>' || !isSpace(c) && c != '/' && c != '>' }

// readTag reads a tag from its name on, by the rules of the HTML standard, and returns
// where it ends. It reports false if the page ends first.
func (t *token) readTag(start int) (end int, ok bool) {
	b := t.page
	i := skip(b, start, inName)
	var buf [32]byte
	t.element = atom.Lookup(lower(buf[:], b[start:i]))
	for {
		i = skip(b, i, func(c byte) bool { return isSpace(c) || c == '/' })
		if i == len(b) || b[i] == '>' {
			return i + 1, i < len(b)
		}
		name := span{i, skip(b, i+1, func(c byte) bool { return inName(c) && c != '=' })}
		value, end := span{name.end, name.end}, name.end
		if i = skip(b, name.end, isSpace); i < len(b) && b[i] == '=' {
			value, end = attributeValue(b, skip(b, i+1, isSpace))
		}
		if len(t.attributes) < maxAttributes {
			t.attributes = append(t.attributes, attribute{name, value, span{name.start, end}})
		}
		i = end
	}
}

func attributeValue(b []byte, i int) (value span, end int) {
	if i == len(b) || b[i] != '"' && b[i] != '\'' {
		end = skip(b, i, func(c byte) bool { return !isSpace(c) && c != '>' })
		return span{i, end}, end
	}
	if n := bytes.IndexByte(b[i+1:], b[i]); n >= 0 {
		return span{i + 1, i + 1 + n}, i + n + 2
	}
	return span{i, i}, len(b)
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
