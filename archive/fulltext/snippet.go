package fulltext

import (
	"cmp"
	"iter"
	"slices"
	"strings"
	"unicode/utf8"
)

// A Range is the bytes of a text from Start up to End.
type Range struct{ Start, End int }

// Marked is a line of text, and the places in it that match a query, in order and apart.
type Marked struct {
	Text  string
	Marks []Range
}

// The size of a snippet in bytes, and how much of that comes before the first match.
const snippetSize, snippetLead = 200, 50

// An occurrence is a place where a text has one of a query's wanted terms.
type occurrence struct {
	Range
	term int
}

// occurrences yields them in the order of their ends.
func (q query) occurrences(text string) iter.Seq[occurrence] {
	return func(yield func(occurrence) bool) {
		type partial struct{ term, matched, start int }
		var open []partial
		for w := range words(text) {
			for i := range q.wanted {
				open = append(open, partial{i, 0, w.Start})
			}
			kept := open[:0]
			for _, p := range open {
				t := q.wanted[p.term]
				want, last, got := t.words[p.matched], p.matched == len(t.words)-1, w.folded
				if last && t.prefix {
					got = got[:min(len(got), len(want))]
				}
				switch {
				case string(got) != want:
				case !last:
					kept = append(kept, partial{p.term, p.matched + 1, p.start})
				case !yield(occurrence{Range{p.start, w.End}, p.term}):
					return
				}
			}
			open = kept
		}
	}
}

// mark finds the query's terms in a short text.
func (q query) mark(text string) Marked {
	found := slices.SortedFunc(q.occurrences(text), func(a, b occurrence) int { return cmp.Compare(a.Start, b.Start) })
	m := Marked{Text: text}
	for _, o := range found {
		if last := len(m.Marks) - 1; last >= 0 && o.Start <= m.Marks[last].End {
			m.Marks[last].End = max(m.Marks[last].End, o.End)
		} else {
			m.Marks = append(m.Marks, o.Range)
		}
	}
	return m
}

// snippet returns the first part of a text that has the most of the query's terms.
func (q query) snippet(text string) Marked {
	var best Range
	most := 0
	latest := make([]Range, len(q.wanted)) // of each term
	for o := range q.occurrences(text) {
		latest[o.term] = o.Range
		window, terms := o.Range, 0
		for i, r := range latest {
			if i == o.term || r.End > 0 && o.End-r.Start <= snippetSize-snippetLead {
				window.Start = min(window.Start, r.Start)
				terms++
			}
		}
		if terms > most {
			best, most = window, terms
		}
		if most == len(q.wanted) {
			break
		}
	}
	return q.mark(excerpt(text, best))
}

// excerpt returns a range of text with its surroundings, on one line. It is cut at
// spaces where there are any, and an ellipsis shows where text is left out.
func excerpt(text string, r Range) string {
	start := max(r.Start-snippetLead, 0)
	end := min(max(start+snippetSize, r.End), len(text))
	before, after := "", ""
	if start > 0 {
		before = "…"
		start += strings.IndexAny(text[start:r.Start], " \n") + 1
		for start < r.Start && !utf8.RuneStart(text[start]) {
			start++
		}
	}
	if strings.TrimSpace(text[end:]) != "" {
		after = "…"
		from := max(r.End, end-snippetLead)
		if i := strings.LastIndexAny(text[from:end+1], " \n"); i >= 0 {
			end = from + i
		}
		for end > r.End && !utf8.RuneStart(text[end]) {
			end--
		}
	}
	return before + strings.Join(strings.Fields(text[start:end]), " ") + after
}
