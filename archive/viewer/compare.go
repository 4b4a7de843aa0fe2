package viewer

import (
	"regexp"
	"strings"
	"sync"
	"time"
	"unicode/utf8"

	"github.com/sergi/go-diff/diffmatchpatch"
)

const (
	// compareTime bounds a comparison. One that runs out is still true, only coarser.
	compareTime = 2 * time.Second
	// contextLines are the unchanged lines left open on each side of a change.
	contextLines = 3
	// maxMarkedLine is the longest line, in bytes, whose changed words are marked.
	maxMarkedLine = 16 << 10
)

// A comparison is two texts laid side by side.
type comparison struct {
	Blocks         []block
	Removed, Added int // lines
	deadline       time.Time
}

// A block is rows that are shown, or folded away, together.
type block struct {
	Folded bool
	Rows   []pair
}

type pair struct {
	Changed bool
	A, B    line
}

// A line with the number 0 is the gap opposite one that has no counterpart.
type line struct {
	Number int
	Spans  []span
}

// A span is text that is highlighted or not.
type span struct {
	Text   string
	Marked bool
}

func compare(a, b []string) *comparison {
	c := &comparison{deadline: time.Now().Add(compareTime)}
	runs := c.align(a, b)
	i, j := 0, 0
	for n, run := range runs {
		rows := make([]pair, max(len(run.a), len(run.b)))
		for k := range rows {
			rows[k].Changed = run.changed
			if k < len(run.a) {
				i++
				rows[k].A = line{i, []span{{Text: run.a[k]}}}
			}
			if k < len(run.b) {
				j++
				rows[k].B = line{j, []span{{Text: run.b[k]}}}
			}
			if run.changed && k < min(len(run.a), len(run.b)) && max(len(run.a[k]), len(run.b[k])) <= maxMarkedLine {
				rows[k].A.Spans, rows[k].B.Spans = c.markWords(run.a[k], run.b[k])
			}
		}
		if run.changed {
			c.Removed, c.Added = c.Removed+len(run.a), c.Added+len(run.b)
			c.Blocks = append(c.Blocks, block{Rows: rows})
		} else {
			c.addUnchanged(rows, n > 0, n < len(runs)-1)
		}
	}
	return c
}

// addUnchanged folds away the rows that are not next to a change.
func (c *comparison) addUnchanged(rows []pair, afterChange, beforeChange bool) {
	from, to := 0, len(rows)
	if afterChange {
		from += contextLines
	}
	if beforeChange {
		to -= contextLines
	}
	if to-from <= contextLines {
		c.Blocks = append(c.Blocks, block{Rows: rows})
		return
	}
	c.Blocks = append(c.Blocks, block{Rows: rows[:from]}, block{true, rows[from:to]}, block{Rows: rows[to:]})
}

// word takes each character for one in the scripts that put no spaces between words.
var word = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`(?s)[\p{Latin}\p{Cyrillic}\p{Greek}\p{Arabic}\p{Hebrew}\p{Hangul}\pN\pM]+|.`)
})

func (c *comparison) markWords(a, b string) (inA, inB []span) {
	runs := c.align(word().FindAllString(a, -1), word().FindAllString(b, -1))
	for n, run := range runs {
		// Spaces and stops that two changes happen to share would only cut them up.
		marked := run.changed || n > 0 && n < len(runs)-1 && strings.Trim(strings.Join(run.a, ""), " .,") == ""
		inA, inB = appendSpan(inA, strings.Join(run.a, ""), marked), appendSpan(inB, strings.Join(run.b, ""), marked)
	}
	return inA, inB
}

func appendSpan(spans []span, text string, marked bool) []span {
	switch last := len(spans) - 1; {
	case text == "":
	case last >= 0 && spans[last].Marked == marked:
		spans[last].Text += text
	default:
		spans = append(spans, span{text, marked})
	}
	return spans
}

// A run is tokens that two lists share, or that one has in place of the other's.
type run struct {
	changed bool
	a, b    []string
}

// align cuts two lists of tokens into runs that are by turns shared and changed.
// The library compares characters, so each different token is given one.
func (c *comparison) align(a, b []string) (runs []run) {
	const firstSymbol = 0x10000 // above the surrogates, which no string can hold
	symbols := map[string]rune{}
	spell := func(tokens []string) (text []rune) {
		for _, token := range tokens {
			if symbols[token] == 0 {
				symbols[token] = firstSymbol + rune(len(symbols))
			}
			text = append(text, symbols[token])
		}
		return text
	}
	differ := diffmatchpatch.New()
	differ.DiffTimeout = max(time.Until(c.deadline), time.Nanosecond)
	for _, d := range differ.DiffMainRunes(spell(a), spell(b), false) {
		n, changed := utf8.RuneCountInString(d.Text), d.Type != diffmatchpatch.DiffEqual
		if n == 0 {
			continue
		}
		if len(runs) == 0 || runs[len(runs)-1].changed != changed {
			runs = append(runs, run{changed: changed})
		}
		last := &runs[len(runs)-1]
		if d.Type != diffmatchpatch.DiffInsert {
			last.a, a = append(last.a, a[:n]...), a[n:]
		}
		if d.Type != diffmatchpatch.DiffDelete {
			last.b, b = append(last.b, b[:n]...), b[n:]
		}
	}
	return runs
}
