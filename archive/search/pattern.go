package search

import (
	"bytes"
	"fmt"
	"iter"
	"regexp"
	"regexp/syntax"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"
)

// A pattern is a regular expression, and literals of which each match holds one.
// Looking for those first is many times faster than running the expression.
type pattern struct {
	expression *regexp.Regexp
	// nextWord is set for whole words, which are then the first group of both
	// expressions. It finds one that does not start the line.
	nextWord *regexp.Regexp
	literals [][]byte
	folded   bool // the literals are in lower case, and the text must be lowered too
}

// maxLiterals bounds the passes over a text.
const maxLiterals = 64

func compile(q Query) (*pattern, error) {
	flags := syntax.Perl
	if q.IgnoreCase {
		flags |= syntax.FoldCase
	}
	if q.Fixed {
		flags |= syntax.Literal
	}
	tree := &syntax.Regexp{Op: syntax.OpAlternate}
	for _, text := range slices.Concat([]string{q.Pattern}, q.Others) {
		alternative, err := syntax.Parse(text, flags)
		if err != nil {
			return nil, fmt.Errorf("the pattern is not valid: %w", err)
		}
		tree.Sub = append(tree.Sub, alternative)
	}
	p, expression := &pattern{}, tree.String()
	var err error
	if q.WholeWords {
		const gap = `[^\pL\pN\pM_]`
		word := "(" + expression + ")(?:" + gap + "|$)"
		expression = "(?:^|" + gap + ")" + word
		p.nextWord, _ = regexp.Compile(gap + word) // it is valid if the expression is
	}
	if p.expression, err = regexp.Compile(expression); err != nil {
		return nil, fmt.Errorf("the pattern is not valid: %w", err)
	}
	if len(tree.Sub) > 1 { // as in grep, the order of the patterns does not count
		p.expression.Longest()
		if p.nextWord != nil {
			p.nextWord.Longest()
		}
	}
	for _, literal := range p.requiredLiterals(tree) {
		if p.folded {
			p.literals = append(p.literals, lowerASCII(nil, []byte(literal)))
		} else {
			p.literals = append(p.literals, []byte(literal))
		}
	}
	return p, nil
}

// requiredLiterals returns literals of which a match of re must hold one, the longer the
// better. They include "" if there are no such. It sets p.folded if any ignores case.
func (p *pattern) requiredLiterals(re *syntax.Regexp) []string {
	shortest := func(literals []string) int {
		return len(slices.MinFunc(literals, func(a, b string) int { return len(a) - len(b) }))
	}
	best := []string{""}
	switch re.Op {
	case syntax.OpConcat, syntax.OpCapture, syntax.OpPlus:
		for _, sub := range re.Sub {
			if literals := p.requiredLiterals(sub); shortest(literals) > shortest(best) {
				best = literals
			}
		}
	case syntax.OpAlternate:
		var all []string
		for _, sub := range re.Sub {
			all = append(all, p.requiredLiterals(sub)...)
		}
		if shortest(all) > 0 && len(all) <= maxLiterals {
			best = all
		}
	case syntax.OpLiteral:
		folded := re.Flags&syntax.FoldCase != 0
		p.folded = p.folded || folded
		// Lowering ASCII does nothing for the other letters that have two cases.
		unusable := func(r rune) bool { return folded && r >= utf8.RuneSelf && unicode.SimpleFold(r) != r }
		for run := range strings.FieldsFuncSeq(string(re.Rune), unusable) {
			if len(run) > len(best[0]) {
				best[0] = run
			}
		}
	}
	return best
}

// lines yields the place of each line of text that matches, with its line ending.
// lowered is a buffer for its use.
func (p *pattern) lines(text []byte, lowered *[]byte) iter.Seq[Range] {
	return func(yield func(Range) bool) {
		haystack := text
		if p.folded {
			*lowered = lowerASCII((*lowered)[:0], text)
			haystack = *lowered
		}
		places := slices.Repeat([]int{-1}, len(p.literals)) // where each is next
		for next := 0; next < len(text); {
			for i, literal := range p.literals {
				if places[i] < next {
					places[i] = indexFrom(haystack, next, literal)
				}
			}
			at := slices.Min(places)
			if at == len(text) {
				return
			}
			start := next + bytes.LastIndexByte(text[next:at], '\n') + 1
			next = min(indexFrom(text, at, []byte("\n"))+1, len(text))
			if p.expression.Match(withoutEnding(text[start:next])) && !yield(Range{start, next}) {
				return
			}
		}
	}
}

// matches returns the places of the first n matches in a line, or of all if n is negative.
// It leaves out those that are empty.
func (p *pattern) matches(line []byte, n int) (found []Range) {
	if p.nextWord == nil {
		for _, m := range p.expression.FindAllIndex(line, n) {
			found = append(found, Range{m[0], m[1]})
		}
	} else {
		// The gap after one word may be the gap before the next.
		for re, from := p.expression, 0; len(found) != n; re = p.nextWord {
			m := re.FindSubmatchIndex(line[from:])
			if m == nil {
				break
			}
			found = append(found, Range{from + m[2], from + m[3]})
			from += m[3]
		}
	}
	return slices.DeleteFunc(found, func(r Range) bool { return r.Start == r.End })
}

// indexFrom returns the first index of literal from i on, or the length of text.
func indexFrom(text []byte, i int, literal []byte) int {
	if n := bytes.Index(text[i:], literal); n >= 0 {
		return i + n
	}
	return len(text)
}

func withoutEnding(line []byte) []byte {
	return bytes.TrimSuffix(bytes.TrimSuffix(line, []byte("\n")), []byte("\r"))
}

func lowerASCII(dst, text []byte) []byte {
	dst = append(dst, text...)
	for i, c := range dst {
		if c-'A' < 26 {
			dst[i] = c + 'a' - 'A'
		}
	}
	return dst
}
