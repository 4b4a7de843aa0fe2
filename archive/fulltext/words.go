package fulltext

import (
	"iter"
	"unicode"
	"unicode/utf8"

	"golang.org/x/text/unicode/norm"
)

// A word is the unit that is indexed and looked for. In a script that is written without
// spaces, each character is one, so that a phrase of them finds a word of any length.
type word struct {
	folded []byte // without case, accents or invisible characters
	Range         // where it stands in the text
}

// maxWord is how many bytes of a word count, give or take a character.
const maxWord = 100

// clauseEnd is the word that stands for punctuation between two characters that are
// words, so that the end of one clause and the start of the next do not make a match.
const clauseEnd = "。"

// words yields the words of a UTF-8 text. Each is valid until the next.
func words(text string) iter.Seq[word] {
	return func(yield func(word) bool) {
		s := splitter{yield: yield}
		var normal []byte
		for i := 0; i < len(text) && !s.stopped; {
			if text[i] < utf8.RuneSelf {
				i = s.addASCII(text, i)
				continue
			}
			r, n := utf8.DecodeRuneInString(text[i:])
			if !unicode.IsLetter(r) && !unicode.IsNumber(r) {
				s.add(r, Range{i, i + n}) // as it is, or "™" would become letters
			} else {
				n = max(n, norm.NFKC.NextBoundaryInString(text[i:], true))
				normal = norm.NFKC.AppendString(normal[:0], text[i:i+n])
				for _, r := range string(normal) {
					s.add(r, Range{i, i + n})
				}
			}
			i += n
		}
		s.endWord()
	}
}

// appendWords appends the words of a text with a space after each, as FTS5's ascii tokenizer reads them.
func appendWords(b []byte, text string) []byte {
	for w := range words(text) {
		b = append(append(b, w.folded...), ' ')
	}
	return b
}

// A splitter gathers characters into words.
type splitter struct {
	yield   func(word) bool
	stopped bool

	current       word
	afterUnspaced bool // the last word was a character of a script without spaces
	afterClause   bool // and punctuation has followed it
}

// addASCII takes the letters and digits at i, or else one byte, and returns where it stopped.
func (s *splitter) addASCII(text string, i int) int {
	start := i
	for ; i < len(text) && (text[i]-'0' < 10 || text[i]|0x20-'a' < 26); i++ {
		if len(s.current.folded) == 0 {
			s.current.Start = start
		}
		if len(s.current.folded) < maxWord {
			s.current.folded = append(s.current.folded, text[i]|0x20)
		}
	}
	if i > start {
		s.current.End = i
		return i
	}
	s.separate(rune(text[i]))
	return i + 1
}

func (s *splitter) add(r rune, at Range) {
	switch {
	case isIgnored(r):
		if len(s.current.folded) > 0 {
			s.current.End = at.End
		}
	case r == 'ʼ' || !unicode.IsLetter(r) && !unicode.IsNumber(r) && !unicode.IsMark(r):
		s.separate(r)
	case isUnspaced(r):
		s.endWord()
		if s.afterClause {
			s.current = word{append(s.current.folded, clauseEnd...), Range{at.Start, at.Start}}
			s.endWord()
		}
		s.current = word{utf8.AppendRune(s.current.folded, r), at}
		s.endWord()
		s.afterUnspaced = true
	default:
		if len(s.current.folded) == 0 {
			s.current.Start = at.Start
		}
		if len(s.current.folded) < maxWord {
			s.current.folded = appendFolded(s.current.folded, r)
		}
		s.current.End = at.End
	}
}

func (s *splitter) separate(r rune) {
	s.endWord()
	s.afterClause = s.afterClause || s.afterUnspaced && unicode.Is(unicode.Terminal_Punctuation, r)
}

func (s *splitter) endWord() {
	if len(s.current.folded) > 0 {
		s.stopped = s.stopped || !s.yield(s.current)
		s.current.folded, s.afterUnspaced, s.afterClause = s.current.folded[:0], false, false
	}
}

// isIgnored reports whether r is an accent, a vowel sign that Hebrew or Arabic may leave
// out, or an invisible character such as a soft hyphen. Other scripts' marks are letters.
func isIgnored(r rune) bool {
	const tatweel = 'ـ' // stretches an Arabic word
	if unicode.IsLetter(r) {
		return r == tatweel
	}
	return unicode.In(r, unicode.Cf, unicode.Variation_Selector) ||
		unicode.Is(unicode.Mn, r) && unicode.In(r, unicode.Inherited, unicode.Cyrillic, unicode.Hebrew, unicode.Arabic)
}

// isUnspaced reports whether r is of a script in which spaces do not mark where words end.
// Korean has spaces, but joins its particles to the word.
func isUnspaced(r rune) bool {
	const firstThai = 0xE00
	return r >= firstThai && (r == 'ー' || unicode.In(r,
		unicode.Han, unicode.Hangul, unicode.Hiragana, unicode.Katakana, unicode.Thai, unicode.Lao, unicode.Khmer, unicode.Myanmar))
}

// appendFolded appends a letter in lower case and without accents.
func appendFolded(b []byte, r rune) []byte {
	var encoded [utf8.UTFMax]byte
	parts := utf8.AppendRune(encoded[:0], r)
	if decomposed := norm.NFD.Properties(parts).Decomposition(); decomposed != nil {
		parts = decomposed
	}
	for _, r := range string(parts) {
		r = unicode.ToLower(unicode.ToUpper(r)) // so that ς and σ, and ı and i, are one
		if plain := plainSpelling(r); plain != "" {
			b = append(b, plain...)
		} else if !isIgnored(r) {
			b = utf8.AppendRune(b, r)
		}
	}
	return b
}

// plainSpelling returns how a letter that Unicode does not decompose is typed on a keyboard that lacks it.
func plainSpelling(r rune) string {
	switch r {
	case 'ß':
		return "ss"
	case 'æ':
		return "ae"
	case 'œ':
		return "oe"
	case 'ø':
		return "o"
	case 'ł':
		return "l"
	case 'đ', 'ð':
		return "d"
	case 'ħ':
		return "h"
	}
	return ""
}
