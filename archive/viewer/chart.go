package viewer

import (
	"maps"
	"slices"
	"time"
)

// A histogram counts captures by day, which keeps it small however many they are.
type histogram map[string]tally

// A tally counts captures by what they brought.
type tally struct {
	New, Same, Other int // Other are the redirects and errors
}

func (t tally) total() int { return t.New + t.Same + t.Other }

func (t tally) plus(u tally) tally { return tally{t.New + u.New, t.Same + u.Same, t.Other + u.Other} }

// add counts a capture. isNew matters only for one that has content.
func (h histogram) add(timestamp string, hasContent, isNew bool) {
	day := timestamp[:len(dayLayout)]
	t := h[day]
	switch {
	case !hasContent:
		t.Other++
	case isNew:
		t.New++
	default:
		t.Same++
	}
	h[day] = t
}

const dayLayout = "20060102"

// A unit is the period that one column of a chart stands for.
type unit struct {
	name         string
	months, days int
	layout       string // for a column
	tickLayout   string
	tickStep     int // ticks fall on multiples of so many columns
}

// Bounds on the parts of a chart.
const (
	minColumns = 14
	maxColumns = 100
	maxTicks   = 7
)

// unitFor returns the shortest unit that does not make too many columns, and
// the start of the first.
func unitFor(first, last time.Time) (unit, time.Time) {
	years := last.Year() - first.Year() + 1
	newYear := time.Date(first.Year(), 1, 1, 0, 0, 0, 0, time.UTC)
	switch {
	case last.Before(first.AddDate(0, 0, maxColumns)):
		return unit{"day", 0, 1, "2 Jan 2006", "2 Jan", 1}, first
	case years <= 2:
		return unit{"month", 1, 0, "Jan 2006", "Jan 2006", 3}, newYear
	case years*12 <= maxColumns:
		return unit{"month", 1, 0, "Jan 2006", "2006", 12}, newYear
	case years*4 <= maxColumns:
		return unit{"quarter", 3, 0, "quarter from Jan 2006", "2006", 4}, newYear
	}
	return unit{"year", 12, 0, "2006", "2006", 1}, newYear
}

// A chart is stacked columns over time. Its lengths are percentages, so that
// it fits any width while its text keeps its size.
type chart struct {
	Unit    string
	Peak    int
	Total   tally
	Width   string // of a column
	Columns []column
	Ticks   []tick
}

type column struct {
	tally
	Label, Start string
	X            string
	Parts        []columnPart
}

type columnPart struct{ Class, Y, Height string }

type tick struct{ X, Label string }

func (h histogram) chart() *chart {
	var days []time.Time
	for _, day := range slices.Sorted(maps.Keys(h)) {
		if t, err := time.Parse(dayLayout, day); err == nil { // other tools' indexes hold odd dates
			days = append(days, t)
		}
	}
	if len(days) == 0 {
		return nil
	}
	u, start := unitFor(days[0], days[len(days)-1])
	c := &chart{Unit: u.name}
	var starts []time.Time
	var tallies []tally
	for len(days) > 0 || len(starts) < minColumns {
		end, sum := start.AddDate(0, u.months, u.days), tally{}
		for ; len(days) > 0 && days[0].Before(end); days = days[1:] {
			sum = sum.plus(h[days[0].Format(dayLayout)])
		}
		starts, tallies, start = append(starts, start), append(tallies, sum), end
		c.Peak, c.Total = max(c.Peak, sum.total()), c.Total.plus(sum)
	}
	c.layOut(u, starts, tallies)
	return c
}

func (c *chart) layOut(u unit, starts []time.Time, tallies []tally) {
	const filled = 0.78 // of a column's slot
	n, step := len(starts), u.tickStep
	for n > step*maxTicks {
		step += u.tickStep
	}
	c.Width = percent(filled, float64(n))
	for i, t := range tallies {
		if i%step == 0 && n-i > step/3 {
			c.Ticks = append(c.Ticks, tick{percent(i, n), starts[i].Format(u.tickLayout)})
		}
		if t.total() > 0 {
			c.Columns = append(c.Columns, column{t, starts[i].Format(u.layout), starts[i].Format(dayLayout), percent(i, n), c.stack(t)})
		}
	}
}

// stack draws a part that is not empty high enough to be seen.
func (c *chart) stack(t tally) (parts []columnPart) {
	const least = 0.02
	top, classes := 1.0, []string{"new", "same", "other"}
	for i, n := range []int{t.New, t.Same, t.Other} {
		if n > 0 {
			height := max(float64(n)/float64(c.Peak), least)
			top -= height
			parts = append(parts, columnPart{classes[i], percent(top, 1), percent(height, 1)})
		}
	}
	return parts
}
