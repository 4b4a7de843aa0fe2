package page

import (
	"strings"
	"unicode/utf8"

	"sitewarc/archive/weburl"
)

// encodeQuery escapes the query of ref in the page's charset. Browsers use
// UTF-8 for everything else in a URL.
func encodeQuery(ref string, charset Charset) string {
	path, query, _ := strings.Cut(ref, "?")
	if charset.isUTF8() || charset.isUTF16() || isASCII([]byte(query)) {
		return ref
	}
	return path + "?" + escapeIn(charset, query, "")
}

// escapeIn percent-encodes the characters of text beyond ASCII, as a charset spells
// them. Of their bytes that look like ASCII, it encodes those in also.
func escapeIn(charset Charset, text, also string) string {
	var b strings.Builder
	for text != "" {
		ascii := text[0] < utf8.RuneSelf
		n := strings.IndexFunc(text, func(r rune) bool { return r < utf8.RuneSelf != ascii })
		if n < 0 {
			n = len(text)
		}
		if ascii {
			b.WriteString(text[:n])
		} else {
			// What the charset lacks is encoded as &#n;, which must not end the URL.
			b.WriteString(weburl.EscapeNonASCII(charset.encode(text[:n]), "&#;"+also))
		}
		text = text[n:]
	}
	return b.String()
}
