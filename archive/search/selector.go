package search

import "bytes"

// A selector goes through the lines of one text, and reports those that the query asks for.
type selector struct {
	*Searcher
	found   func(Line) bool
	lowered *[]byte

	number   int    // of the next line
	selected int    // how many lines have been
	before   []Line // the last that were not reported, for context
	after    int    // how many lines of context are still due
	stopped  bool   // by found
}

// done reports whether no later line can be reported.
func (s *selector) done() bool { return s.stopped || s.isFull() && s.after == 0 }

func (s *selector) isFull() bool { return s.query.MaxLines > 0 && s.selected >= s.query.MaxLines }

// take goes through the next lines of the text. last says that none follow.
func (s *selector) take(text []byte, last bool) {
	next := 0
	for line := range s.pattern.lines(text, s.lowered) {
		s.run(text[next:line.Start], s.query.Invert)
		s.run(text[line.Start:line.End], !s.query.Invert)
		next = line.End
		if s.done() {
			return
		}
	}
	if !last || s.query.Invert || s.after > 0 { // or else they need not even be counted
		s.run(text[next:], s.query.Invert)
	}
}

// run takes lines that are all selected, or all not.
func (s *selector) run(lines []byte, selected bool) {
	for selected && len(lines) > 0 && !s.isFull() && !s.stopped {
		for _, l := range s.before {
			s.report(l)
		}
		s.before, s.after = s.before[:0], s.query.After
		s.selected++
		s.reportSelected(s.cutLine(&lines))
	}
	for ; s.after > 0 && len(lines) > 0; s.after-- {
		number, line := s.cutLine(&lines)
		s.report(Line{Kind: Context, Number: number, Text: string(line)})
	}
	start := len(lines) // of those to keep for context
	for n := 0; n < s.query.Before && start > 0; n++ {
		start = bytes.LastIndexByte(lines[:start-1], '\n') + 1
	}
	s.number += bytes.Count(lines[:start], []byte("\n"))
	for lines = lines[start:]; len(lines) > 0; {
		number, line := s.cutLine(&lines)
		s.before = append(s.before, Line{Kind: Context, Number: number, Text: string(line)})
	}
	s.before = s.before[max(len(s.before)-s.query.Before, 0):]
}

// cutLine takes the first line off lines, and returns it with its number.
func (s *selector) cutLine(lines *[]byte) (number int, line []byte) {
	line, rest, ended := bytes.Cut(*lines, []byte("\n"))
	number, *lines = s.number, rest
	if ended {
		s.number++
	}
	return number, withoutEnding(line)
}

func (s *selector) reportSelected(number int, line []byte) {
	switch {
	case s.query.OnlyMatches:
		for _, m := range s.pattern.matches(line, -1) {
			s.report(Line{Number: number, Text: string(line[m.Start:m.End]), Ranges: []Range{{0, m.End - m.Start}}})
		}
	case s.query.Ranges && !s.query.Invert:
		s.report(Line{Number: number, Text: string(line), Ranges: s.pattern.matches(line, maxRanges)})
	default:
		s.report(Line{Number: number, Text: string(line)})
	}
}

func (s *selector) report(l Line) { s.stopped = s.stopped || !s.found(l) }
