package page

import (
	"iter"
	"regexp"
	"strings"

	"golang.org/x/net/html"
	"golang.org/x/net/html/atom"

	"sitewarc/archive/media"
)

var (
	charsetParameter = regexp.MustCompile(`(?i)charset\s*=\s*["']?([^\s"';,]+)`)
	xmlDeclaration   = regexp.MustCompile(`^\x{FEFF}?\s*<\?xml\s[^>]*?encoding\s*=\s*["']([^"'>]+)`)
	cssDeclaration   = regexp.MustCompile(`(?i)^\x{FEFF}?\s*@charset\s*["']([^"';]+)`)
)

// headerCharset returns the charset that a Content-Type names, even a
// malformed one, or none.
func headerCharset(contentType string) Charset {
	// The two commonest cases are spared the expression.
	name, value, found := strings.Cut(contentType, "=")
	if !found {
		return Charset{}
	}
	if strings.HasSuffix(name, "charset") && strings.EqualFold(value, "utf-8") {
		return utf8Charset()
	}
	if m := charsetParameter.FindStringSubmatch(contentType); m != nil {
		return labelled(m[1])
	}
	return Charset{}
}

// declaredCharset returns the first charset that a text declares for itself, or none.
func declaredCharset(text []byte, format media.Format) Charset {
	const reach = 16 << 10 // far beyond the 1024 bytes that the standard asks for and pages ignore
	text = text[:min(len(text), reach)]
	for at := range declarations(text, format) {
		if c := labelled(string(at.of(text))); c.isUTF16() {
			return utf8Charset() // it could not have been read if it were true
		} else if c.name != "" {
			return c
		}
	}
	return Charset{}
}

// declarations yields the place of each charset label in a text.
func declarations(text []byte, format media.Format) iter.Seq[span] {
	return func(yield func(span) bool) {
		opening := xmlDeclaration
		if format == media.CSS {
			opening = cssDeclaration
		}
		if at, ok := submatch(opening, text[:min(len(text), media.SniffSize)]); ok && !yield(at) || format != media.HTML {
			return
		}
		declared := false
		for t := range tokens(text) {
			at, ok := metaCharset(t)
			if ok && !yield(at) {
				return
			}
			declared = declared || ok
			// A browser takes the first declaration, so one in the body counts only if the head has none.
			if t.kind == html.StartTagToken && t.element == atom.Body && (declared || !mayHaveMeta(text[t.at.end:])) {
				return
			}
		}
	}
}

// mayHaveMeta is much quicker than finding the tags of a text.
func mayHaveMeta(text []byte) bool {
	for _, m := range []byte("mM") { // in markup these are rarer than "<"
		for i := indexFrom(text, 0, m); i < len(text); i = indexFrom(text, i+1, m) {
			if i > 0 && text[i-1] == '<' && hasPrefixFold(text[i:], "meta") {
				return true
			}
		}
	}
	return false
}

// metaCharset returns the place of the label in a meta element that has one.
func metaCharset(t *token) (span, bool) {
	if t.kind != html.StartTagToken || t.element != atom.Meta {
		return span{}, false
	}
	if a, ok := t.attribute("charset"); ok && a.value.start < a.value.end {
		label := a.value.trim(t.page)
		// Unquoted, the value takes in what follows it, as in <meta charset=gbk/>.
		label.end = skip(t.page[:label.end], label.start, func(c byte) bool { return c != '/' && c != '"' })
		return label, true
	}
	if a, ok := t.attribute("content"); ok && equalFold(t.value("http-equiv"), "content-type") {
		at, ok := submatch(charsetParameter, a.value.of(t.page))
		return at.shift(a.value.start), ok
	}
	return span{}, false
}

func submatch(re *regexp.Regexp, b []byte) (span, bool) {
	if m := re.FindSubmatchIndex(b); m != nil {
		return span{m[2], m[3]}, true
	}
	return span{}, false
}

// redeclare returns the edits that make every declaration in a text name the
// given charset, and reports whether it has any.
func redeclare(text []byte, format media.Format, c Charset) (edits []edit, declared bool) {
	for at := range declarations(text, format) {
		// Browsers take no charset from the XML declaration of an HTML page.
		if xml, ok := submatch(xmlDeclaration, text[:at.end]); format != media.HTML || !ok || xml != at {
			declared = true
		}
		if labelled(string(at.of(text))).name != c.name {
			edits = append(edits, edit{at, c.name})
		}
	}
	return edits, declared
}
