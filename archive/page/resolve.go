package page

import (
	"cmp"
	"slices"
	"strings"

	"sitewarc/archive/weburl"
)

// resolve gives each link its absolute URL, and drops those that have none.
func (p *Page) resolve(own *weburl.Resolver) {
	base, baseSize := p.baseOf(own, p.text)
	var legacyBase *weburl.Resolver // for paths that are escaped in the page's charset
	if !p.charset.isUTF8() && !p.charset.isUTF16() {
		legacyBase, _ = p.baseOf(own, p.legacyText)
	}
	absolute := func(from *weburl.Resolver, text string) string {
		if !p.budget.hasBytes() {
			return ""
		}
		url, _ := from.Resolve(encodeQuery(text, p.charset)) // such as mailto:
		p.budget.bytes += cmp.Or(len(url), baseSize)         // a failure takes as long
		return url
	}
	for i := range p.refs {
		r := &p.refs[i]
		text := p.text(*r)
		r.Absolute = namesHost(text)
		if r.Kind == Base {
			r.URL = absolute(own, text)
			continue
		}
		r.URL = absolute(base, text)
		if legacyBase != nil && strings.Contains(r.URL, "%") {
			if url := absolute(legacyBase, p.legacyText(*r)); url != r.URL {
				r.Legacy = url
			}
		}
	}
	for i, l := range p.scripted {
		p.scripted[i].URL = absolute(base, l.URL)
	}
	p.refs = slices.DeleteFunc(p.refs, func(r ref) bool { return r.URL == "" })
	p.scripted = slices.DeleteFunc(p.scripted, func(l Link) bool { return l.URL == "" })
	p.readSrcdocs(base)
}

// namesHost reports whether a reference starts with an http or https scheme, or with two slashes.
func namesHost(text string) bool {
	start := []byte(strings.ReplaceAll(text[:min(len(text), len("https:"))], `\`, "/"))
	return hasPrefixFold(start, "//") || hasPrefixFold(start, "http:") || hasPrefixFold(start, "https:")
}

// baseOf returns the resolver for the page's base element and the length of its URL, or
// else the page's own resolver.
func (p *Page) baseOf(own *weburl.Resolver, text func(ref) string) (*weburl.Resolver, int) {
	// Only the first counts, but it counts everywhere.
	if i := slices.IndexFunc(p.refs, func(r ref) bool { return r.Kind == Base }); i >= 0 {
		if url, err := own.Resolve(encodeQuery(text(p.refs[i]), p.charset)); err == nil {
			base, _ := weburl.NewResolver(url)
			return cmp.Or(base, own), len(url)
		}
	}
	return own, 0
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
