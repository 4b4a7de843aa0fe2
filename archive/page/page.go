// Package page understands the text of a captured page: its charset, the links
// it holds, and what a reader sees of it.
//
// [Links] lists what an HTML page, a style sheet, a script or a manifest refers to.
// [Read] and [Page.Rewrite] use the same finder to point those links elsewhere.
// [NewDecoder] turns text of any charset into UTF-8, and [Text] reduces a page
// to its title and visible text. Bodies are given with their content coding
// already undone.
package page

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"slices"

	"sitewarc/archive/media"
	"sitewarc/archive/weburl"
)

// A Page is a body held in memory with its links.
type Page struct {
	Meta Meta

	format  media.Format
	body    []byte  // in stored
	stored  Charset // always a superset of ASCII
	charset Charset // as served; it decides how queries are escaped

	refs         []ref
	scripted     []Link   // named in handlers and scripts
	workers      []string // as [Summary] has them
	hasScripts   bool
	srcdocs      []srcdoc
	restrictions []span // attributes that would make a browser refuse a rewritten target

	budget *budget
	depth  int // how many srcdoc attributes the page stands in
}

// Meta is what an HTML page says of itself in meta elements.
type Meta struct {
	NoIndex, NoFollow bool     // from name=robots
	Generators        []string // from name=generator, such as "WordPress 6.4"
	Canonical         string   // from a link with rel=canonical, not resolved
}

// HasLinks reports whether a body that starts so can have links: it is HTML, CSS,
// a script or a web app manifest.
func HasLinks(url, contentType string, start []byte) bool {
	format := media.FormatOf(url, contentType, start)
	return format.HasLinks() || format == media.Plain && (isScriptFile(url, contentType) || isManifest(url, contentType))
}

// Links returns the requisites, frames, navigation links and meta refreshes of a
// body, without repeats. Those in its markup come first, in order of appearance.
// Of a body that cannot have links, only the start is read.
//
// A page past a limit gives the links before that, and the error of [Page.Cut].
func Links(body io.Reader, pageURL, contentType string) ([]Link, error) {
	br := bufio.NewReaderSize(body, media.SniffSize)
	start, err := br.Peek(media.SniffSize)
	if err != nil && !errors.Is(err, io.EOF) {
		return nil, err
	}
	if !HasLinks(pageURL, contentType, start) {
		return nil, nil
	}
	p, err := Read(br, pageURL, contentType)
	if err != nil {
		return nil, err
	}
	return p.Links(), p.Cut()
}

// Read reads a body and finds its links. [Page.Rewrite] copies a body that is
// neither HTML nor CSS.
func Read(body io.Reader, pageURL, contentType string) (*Page, error) {
	return read(body, pageURL, contentType, nil)
}

// read also shows each token of an HTML page to see, if that is set.
func read(body io.Reader, pageURL, contentType string, see func(*token, Charset)) (*Page, error) {
	base, err := weburl.NewResolver(pageURL)
	if err != nil {
		return nil, fmt.Errorf("page URL: %w", err)
	}
	b, err := readPage(body)
	if err != nil {
		return nil, err
	}
	p := &Page{format: media.FormatOf(pageURL, contentType, b), body: b, charset: utf8Charset(), budget: &budget{}}
	if p.format.HasLinks() {
		p.charset = chooseCharset(sampleOf(b), contentType, p.format)
	}
	p.stored = p.charset
	if !p.charset.extendsASCII() {
		p.body, p.stored = p.charset.decode(b), utf8Charset()
	}
	switch {
	case p.format == media.HTML:
		p.findInHTML(see)
	case p.format == media.CSS:
		p.findInSheet(span{0, len(p.body)})
	case p.format == media.Plain && isScriptFile(pageURL, contentType):
		p.findInScriptFile()
	case p.format == media.Plain && isManifest(pageURL, contentType):
		findInManifest(p.body, p.addScripted)
	}
	p.resolve(base)
	return p, nil
}

// Cut returns nil, or why some of the page's links are neither listed nor rewritten.
func (p *Page) Cut() error { return p.budget.cut }

// IsCut reports whether err is one that [Page.Cut] gives.
func IsCut(err error) bool {
	return errors.Is(err, ErrTooManyLinks) || errors.Is(err, ErrLinksTooLong) || errors.Is(err, ErrTooDeep)
}

// Links returns what [Links] does.
func (p *Page) Links() []Link {
	var links []Link
	seen := make(map[Link]bool, len(p.refs))
	add := func(l Link) {
		if l.Kind != Other && l.Kind != Base && !seen[l] {
			seen[l] = true
			links = append(links, l)
		}
	}
	for _, r := range p.refs {
		add(r.Link)
	}
	for _, d := range p.srcdocs {
		for _, l := range d.page.Links() {
			add(l)
		}
	}
	for _, l := range p.scripted {
		add(l)
	}
	return links
}

// Mentions returns the links that [Page.Rewrite] can change, repeats included.
func (p *Page) Mentions() []Mention {
	mentions := make([]Mention, 0, len(p.refs))
	for _, r := range p.refs {
		mentions = append(mentions, r.Mention)
	}
	for _, d := range p.srcdocs {
		mentions = append(mentions, d.page.Mentions()...)
	}
	return mentions
}

// addRef adds a reference like r, which is spelled at a place in the page.
func (p *Page) addRef(r ref, at span) {
	if p.budget.takeLink() {
		if n := len(p.refs); n == cap(p.refs) && n > MaxLinks/16 {
			// Growing in small steps would leave five times this much garbage.
			p.refs = slices.Grow(p.refs, MaxLinks-n)
		}
		r.at = at
		p.refs = append(p.refs, r)
	}
}

// addScripted adds a link whose URL is as a script spells it. One without a URL is none.
func (p *Page) addScripted(l Link) {
	if l.URL != "" && p.budget.takeLink() {
		p.scripted = append(p.scripted, l)
	}
}

// findInSheet finds the references in a style sheet, which is all or part of the page.
func (p *Page) findInSheet(sheet span) {
	findInCSS(sheet.of(p.body), p.stored, func(at span, use media.Use) {
		p.addRef(ref{Mention: Mention{Link: Link{Kind: Requisite}, Use: use}, inCSS: true}, at.shift(sheet.start))
	})
}
