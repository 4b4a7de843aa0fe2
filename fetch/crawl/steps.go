package crawl

import (
	"hash/crc32"
	"regexp"
	"strconv"
	"time"
	"unicode/utf8"

	"sitewarc/archive/page"
	"sitewarc/archive/weburl"
)

// No count of pages tells an endless calendar from a long thread. What does is
// that the calendar stops showing anything new. So each step, a link to a URL that
// differs from its page's only in numbers, has a cost if that page looked like the
// one before it, and a page with news clears the account.
const (
	emptyCost = 100 // of a page that is surely empty
	alikeCost = 1   // of one that only looks so, where the URL names no date

	// alikeBytes is about how much the names of months and days differ by.
	alikeBytes = 48
	// firstYear is before any calendar on the web had something to announce.
	firstYear = 1990
)

// look sums up what a page shows.
type look struct {
	Text       uint32 `json:"text"`       // a hash, blind to what differs on every request
	Letters    int    `json:"letters"`    // bytes, in words without digits
	Requisites uint32 `json:"requisites"` // a hash of their URLs
}

// lookOf also returns a hash of the text without any number. A block page may show a
// clock or a counter, though those are all the news on a page of measurements.
func lookOf(text []byte, links []page.Link) (l look, wording uint32) {
	kept, steady := make([]byte, 0, len(text)), make([]byte, 0, len(text))
	for len(text) > 0 {
		word, has := nextWord(text)
		text = text[len(word):]
		if has&(space|digit) == 0 {
			l.Letters += len(word)
		}
		// Times, addresses, request ids and the URL asked for are long or have a slash.
		if has&(space|slash) == 0 && (has&digit == 0 || len(word) < 8) {
			kept = append(append(kept, word...), ' ')
			if has&digit == 0 {
				steady = append(append(steady, word...), ' ')
			}
		}
	}
	l.Text, wording = crc32.ChecksumIEEE(kept), crc32.ChecksumIEEE(steady)
	hash := crc32.NewIEEE()
	for _, link := range links {
		if link.Kind == page.Requisite {
			u, _ := weburl.Split(link.URL)
			hash.Write([]byte(withoutSession(u).String()))
		}
	}
	l.Requisites = hash.Sum32()
	return l, wording
}

// What a word can hold.
const (
	space = 1 << iota
	digit
	slash
)

// nextWord returns the word or the one space that text starts with. A word also ends
// where ASCII does, or begins: Chinese has no spaces, and one digit must not make a
// paragraph a number.
func nextWord(text []byte) (word []byte, has int) {
	if text[0] <= ' ' {
		return text[:1], space
	}
	for i, c := range text {
		switch {
		case c <= ' ' || (c < utf8.RuneSelf) != (text[0] < utf8.RuneSelf):
			return text[:i], has
		case c == '/':
			has |= slash
		case '0' <= c && c <= '9':
			has |= digit
		}
	}
	return text, has
}

func hasDigit(s string) bool {
	for i := range len(s) {
		if '0' <= s[i] && s[i] <= '9' {
			return true
		}
	}
	return false
}

func (l look) resembles(other look) bool {
	return l.Requisites == other.Requisites && max(l.Letters-other.Letters, other.Letters-l.Letters) <= alikeBytes
}

var (
	variable = regexp.MustCompile(`(?i)-?\d+|\b(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)(?:uary|ruary|ch|il|e|y|ust|tember|ober|ember)?\b`)
	date     = regexp.MustCompile(`(?i)(?:^|\D)(\d{4})[-/_.](?:\d\d?(?:\D|$)|jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)|\b(?:y|yr|year|date)=(\d{4})`)
	calendar = regexp.MustCompile(`(?i)[ck]alend|agenda|\bcal\b|(?:\b|_)(?:year|month|week|day|date)=`)
	thread   = regexp.MustCompile(`(?i)topic|thread`)
)

// stepper prices the steps from one page.
type stepper struct {
	look  look
	shape string // of the page's URL; "" if it has no number
	dated bool   // the page is part of a calendar
	spent int
}

func newStepper(t task, l look) stepper {
	place := t.url.Path + t.url.Query
	if !hasDigit(place) {
		return stepper{}
	}
	s := stepper{look: l, shape: shapeOf(place), spent: t.Empty}
	inThread := thread.MatchString(place) // those get every benefit of the doubt
	s.dated = !inThread && isDated(place)
	switch {
	case s.dated && isOutOfTime(place):
		s.spent += emptyCost
	case t.From == look{}: // it was no step
	case l == t.From && !inThread, l.resembles(t.From) && s.dated:
		s.spent += emptyCost
	case l == t.From, l.resembles(t.From) && !inThread:
		s.spent += alikeCost
	default:
		s.spent = 0
	}
	return s
}

// to returns the Empty and From of a link's trail. A calendar's other views are
// no steps, as they look different anyway, but they do not clear the account.
func (s stepper) to(u weburl.URL) (int, look) {
	switch place := u.Path + u.Query; {
	case s.shape == "" || !hasDigit(place):
	case shapeOf(place) == s.shape:
		return s.spent, s.look
	case s.dated && isDated(place):
		return s.spent, look{}
	}
	return 0, look{}
}

func shapeOf(place string) string { return variable.ReplaceAllLiteralString(place, "0") }

func isDated(place string) bool { return calendar.MatchString(place) || date.MatchString(place) }

// isOutOfTime reports whether a URL names a year of which it can have nothing to
// say. A diary may be of any past, though.
func isOutOfTime(place string) bool {
	m := date.FindStringSubmatch(place)
	if m == nil || !calendar.MatchString(place) {
		return false
	}
	year, _ := strconv.Atoi(m[1] + m[2]) // four digits
	return year < firstYear || year > time.Now().Year()+1
}
