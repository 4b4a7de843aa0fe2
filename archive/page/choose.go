package page

import (
	"bytes"
	"unicode/utf8"

	"github.com/wlynxg/chardet"

	"sitewarc/archive/media"
)

// choiceSize is how much of a body decides its charset.
const choiceSize = 1 << 20

// proofOfUTF8 is the number of valid UTF-8 sequences that text in another
// charset does not hold by chance.
const proofOfUTF8 = 8

// A sample is the start of a text, which decides its charset.
type sample struct {
	text            []byte
	isASCII, isUTF8 bool
}

func sampleOf(text []byte) sample {
	text = text[:min(len(text), choiceSize)]
	rest := skipASCII(text)
	return sample{text, len(rest) == 0, utf8.Valid(rest)}
}

// chooseCharset returns the charset of a text: that of its BOM, or else the first
// label that its bytes bear out, or else the detector's. The header's label comes before
// the text's own, unless it is Latin-1, which servers used to send for any file.
func chooseCharset(s sample, contentType string, format media.Format) Charset {
	if c, _ := bomCharset(s.text); c.name != "" {
		return c
	}
	header := headerCharset(contentType)
	if !header.isLatin1() && header.fits(s, format) {
		return header
	}
	for _, c := range []Charset{declaredCharset(s.text, format), header, utf8Charset()} {
		if c.fits(s, format) {
			return c
		}
	}
	return detect(s)
}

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

// fits reports whether the bytes of a text bear the charset out. A stray byte, or a
// character cut in half, does not count against it.
func (c Charset) fits(s sample, format media.Format) bool {
	text := s.text
	switch {
	case c.name == "":
		return false
	case c.isUTF16(): // its markup is full of zeros
		return format == media.Plain || bytes.IndexByte(text, 0) >= 0
	case c.isUTF8() && s.isUTF8, s.isASCII:
		return true
	}
	valid, invalid := utf8Charset().count(text)
	switch {
	case c.isUTF8():
		return invalid <= valid
	case valid >= proofOfUTF8*(1+invalid), c.isLatin1() && valid > invalid: // it is UTF-8
		return false
	case c.isLatin1(): // any bytes decode as that
		return !hasForeignWord(text)
	}
	valid, invalid = c.count(text)
	return invalid <= (valid+18)/20
}

// count returns how many characters beyond ASCII text decodes to, and in how many
// places it does not decode.
func (c Charset) count(text []byte) (valid, invalid int) {
	for text = c.decode(text); len(text) > 0; {
		r, n := utf8.DecodeRune(text)
		if r == utf8.RuneError && (n == 1 || !c.isUTF8()) {
			invalid++
		} else if n > 1 {
			valid++
		}
		text = text[n:]
	}
	return valid, invalid
}

// hasForeignWord reports whether text has a run of differing bytes beyond ASCII that
// is longer than any in a language written in Latin letters.
func hasForeignWord(text []byte) bool {
	const longest = 4
	run := 0
	for i, c := range text {
		if c < utf8.RuneSelf {
			run = 0
		} else if run < 2 || c != text[i-1] && c != text[i-2] { // not a row of symbols
			run++
		}
		if run > longest {
			return true
		}
	}
	return false
}

// detect asks the detector, and settles for Latin-1 unless it is sure. It passes on
// only the words with bytes beyond ASCII, since markup misleads the detector.
func detect(s sample) Charset {
	const sure, fewest, most = 0.8, 64, 2 << 10
	var words []byte
	for word := range bytes.FieldsFuncSeq(s.text, func(r rune) bool { return r < '0' || r == '<' || r == '>' }) {
		if !isASCII(word) && len(words) < most {
			words = append(append(words, word[:min(len(word), most)]...), ' ')
		}
	}
	// The detector gives no verdict on a handful of characters, however typical.
	result := chardet.Detect(bytes.Repeat(words, 1+fewest/len(words)))
	if result.Encoding == "MacCyrillic" { // lower-case text reads the same in both
		result.Encoding = "windows-1251"
	}
	c := labelled(result.Encoding)
	if result.Confidence < sure || !c.fits(s, media.HTML) {
		c, words = labelled("windows-1252"), nil
	}
	c.guessed = len(words) < fewest
	return c
}
