package crawl

import (
	"cmp"
	"fmt"
	"hash/crc32"
	"net/http"
	"path"
	"strings"
	"unicode/utf8"

	"sitewarc/archive/weburl"
)

// signature is what the replies of a site that is blocked or closed have in common.
// It is zero for a reply that says nothing either way, such as a picture.
type signature struct {
	loose  int64 // the same for replies that differ only in their figures, as a timer's do
	exact  int64
	denied bool // it is a 401, a 403 or a challenge
}

// isLike reports whether two replies may come from one block.
func (s signature) isLike(other signature) bool {
	return s.loose == other.loose || s.denied && other.denied
}

func isDenial(status int) bool {
	return status == http.StatusUnauthorized || status == http.StatusForbidden
}

func isGone(status int) bool { return status == http.StatusNotFound || status == http.StatusGone }

func signatureOf(r reply, t task) signature {
	s := signature{denied: isDenial(r.status) || r.challenge != ""}
	status := []byte{byte(r.status >> 8), byte(r.status)}
	switch {
	case isGone(r.status) && t.Role != asPage:
	case r.location != "":
		if place := placeOf(t.url, r); place != "" {
			s.loose = hashOf([]byte(place))
			s.exact = s.loose
		}
	case r.isHTML:
		words, withFigures := steadyWords(r.text)
		s.loose, s.exact = hashOf(append(words, status...)), hashOf(append(withFigures, status...))
		if len(withFigures) == 0 && r.status == http.StatusOK { // a frameset or a lone picture
			s.exact = hashOf(fmt.Append(nil, r.links))
		}
	case s.denied, t.Role == asPage && !r.isFile:
		s.loose = hashOf(append(status, r.digest...))
		s.exact = s.loose
	}
	return s
}

// placeOf returns where a redirect leads, or "" if the site has moved page for page.
// A query counts if it chooses a page, as a moved forum's does. That of a login or a
// notice only says where we came from.
func placeOf(from weburl.URL, r reply) string {
	to, _ := weburl.Split(r.location)
	if to.Path == from.Path && to.Query == from.Query {
		return ""
	}
	permanent := r.status == http.StatusMovedPermanently || r.status == http.StatusPermanentRedirect
	sameScript := path.Base(to.Path) == path.Base(from.Path) && to.Query == from.Query
	origin := weburl.Unescape(cmp.Or(strings.TrimPrefix(from.Query, "?"), from.Path))
	if !permanent || !sameScript && strings.Contains(weburl.Unescape(to.Query), origin) {
		to.Query = ""
	}
	return to.String()
}

// hashOf is never 0. Two checksums make it wide enough for millions of pages, and quick.
func hashOf(text []byte) int64 {
	return int64(crc32.ChecksumIEEE(text))<<32 | int64(crc32.Checksum(text, crc32.MakeTable(crc32.Castagnoli))) | 1
}

// steadyWords returns a text without what a block page changes on every request. The
// first result has no figures or names of days and months either.
func steadyWords(text []byte) (words, withFigures []byte) {
	const shortestID = 8
	words, withFigures = make([]byte, 0, len(text)+2), make([]byte, 0, len(text)+2)
	for len(text) > 0 {
		if text[0] <= ' ' {
			text = text[1:]
			continue
		}
		word, has := nextWord(text)
		text = text[len(word):]
		// Times, addresses, request ids and the URL that was asked for are long or have a slash.
		if word[0] == '/' || has&slash != 0 && has&letter != 0 || has&digit != 0 && len(word) >= shortestID {
			continue
		}
		withFigures = append(append(withFigures, word...), ' ')
		if has&digit == 0 && !isDateName(word) {
			words = append(append(words, word...), ' ')
		}
	}
	return words, withFigures
}

// What a word can hold.
const (
	digit = 1 << iota
	slash
	letter
)

// nextWord returns the word that text starts with. A word also ends
// where ASCII does, or begins: Chinese has no spaces, and one digit must not make a
// paragraph a number.
func nextWord(text []byte) (word []byte, has int) {
	for i, c := range text {
		switch {
		case c <= ' ' || (c < utf8.RuneSelf) != (text[0] < utf8.RuneSelf):
			return text[:i], has
		case isLetter(c):
			has |= letter
		case isDigit(c):
			has |= digit
		case c == '/':
			has |= slash
		}
	}
	return text, has
}

// isDateName reports whether a word is the English name of a month or a day, whole or shortened.
func isDateName[Text string | []byte](word Text) bool {
	if n := len(word); n > 0 && (word[n-1] == ',' || word[n-1] == '.') {
		word = word[:n-1]
	}
	if len(word) < 3 || len(word) > len("september") {
		return false
	}
	// Every word of every page comes here, and a switch is much quicker than a map.
	switch start := [3]byte{word[0] | 0x20, word[1] | 0x20, word[2] | 0x20}; string(start[:]) {
	case "jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec", "mon", "tue", "wed", "thu", "fri", "sat", "sun":
		return strings.Contains(dateNames, " "+strings.ToLower(string(word)))
	}
	return false
}

const dateNames = " january february march april may june july august september october november december" +
	" monday tuesday wednesday thursday friday saturday sunday"
