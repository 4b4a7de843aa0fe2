// Package page understands the text of a captured page: its charset, the links
// it holds, and what a reader sees of it.
//
// [Links] lists what an HTML page or a style sheet refers to. [Read] and
// [Page.Rewrite] use the same finder to point those links elsewhere.
// [NewDecoder] turns text of any charset into UTF-8, and [Text] reduces a page
// to its title and visible text. Bodies are given with their content coding
// already undone.
package page

import (
	"bufio"
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"sitewarc/archive/media"
	"sitewarc/archive/weburl"
)

// MaxSize is the largest page, in bytes, that is parsed for links or text.
const MaxSize = 64 << 20

// ErrTooLarge reports a page of more than [MaxSize] bytes.
var ErrTooLarge = errors.New("page is larger than the 64 MiB that are parsed for links or text")

// A Page is an HTML document or a style sheet, held in memory with its links.
type Page struct {
	format  media.Format
	body    []byte  // in stored
	stored  Charset // always a superset of ASCII
	charset Charset // as served; it decides how queries are escaped
	refs    []ref
	// legacyBase is what references resolve against when paths are escaped in charset.
	legacyBase *weburl.Resolver
}

// Links returns the requisites, frames, navigation links and meta refreshes of
// an HTML page or a style sheet, in order of appearance and without repeats.
// A body of any other format has none, and only its start is read.
func Links(body io.Reader, pageURL, contentType string) ([]Link, error) {
	br := bufio.NewReaderSize(body, media.SniffSize)
	start, err := br.Peek(media.SniffSize)
	if err != nil && !errors.Is(err, io.EOF) {
		return nil, err
	}
	if !media.FormatOf(pageURL, contentType, start).HasLinks() {
		return nil, nil
	}
	p, err := Read(br, pageURL, contentType)
	if err != nil {
		return nil, err
	}
	return p.Links(), nil
}

// Read reads a page and finds its links. A body that is neither HTML nor CSS
// has no links, and [Page.Rewrite] copies it.
func Read(body io.Reader, pageURL, contentType string) (*Page, error) {
	return read(body, pageURL, contentType, func(*token, Charset) {})
}

// read also shows each token of an HTML page to see.
func read(body io.Reader, pageURL, contentType string, see func(*token, Charset)) (*Page, error) {
	base, err := weburl.NewResolver(pageURL)
	if err != nil {
		return nil, fmt.Errorf("page URL: %w", err)
	}
	b, err := readPage(body)
	if err != nil {
		return nil, err
	}
	p := &Page{format: media.FormatOf(pageURL, contentType, b), body: b}
	if !p.format.HasLinks() {
		return p, nil
	}
	p.charset = chooseCharset(b, contentType, p.format)
	p.stored = p.charset
	if !p.charset.extendsASCII() {
		p.body, p.stored = p.charset.decode(b), utf8Charset()
	}
	if p.format == media.HTML {
		p.refs = findInHTML(p.body, p.stored, see)
	} else {
		findInCSS(p.body, p.stored, func(at span, use media.Use) {
			p.refs = append(p.refs, ref{Link: Link{Kind: Requisite}, use: use, at: at, inCSS: true})
		})
	}
	p.resolve(base)
	return p, nil
}

// Links returns what [Links] does.
func (p *Page) Links() []Link {
	var links []Link
	seen := make(map[Link]bool, len(p.refs))
	for _, r := range p.refs {
		if r.Kind != Other && r.Kind != Base && !seen[r.Link] {
			seen[r.Link] = true
			links = append(links, r.Link)
		}
	}
	return links
}

// resolve gives each reference its URL, and drops those that have none.
func (p *Page) resolve(own *weburl.Resolver) {
	base := p.baseOf(own, p.text)
	if !p.charset.isUTF8() && !p.charset.isUTF16() {
		p.legacyBase = p.baseOf(own, p.legacyText)
	}
	kept := p.refs[:0]
	for _, r := range p.refs {
		from := base
		if r.Kind == Base {
			from = own
		}
		var err error
		if r.URL, err = from.Resolve(encodeQuery(p.text(r), p.charset)); err == nil {
			kept = append(kept, r)
		}
	}
	p.refs = kept
}

// baseOf returns the resolver for the page's base element, or else its own.
func (p *Page) baseOf(own *weburl.Resolver, text func(ref) string) *weburl.Resolver {
	// Only the first counts, but it counts everywhere.
	if i := slices.IndexFunc(p.refs, func(r ref) bool { return r.Kind == Base }); i >= 0 {
		if url, err := own.Resolve(encodeQuery(text(p.refs[i]), p.charset)); err == nil {
			base, _ := weburl.NewResolver(url)
			return cmp.Or(base, own)
		}
	}
	return own
}

// Mentions returns what [Page.Rewrite] reports.
func (p *Page) Mentions() []Mention {
	mentions := make([]Mention, len(p.refs))
	for i, r := range p.refs {
		mentions[i] = Mention{Link: r.Link, Use: r.use}
		if p.legacyBase != nil && r.Kind != Base && strings.Contains(r.URL, "%") {
			if url, _ := p.legacyBase.Resolve(encodeQuery(p.legacyText(r), p.charset)); url != r.URL {
				mentions[i].Legacy = url
			}
		}
	}
	return mentions
}

// legacyText returns a reference with all of it escaped in the page's charset. A
// backslash that is half of a character must not become a slash.
func (p *Page) legacyText(r ref) string { return escapeIn(p.charset, p.text(r), `\`) }

// text returns a reference in UTF-8, with its markup's escapes undone.
func (p *Page) text(r ref) string {
	b := p.stored.decode(r.at.of(p.body))
	if r.inAttribute {
		b = unescapeAttribute(b).text
	}
	if r.inCSS {
		b = unescapeCSS(b)
	}
	return string(b)
}

func readPage(r io.Reader) ([]byte, error) {
	var b bytes.Buffer
	b.Grow(32 << 10)
	n, err := b.ReadFrom(io.LimitReader(r, MaxSize+1))
	if n > MaxSize {
		return nil, ErrTooLarge
	}
	return b.Bytes(), err
}
