package search

import (
	"bytes"
	"fmt"
	"regexp"
	"regexp/syntax"
	"strings"
	"unicode"
	"unicode/utf8"
)

// A pattern is a regular expression, and a literal that all its matches hold.
// Looking for the literal first is many times faster than running the expression.
type pattern struct {
	*regexp.Regexp
	literal []byte
	folded  bool // the literal is in lower case, and the text must be lowered too
}

func compile(q Query) (*pattern, error) {
	expression := q.Pattern
	if q.Fixed {
		expression = regexp.QuoteMeta(expression)
	}
	flags := syntax.Perl
	if q.IgnoreCase {
		flags |= syntax.FoldCase
	}
	tree, err := syntax.Parse(expression, flags)
	if err != nil {
		return nil, fmt.Errorf("the pattern is not valid: %w", err)
	}
	p := &pattern{}
	if p.Regexp, err = regexp.Compile(tree.String()); err != nil {
		return nil, fmt.Errorf("the pattern is not valid: %w", err)
	}
	p.findLiteral(tree)
	return p, nil
}

// findLiteral keeps the longest literal that a match of re cannot do without.
func (p *pattern) findLiteral(re *syntax.Regexp) {
	switch re.Op {
	case syntax.OpConcat, syntax.OpCapture, syntax.OpPlus:
		for _, sub := range re.Sub {
			p.findLiteral(sub)
		}
	case syntax.OpLiteral:
		folded := re.Flags&syntax.FoldCase != 0
		// Lowering ASCII does nothing for the other letters that have two cases.
		unusable := func(r rune) bool { return folded && r >= utf8.RuneSelf && unicode.SimpleFold(r) != r }
		for run := range strings.FieldsFuncSeq(string(re.Rune), unusable) {
			if len(run) > len(p.literal) {
				if p.literal, p.folded = []byte(run), folded; folded {
					p.literal = lowerASCII(nil, p.literal)
				}
			}
		}
	}
}

// lines calls found with each line of text that matches, and its offset, until
// that returns false. lowered is a buffer for its use.
func (p *pattern) lines(text []byte, lowered *[]byte, found func(start int, line []byte) bool) bool {
	haystack := text
	if p.folded {
		*lowered = lowerASCII((*lowered)[:0], text)
		haystack = *lowered
	}
	for next := 0; next < len(text); {
		i := bytes.Index(haystack[next:], p.literal)
		if i < 0 {
			break
		}
		start := next + bytes.LastIndexByte(text[next:next+i], '\n') + 1
		line, _, _ := bytes.Cut(text[start:], []byte("\n"))
		next = start + len(line) + 1
		if line = bytes.TrimSuffix(line, []byte("\r")); p.Match(line) && !found(start, line) {
			return false
		}
	}
	return true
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
