package page

import (
	"bytes"
	"unicode/utf8"

	"github.com/wlynxg/chardet"

	"sitewarc/archive/media"
)

// choiceSize is how much of a body decides its charset.
const choiceSize = 1 << 20

// chooseCharset returns the charset of a text: that of its BOM, its header, its
// own declaration, or else the detector's. Old sites lie, so a label counts
// only if the bytes decode by it. Any bytes decode as Latin-1, which was also
// the default of servers, so that label is believed last.
func chooseCharset(text []byte, contentType string, format media.Format) Charset {
	text = text[:min(len(text), choiceSize)]
	if c, _ := bomCharset(text); c.name != "" {
		return c
	}
	header := headerCharset(contentType)
	if header.isUTF16() && bytes.IndexByte(text, 0) < 0 && format != media.Plain {
		header = Charset{} // markup in UTF-16 is full of zeros
	}
	if header.isUTF16() {
		return header
	}
	asUTF8 := utf8Charset().tally(text)
	if asUTF8.valid >= proofOfUTF8*(1+asUTF8.invalid) || asUTF8.invalid == 0 && header.isUTF8() {
		return utf8Charset()
	}
	var latin1 Charset
	for _, c := range []Charset{header, declaredCharset(text, format)} {
		if c.isLatin1() {
			latin1 = c
		} else if c.name != "" && c.fits(text) {
			return c
		}
	}
	switch {
	case asUTF8 == tally{} && latin1.name != "":
		return latin1
	case asUTF8.invalid == 0 || asUTF8.valid >= proofOfUTF8 && asUTF8.valid >= 2*asUTF8.invalid:
		return utf8Charset()
	}
	return detect(text, latin1.name != "")
}

// proofOfUTF8 is the number of valid UTF-8 sequences that text in another
// charset does not hold by chance.
const proofOfUTF8 = 8

// bomCharset returns the charset and length of a byte order mark, if there is one.
func bomCharset(text []byte) (Charset, int) {
	switch {
	case bytes.HasPrefix(text, []byte("\xEF\xBB\xBF")):
		return utf8Charset(), 3
	case bytes.HasPrefix(text, []byte("\xFF\xFE")):
		return labelled("utf-16le"), 2
	case bytes.HasPrefix(text, []byte("\xFE\xFF")):
		return labelled("utf-16be"), 2
	}
	return Charset{}, 0
}

// A tally counts the characters beyond ASCII that text decodes to, and the
// places where it does not decode.
type tally struct{ valid, invalid int }

func (c Charset) tally(text []byte) (t tally) {
	if text = c.decode(text); isASCII(text) {
		return t
	}
	if c.isUTF8() && utf8.Valid(text) { // the usual case, at a fraction of the cost
		for _, b := range text {
			if b >= 0xC0 {
				if t.valid++; t.valid == proofOfUTF8 {
					break
				}
			}
		}
		return t
	}
	for len(text) > 0 {
		r, n := utf8.DecodeRune(text)
		if r == utf8.RuneError && (n == 1 || !c.isUTF8()) {
			t.invalid++
		} else if n > 1 {
			t.valid++
		}
		text = text[n:]
	}
	return t
}

// fits reports whether text decodes in the charset, but for the odd stray byte
// or character cut in half. Chance makes far less of it valid UTF-8 than valid
// in a legacy charset, so UTF-8 is allowed more damage.
func (c Charset) fits(text []byte) bool {
	t := c.tally(text)
	if c.isUTF8() {
		return t.invalid <= t.valid
	}
	return t.invalid <= (t.valid+18)/20
}

// detect asks the detector, and settles for Latin-1 unless it is sure. A few
// distinct bytes, such as a row of guillemets, never overrule that label.
func detect(text []byte, labelledLatin1 bool) Charset {
	const sure, enoughBytes, enoughDistinct = 0.8, 64, 6
	latin1 := labelled("windows-1252")
	latin1.guessed = !labelledLatin1
	words, distinct := nonASCIIWords(text)
	if distinct < 2 || labelledLatin1 && distinct < enoughDistinct {
		return latin1
	}
	// The detector gives no verdict on a handful of characters, however typical.
	result := chardet.Detect(bytes.Repeat(words, 1+enoughBytes/len(words)))
	if result.Encoding == "MacCyrillic" { // lower-case text reads the same in both
		result.Encoding = "windows-1251"
	}
	if c := labelled(result.Encoding); result.Confidence >= sure && c.name != "" && c.fits(text) {
		c.guessed = len(words) < enoughBytes
		return c
	}
	return latin1
}

// nonASCIIWords returns the first words of text that hold bytes beyond ASCII,
// which spares the detector the markup, and how many such bytes differ.
func nonASCIIWords(text []byte) (words []byte, distinct int) {
	const enough = 2 << 10
	inWord := func(c byte) bool { return c >= '0' && c != '<' && c != '>' }
	for i := 0; i < len(text) && len(words) < enough; {
		end := skip(text, i, inWord)
		if word := text[i:end]; !isASCII(word) {
			words = append(append(words, word[:min(len(word), enough)]...), ' ')
		}
		i = end + 1
	}
	var seen [256]bool
	for _, c := range words {
		if c >= utf8.RuneSelf && !seen[c] {
			seen[c] = true
			distinct++
		}
	}
	return words, distinct
}
