package crawl

import (
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"sitewarc/archive/page"
	"sitewarc/archive/weburl"
)

// A series is pages whose URLs differ only in their numbers, each linked from the one
// before: a thread, a diary or a calendar. No count of pages tells them apart, but an
// endless one stops showing anything new. A page is empty if, dates and its own number
// aside, it shows the same words, figures, links and pictures as the one before.

const (
	// maxSteps ends the series that the rule above misses, such as those with a random quote.
	maxSteps = 5000
	// rememberedWordings lets the names of months come round again, in any language.
	rememberedWordings = 12
)

// series is where a link stands in one.
type series struct {
	Steps    int      `json:"steps,omitempty"`    // the pages before it
	Empty    int      `json:"empty,omitempty"`    // how many of the last ones were empty
	Wordings []uint32 `json:"wordings,omitempty"` // of the last ones, the latest last
}

// whyParked returns "" for a link that may be followed.
func (s series) whyParked(maxEmpty int) string {
	switch {
	case maxEmpty == 0:
	case s.Empty >= maxEmpty:
		return fmt.Sprintf("it follows %d pages in a row that show nothing new", s.Empty)
	case s.Steps >= max(maxSteps, maxEmpty):
		return fmt.Sprintf("it follows %d pages that each link to the next", s.Steps)
	}
	return ""
}

// seriesPage is a page whose links may go on with a series.
type seriesPage struct {
	shape string // of its URL; "" if that has no number
	dated bool
	next  series
}

// placeInSeries compares a page with the one before it.
func (c *Crawl) placeInSeries(t task, r reply) (seriesPage, error) {
	place := t.url.Path + t.url.Query
	if !r.isHTML || !hasDigit(place) {
		return seriesPage{}, nil
	}
	wording, before := r.wording(), t.Series
	p := seriesPage{shape: shapeOf(place), dated: isDated(place), next: series{Steps: before.Steps + 1}}
	if t.Role == asRendered { // what it shows is not stored, and so cannot be compared
		return p, nil
	}
	earlier := slices.DeleteFunc(slices.Clone(before.Wordings), func(w uint32) bool { return w == wording })
	earlier = append(earlier, wording)
	p.next.Wordings = earlier[max(0, len(earlier)-rememberedWordings):]
	if before.Wordings == nil {
		p.next.Empty = before.Empty // another view of a calendar, which cannot be compared
	} else if slices.Contains(before.Wordings, wording) {
		same, err := c.hasReferrersFigures(t, r)
		if !same {
			return p, err
		}
		p.next.Empty = before.Empty + 1
	}
	return p, nil
}

// to returns the series of a link. A calendar's days and months link to each other, so
// a link from one date to another keeps the count even if its URL has another shape.
func (p seriesPage) to(u weburl.URL) series {
	switch place := u.Path + u.Query; {
	case p.shape == "" || !hasDigit(place):
	case shapeOf(place) == p.shape:
		return p.next
	case p.dated && isDated(place):
		return series{Steps: p.next.Steps, Empty: p.next.Empty}
	}
	return series{}
}

// wording is a hash of a page's words and pictures.
func (r reply) wording() uint32 {
	var files []byte
	for _, link := range r.links {
		if u, _ := weburl.Split(link.URL); link.Kind == page.Requisite && link.From == page.FromMarkup || isAttachment(u) {
			u = weburl.WithoutSession(u)
			files = append(append(files, u.Path...), u.Query...)
		}
	}
	return uint32(hashOf(files) ^ r.signature.loose)
}

