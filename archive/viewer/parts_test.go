package viewer

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"
	"unicode/utf8"

	"pgregory.net/rapid"
)

func spell(spans []span) (text, marked string) {
	for _, s := range spans {
		if text += s.Text; s.Marked {
			marked += s.Text
		}
	}
	return text, marked
}

func TestComparisonShowsBothTextsWhole(t *testing.T) {
	lines := rapid.SliceOfN(rapid.StringMatching(`(a|a|a|b 潮|c, d|){1,2}`), 0, 60)
	rapid.Check(t, func(t *rapid.T) {
		a, b := lines.Draw(t, "a"), lines.Draw(t, "b")
		var left, right []string
		for _, block := range compare(a, b).Blocks {
			for _, row := range block.Rows {
				textA, _ := spell(row.A.Spans)
				textB, _ := spell(row.B.Spans)
				if row.Changed && block.Folded || !row.Changed && textA != textB {
					t.Fatalf("a change is hidden: %+v", row)
				}
				if row.A.Number == len(left)+1 {
					left = append(left, textA)
				}
				if row.B.Number == len(right)+1 {
					right = append(right, textB)
				}
			}
		}
		if !slices.Equal(left, a) || !slices.Equal(right, b) {
			t.Fatalf("the sides show %q and %q", left, right)
		}
	})
}

func TestSnippetIsShortAndHoldsItsMatch(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		before, after := strings.Repeat("潮", rapid.IntRange(0, 200).Draw(t, "before")), strings.Repeat("汐x", rapid.IntRange(0, 200).Draw(t, "after"))
		line := before + "tide" + after + "tide"
		text, marked := spell(snippet(Match{line, [][2]int{{len(before), len(before) + 4}, {len(line) - 4, len(line)}}}))
		if !utf8.ValidString(text) || len(text) > snippetLength+2*len("…") || !strings.Contains(line, strings.Trim(text, "…")) ||
			!slices.Contains([]string{"tide", "tidet", "tideti", "tidetid", "tidetide"}, marked) {
			t.Fatalf("%q, with %q marked", text, marked)
		}
	})
}

func TestChartChoosesItsUnitAndLosesNothing(t *testing.T) {
	for last, want := range map[string]string{"20000131": "day", "20000501": "day", "20011231": "month", "20071231": "month", "20190101": "quarter", "20300101": "year"} {
		h := histogram{}
		h.add("20000131000000", true, true)
		h.add(last+"235959", true, false)
		h.add(last+"235959", false, false)
		c := h.chart()
		if c.Unit != want || c.Total != (tally{1, 1, 1}) || len(c.Ticks) < 2 || len(c.Ticks) > maxTicks {
			t.Errorf("up to %s: %+v", last, c)
		}
	}
}

func TestLazyValueIsComputedOnceAndNeverWaitedForLong(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var l lazy[int]
		computed := 0
		expect := func(version, want string) {
			t.Helper()
			wait, cancel := context.WithTimeout(t.Context(), time.Second)
			defer cancel()
			value, current, _ := l.get(wait, version, func() (*int, error) {
				time.Sleep(1500 * time.Millisecond)
				computed++
				return new(computed), nil
			})
			got := "none"
			if value != nil {
				got = fmt.Sprint(*value, " ", current)
			}
			if got != want {
				t.Errorf("version %s: %s, want %s", version, got, want)
			}
		}
		expect("a", "none")
		expect("a", "1 true")
		expect("b", "1 false") // too soon to compute again
		time.Sleep(time.Minute)
		expect("a", "1 true")
		expect("b", "1 false")
		expect("b", "2 true")
	})
}
