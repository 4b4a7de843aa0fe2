package page

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"strings"
	"unicode/utf8"

	"golang.org/x/net/html/charset"
	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/unicode"
)

// A Charset is a character encoding of the web. The zero value is none.
type Charset struct {
	name     string
	encoding encoding.Encoding
	guessed  bool // neither a label nor the detector vouches for it
}

// LookupCharset returns the charset that browsers mean by a label. All names
// for GBK give its superset gb18030.
func LookupCharset(label string) (Charset, error) {
	name := strings.ToLower(strings.TrimSpace(label))
	switch name { // common names that the Encoding Standard lacks
	case "cp936", "gb-18030":
		name = "gbk"
	case "cp932":
		name = "shift_jis"
	case "cp949":
		name = "euc-kr"
	case "cp950":
		name = "big5"
	case "latin-1":
		name = "latin1"
	}
	e, name := charset.Lookup(name)
	switch name {
	case "", "replacement", "x-user-defined":
		return Charset{}, fmt.Errorf("unknown encoding %q: use a name such as utf-8, gbk, big5, shift_jis or windows-1252", label)
	case "gbk":
		e, name = charset.Lookup("gb18030")
	}
	return Charset{name: name, encoding: e}, nil
}

// labelled returns the charset of a label, or none.
func labelled(label string) Charset {
	if label == "" {
		return Charset{}
	}
	c, _ := LookupCharset(label)
	return c
}

func utf8Charset() Charset { return Charset{name: "utf-8", encoding: unicode.UTF8} }

// String returns the charset's standard name, in lower case.
func (c Charset) String() string { return c.name }

func (c Charset) isUTF8() bool   { return c.name == "utf-8" }
func (c Charset) isUTF16() bool  { return strings.HasPrefix(c.name, "utf-16") }
func (c Charset) isLatin1() bool { return c.name == "windows-1252" }

// extendsASCII reports whether markup can be read without decoding it first.
func (c Charset) extendsASCII() bool { return !c.isUTF16() && c.name != "iso-2022-jp" }

// decode returns b in UTF-8. It may return b itself, and leaves stray bytes in
// UTF-8 as they are.
func (c Charset) decode(b []byte) []byte {
	if c.isUTF8() || c.extendsASCII() && isASCII(b) {
		return b
	}
	out, _ := c.encoding.NewDecoder().Bytes(b) // decoders replace what is invalid, and never fail
	return out
}

// encode returns s in the charset, with &#n; for the characters that it lacks.
func (c Charset) encode(s string) string {
	if c.isUTF8() {
		return s
	}
	out, _ := c.encoding.NewEncoder().String(s) // these encoders escape instead of failing
	return out
}

// hideTrailBackslashes returns b with a letter for each byte that looks like a
// backslash but is the second half of a character.
func (c Charset) hideTrailBackslashes(b []byte) []byte {
	sjis := c.name == "shift_jis"
	if !sjis && c.name != "gb18030" && c.name != "big5" || bytes.IndexByte(b, '\\') < 0 {
		return b
	}
	b = bytes.Clone(b)
	for i := 0; i+1 < len(b); i++ {
		if halfWidth := sjis && 0xA1 <= b[i] && b[i] <= 0xDF; b[i] > 0x80 && !halfWidth {
			if i++; b[i] == '\\' {
				b[i] = 'x'
			}
		}
	}
	return b
}

func isASCII(b []byte) bool { return len(skipASCII(b)) == 0 }

// skipASCII returns b from its first byte beyond ASCII on.
func skipASCII(b []byte) []byte {
	const highBits = 0x8080808080808080
	order := binary.LittleEndian
	for len(b) >= 32 && (order.Uint64(b)|order.Uint64(b[8:])|order.Uint64(b[16:])|order.Uint64(b[24:]))&highBits == 0 {
		b = b[32:]
	}
	for len(b) > 0 && b[0] < utf8.RuneSelf {
		b = b[1:]
	}
	return b
}

// countNonASCII returns how many characters of a UTF-8 text are beyond ASCII.
func countNonASCII(b []byte) (n int) {
	for b = skipASCII(b); len(b) > 0; b = skipASCII(b) {
		for ; len(b) > 0 && b[0] >= utf8.RuneSelf; b = b[1:] {
			if utf8.RuneStart(b[0]) {
				n++
			}
		}
	}
	return n
}
