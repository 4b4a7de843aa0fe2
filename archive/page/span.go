package page

import "bytes"

// A span is a range of bytes.
type span struct{ start, end int }

func (s span) of(b []byte) []byte { return b[s.start:s.end] }

func (s span) shift(n int) span { return span{s.start + n, s.end + n} }

// trim narrows s to leave out white space at both ends.
func (s span) trim(b []byte) span {
	for s.start < s.end && b[s.start] <= ' ' {
		s.start++
	}
	for s.start < s.end && b[s.end-1] <= ' ' {
		s.end--
	}
	return s
}

// target narrows s to the part of a URL that names a resource. It reports
// false when nothing is left, as for a link within the page.
func (s span) target(b []byte) (span, bool) {
	s = s.trim(b)
	if i := bytes.IndexByte(s.of(b), '#'); i >= 0 {
		s.end = s.start + i
	}
	return s, s.start < s.end
}

func isSpace(c byte) bool { return c == ' ' || c == '\n' || c == '\t' || c == '\r' || c == '\f' }

func isAlnum(c byte) bool { return '0' <= c && c <= '9' || 'a' <= c|0x20 && c|0x20 <= 'z' }

// skip returns the first index from i on whose byte is not of the given class.
func skip(b []byte, i int, class func(byte) bool) int {
	for i < len(b) && class(b[i]) {
		i++
	}
	return i
}

// equalFold reports whether b is the lower-case ASCII word in any case.
func equalFold(b []byte, word string) bool {
	return len(b) == len(word) && bytes.EqualFold(b, []byte(word))
}

// hasPrefixFold reports whether b starts with the lower-case ASCII word in any case.
func hasPrefixFold(b []byte, word string) bool {
	return len(b) >= len(word) && equalFold(b[:len(word)], word)
}
