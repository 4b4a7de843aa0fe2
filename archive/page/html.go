package page

import (
	"bytes"
	"regexp"

	"golang.org/x/net/html"
	"golang.org/x/net/html/atom"

	"sitewarc/archive/media"
)

// syntax says how an attribute's value holds its links.
type syntax uint8

const (
	asURL syntax = iota
	asSrcset
	asCSS
	asRefresh
)

// findInHTML returns a page's references, unresolved and in order.
func findInHTML(page []byte, charset Charset, see func(*token, Charset)) []ref {
	var refs []ref
	inStyle := false
	for t := range tokens(page) {
		see(t, charset)
		switch {
		case t.kind == html.StartTagToken:
			refs = appendTagRefs(refs, t, charset)
		case t.kind == html.TextToken && inStyle:
			findInCSS(t.at.of(page), charset, func(at span, use media.Use) {
				refs = append(refs, ref{Link: Link{Kind: Requisite}, use: use, at: at.shift(t.at.start), inCSS: true})
			})
		}
		inStyle = t.kind == html.StartTagToken && t.element == atom.Style
	}
	return refs
}

func appendTagRefs(refs []ref, t *token, charset Charset) []ref {
	first := len(refs)
	var guards []span
	var buf [24]byte
	for _, a := range t.attributes {
		name := lower(buf[:], a.name.of(t.page))
		if string(name) == "integrity" || string(name) == "crossorigin" {
			guards = append(guards, a.whole)
		}
		kind, how := classify(t, name)
		if kind == 0 {
			continue
		}
		value := unescapeAttribute(a.value.of(t.page))
		findInValue(value.text, how, charset, func(at span) {
			at = value.source(at).shift(a.value.start)
			refs = append(refs, ref{Link: Link{Kind: kind}, use: useOf(t), at: at, inAttribute: true, inCSS: how == asCSS})
		})
	}
	if len(refs) > first {
		refs[first].guards = guards
	}
	return refs
}

// classify says what kind of link an attribute holds, or 0 for none.
func classify(t *token, name []byte) (Kind, syntax) {
	switch string(name) {
	case "href", "xlink:href":
		return hrefKind(t), asURL
	case "src", "data-src":
		if t.element == atom.Iframe || t.element == atom.Frame {
			return Frame, asURL
		}
		return Requisite, asURL
	case "background", "poster", "lowsrc":
		return Requisite, asURL
	case "srcset", "data-srcset", "imagesrcset":
		return Requisite, asSrcset
	case "style":
		return Requisite, asCSS
	case "action", "formaction":
		return Other, asURL
	case "data-original", "data-lazy-src":
		if t.element == atom.Img {
			return Requisite, asURL
		}
	case "data":
		if t.element == atom.Object {
			return Requisite, asURL
		}
	case "code", "archive":
		if t.element == atom.Applet && len(t.value("codebase")) == 0 {
			return Requisite, asURL
		}
	case "value":
		if t.element == atom.Param && (equalFold(t.value("name"), "movie") || equalFold(t.value("name"), "src")) {
			return Requisite, asURL
		}
	case "content":
		if t.element == atom.Meta && equalFold(t.value("http-equiv"), "refresh") {
			return Refresh, asRefresh
		}
	}
	return 0, asURL
}

func useOf(t *token) media.Use {
	switch {
	case t.element == atom.Script:
		return media.AsScript
	case t.element == atom.Link && bytes.Contains(bytes.ToLower(t.value("rel")), []byte("stylesheet")):
		return media.AsStyle
	}
	return 0
}

func hrefKind(t *token) Kind {
	switch t.element {
	case atom.A, atom.Area:
		return Navigation
	case atom.Base:
		return Base
	case atom.Link:
		return relKind(t.value("rel"))
	case atom.Image, atom.Script:
		return Requisite
	}
	if name := t.at.of(t.page)[1:]; equalFold(name[:skip(name, 0, inName)], "use") { // SVG, unknown to atom
		return Requisite
	}
	return 0
}

func relKind(rel []byte) Kind {
	kind := Navigation
	for word := range bytes.FieldsSeq(bytes.ToLower(rel)) {
		switch string(word) {
		case "stylesheet", "icon", "apple-touch-icon", "apple-touch-icon-precomposed", "mask-icon",
			"manifest", "preload", "modulepreload":
			return Requisite
		case "preconnect", "dns-prefetch", "pingback", "webmention", "edituri", "shortlink", "https://api.w.org/":
			kind = Other // a service, or the same page again
		}
	}
	return kind
}

// findInValue calls found with the place of each link in an attribute's value.
func findInValue(value []byte, how syntax, charset Charset, found func(span)) {
	report := func(at span) {
		if at, ok := at.target(value); ok {
			found(at)
		}
	}
	switch how {
	case asURL:
		report(span{0, len(value)})
	case asSrcset:
		findInSrcset(value, report)
	case asCSS:
		findInCSS(value, charset, func(at span, _ media.Use) { found(at) })
	case asRefresh:
		if m := refreshDelay.FindIndex(value); m != nil {
			report(unquote(value, span{m[1], len(value)}))
		}
	}
}

// refreshDelay matches what stands before the URL in a meta refresh.
var refreshDelay = regexp.MustCompile(`(?i)^\s*[\d.]+(?:\s*[;,]\s*|\s+)(?:url\s*=\s*)?`)

// unquote narrows s to what stands within the quotes that it starts with, if any.
func unquote(b []byte, s span) span {
	if s.start == s.end || b[s.start] != '"' && b[s.start] != '\'' {
		return s
	}
	quote := b[s.start]
	s.start++
	if i := bytes.LastIndexByte(s.of(b), quote); i >= 0 {
		s.end = s.start + i
	}
	return s
}

// findInSrcset finds the URLs in a list such as "a.png, b,c.png 2x". A comma
// ends a URL only where white space follows.
func findInSrcset(b []byte, found func(span)) {
	for i := 0; i < len(b); {
		start := skip(b, i, func(c byte) bool { return isSpace(c) || c == ',' })
		i = skip(b, start, func(c byte) bool { return !isSpace(c) })
		end := start + len(bytes.TrimRight(b[start:i], ","))
		found(span{start, end})
		if end == i {
			i = skip(b, i, func(c byte) bool { return c != ',' })
		}
	}
}