func (c *Crawl) hasReferrersFigures(t task, r reply) (bool, error) {
	before := task{trail: trail{Role: asPage}}
	before.url, _ = weburl.Split(t.item.Referrer)
	rec, err := c.latest(before.url)
	if rec == nil {
		return false, err
	}
	last, err := c.readStored(rec, before)
	// A page also names its neighbours.
	own := map[int]bool{}
	for _, digits := range number.FindAllString(before.url.Path+before.url.Query+" "+t.url.Path+t.url.Query, -1) {
		if n, err := strconv.Atoi(digits); err == nil {
			own[n-1], own[n], own[n+1] = true, true, true
		}
	}
	return last.isHTML && slices.Equal(last.figures(before.url, own), r.figures(t.url, own)), err
}

const monthPattern = `\b(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*\.?`

var (
	number = regexp.MustCompile(`\d+`)
	figure = regexp.MustCompile(`\d+(?:[.,:]\d+)*`)
	// dateOrTimer matches whole dates, and "made in 0.02 seconds".
	dateOrTimer = regexp.MustCompile(`(?i)\b\d{4}[-/.]\d\d?[-/.]\d\d?\b|\b\d\d?[-/.]\d\d?[-/.]\d{4}\b|` +
		`(?:\b\d\d?\S* )?` + monthPattern + `(?: \d\d?\S*)? \d{4}\b|\b0[.,]\d+ ?(?:s|secs?|seconds?|sekunden)\b`)
)

// figures returns those of a page's text and of its links to other kinds of page,
// without dates and the numbers in own.
func (r reply) figures(self weburl.URL, own map[int]bool) []string {
	all := withoutDayNumbers(figure.FindAllString(dateOrTimer.ReplaceAllString(string(r.text), " "), -1))
	shape := shapeOf(self.Path + self.Query)
	for _, link := range r.links {
		u, _ := weburl.Split(link.URL)
		u = withoutTokens(weburl.WithoutSession(u))
		if place := weburl.Unescape(u.Path + u.Query); shapeOf(u.Path+u.Query) != shape && !isDated(place) {
			all = append(all, number.FindAllString(place, -1)...)
		}
	}
	return slices.DeleteFunc(all, func(text string) bool {
		n, err := strconv.Atoi(text)
		return err == nil && own[n]
	})
}

// withoutDayNumbers leaves out each run of figures that count through a week or more.
func withoutDayNumbers(figures []string) (kept []string) {
	const week, shortestMonth, longestMonth = 7, 28, 31
	follows := func(i int) bool {
		last, _ := strconv.Atoi(figures[i-1])
		day, _ := strconv.Atoi(figures[i])
		return 1 <= last && last <= longestMonth && (day == last+1 || day == 1 && last >= shortestMonth)
	}
	for start, end := 0, 1; start < len(figures); end++ {
		if end < len(figures) && follows(end) {
			continue
		}
		if end-start < week {
			kept = append(kept, figures[start:end]...)
		}
		start = end
	}
	return kept
}

var dateInURL = regexp.MustCompile(`(?i)(?:^|\D)\d{4}[-/_.](?:\d\d?(?:\D|$)|` + monthPattern + `)|[ck]alend|(?:\b|_)(?:year|month|week|day|date)=`)

func isDated(place string) bool { return dateInURL.MatchString(place) }

// shapeOf returns a path and query with a 0 for each number and each month's name.
func shapeOf(place string) string {
	shape := make([]byte, 0, len(place))
	for i := 0; i < len(place); {
		end := i + 1
		for end < len(place) && (isDigit(place[i]) && isDigit(place[end]) || isLetter(place[i]) && isLetter(place[end])) {
			end++
		}
		switch part := place[i:end]; {
		case part == "-" && end < len(place) && isDigit(place[end]): // a sign, or a date's hyphen
		case isDigit(part[0]), isDateName(part):
			shape = append(shape, '0')
		default:
			shape = append(shape, part...)
		}
		i = end
	}
	return string(shape)
}

func isDigit(c byte) bool    { return '0' <= c && c <= '9' }
func isLetter(c byte) bool   { return 'a' <= c|0x20 && c|0x20 <= 'z' }
func hasDigit(s string) bool { return strings.ContainsAny(s, "0123456789") }
