package fulltext

import (
	"errors"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"
)

// maxQuery is the length, in bytes, of the longest query.
const maxQuery = 4096

// ErrLongQuery refuses a query that is past the limit.
var ErrLongQuery = errors.New("the query is longer than the limit of 4,096 bytes")

// A term is words that must stand together, in this order.
type term struct {
	words  []string // folded
	prefix bool     // the last may go on
}

// A query matches the texts that have all of its wanted terms and none of the unwanted.
type query struct{ wanted, unwanted []term }

// parseQuery reads words, "phrases", -word and prefix*. It takes any text: a quote that is
// left open ends with the query, and other punctuation only parts words, as it does in a page.
func parseQuery(text string) (q query) {
	isQuote := func(r rune) bool { return strings.ContainsRune(`"“”„‟＂`, r) }
	for text != "" {
		text = strings.TrimLeftFunc(text, unicode.IsSpace)
		rest, unwanted := strings.CutPrefix(text, "-")
		unwanted = unwanted && !strings.HasPrefix(rest, "-") // --latest is a word to look for
		var part string
		if first, n := utf8.DecodeRuneInString(rest); isQuote(first) {
			part, text = cutBefore(rest[n:], isQuote)
			_, n = utf8.DecodeRuneInString(text)
			text = text[n:]
			if strings.HasPrefix(text, "*") {
				part += "*"
			}
		} else {
			part, text = cutBefore(rest, func(r rune) bool { return unicode.IsSpace(r) || isQuote(r) })
		}
		t := term{words: strings.Fields(string(appendWords(nil, part))), prefix: strings.HasSuffix(part, "*")}
		switch {
		case len(t.words) == 0:
		case unwanted:
			q.unwanted = append(q.unwanted, t)
		default:
			q.wanted = append(q.wanted, t)
		}
	}
	return q
}

func cutBefore(s string, ends func(rune) bool) (before, rest string) {
	if i := strings.IndexFunc(s, ends); i >= 0 {
		return s[:i], s[i:]
	}
	return s, ""
}

// HasWords reports whether a query names something to look for. One that does not finds nothing.
func HasWords(query string) bool { return len(parseQuery(query).wanted) > 0 }

// matches reports whether a text would be found by the query.
func (q query) matches(title, body string) bool {
	has := func(t term) bool { return t.occursIn(title) || t.occursIn(body) }
	lacks := func(t term) bool { return !has(t) }
	return !slices.ContainsFunc(q.wanted, lacks) && !slices.ContainsFunc(q.unwanted, has)
}

func (t term) occursIn(text string) bool {
	for range (query{wanted: []term{t}}).occurrences(text) {
		return true
	}
	return false
}

// expression returns the query in FTS5's syntax.
func (q query) expression() string {
	if len(q.unwanted) == 0 {
		return expressionOf(q.wanted, " AND ")
	}
	return expressionOf(q.wanted, " AND ") + " NOT " + expressionOf(q.unwanted, " OR ")
}

// expressionOf joins terms with one of FTS5's operators. Folded words hold no quotes.
func expressionOf(terms []term, operator string) string {
	var phrases []string
	for _, t := range terms {
		phrase := `"` + strings.Join(t.words, " ") + `"`
		if t.prefix {
			phrase += "*"
		}
		if !slices.Contains(phrases, phrase) {
			phrases = append(phrases, phrase)
		}
	}
	return "(" + strings.Join(phrases, operator) + ")"
}
