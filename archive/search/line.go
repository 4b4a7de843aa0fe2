package search

import (
	"strings"
	"unicode/utf8"
)

// A Line is a line that a search reports.
type Line struct {
	Kind   Kind
	Number int     // from 1
	Text   string  // in UTF-8, without its line ending; it may hold control characters
	Ranges []Range // the first hundred matches, if the query asks for them
}

// Kind says why a line is reported.
type Kind uint8

// The kinds of line.
const (
	Selected Kind = iota // it matches, or with Invert it does not
	Context              // it is near one that is selected
	None                 // it stands for a text that has no selected line, and is empty
)

// A Range is the bytes of a match within a line's text.
type Range struct{ Start, End int }

const (
	maxRanges = 100
	// LongLine is the length, in bytes, past which [Line.Excerpt] shortens a line.
	LongLine = 1000
)

// Excerpt returns a long line with only the surroundings of its first matches, or its start
// if it has none. An ellipsis shows where text is left out.
func (l Line) Excerpt() Line {
	const around = 80
	if len(l.Text) <= LongLine {
		return l
	}
	whole, matches := l.Text, l.Ranges
	boundary := func(i int) int {
		for i = max(i, 0); i < len(whole) && !utf8.RuneStart(whole[i]); {
			i++
		}
		return min(i, len(whole))
	}
	var b strings.Builder
	done := 0
	copyTo := func(end int) {
		if end > done {
			b.WriteString(whole[done:end])
			done = end
		}
	}
	l.Ranges = nil
	for _, m := range matches {
		if b.Len() >= LongLine {
			break
		}
		if start := boundary(m.Start - around); start > done {
			b.WriteString("…")
			done = start
		}
		start, end := b.Len()+m.Start-done, boundary(min(m.End, m.Start+LongLine))
		l.Ranges = append(l.Ranges, Range{start, start + end - m.Start})
		copyTo(boundary(end + around))
	}
	if len(matches) == 0 {
		copyTo(boundary(2 * around))
	}
	if done < len(whole) {
		b.WriteString("…")
	}
	l.Text = b.String()
	return l
}
