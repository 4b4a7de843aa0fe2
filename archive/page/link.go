package page

import (
	"bytes"

	"sitewarc/archive/media"
)

// A Link is a URL that a page refers to.
type Link struct {
	// URL is absolute, ASCII, http or https, and has no fragment or user info.
	URL  string
	Kind Kind
}

// Kind says what a browser does with a link.
type Kind uint8

// The kinds of link. Other and Base are nothing to fetch, so only
// [Page.Rewrite] reports them.
const (
	Requisite  Kind = iota + 1 // loaded to render the page: images, styles, scripts, fonts, media
	Frame                      // a page shown inside this one
	Navigation                 // followed on request: anchors, and rel=next, canonical and their like
	Refresh                    // the target of a meta refresh
	Other                      // a form's action, or a hint such as rel=preconnect
	Base                       // the href of a base element
)

func (k Kind) String() string {
	return [...]string{"none", "requisite", "frame", "navigation", "refresh", "other", "base"}[k]
}

// A Mention is a link with what it takes to find and show its target in an archive.
type Mention struct {
	Link
	Use media.Use
	// Legacy is the URL with its path escaped in the page's charset, as wget and
	// browsers of old ask for it. It is empty if that is no other URL.
	Legacy string
}

// A ref is one place where a page spells a link.
type ref struct {
	Link
	use         media.Use
	at          span // without quotes, surrounding space or fragment
	inAttribute bool
	inCSS       bool
	guards      []span // attributes that would make a browser refuse a rewritten target
}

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
