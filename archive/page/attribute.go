package page

import (
	"bytes"
	"regexp"
	"strings"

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

// classify says what kind of link an attribute holds by its name, or 0 for none.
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
	case "srcset", "data-srcset", "data-lazy-srcset", "imagesrcset":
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

// holdsPicture reports whether an attribute that [classify] does not know names a
// picture, as og:image does, or a data-* attribute whose value is plainly one.
func holdsPicture(t *token, name, value []byte) (syntax, bool) {
	switch {
	case t.element == atom.Meta && string(name) == "content":
		return asURL, previewPicture.Match(t.value("property")) || previewPicture.Match(t.value("name"))
	case !bytes.HasPrefix(name, []byte("data-")) || bytes.IndexByte(value, '.') < 0:
		return asURL, false
	case bytes.HasPrefix(value, []byte("url(")):
		return asCSS, true
	}
	return asURL, isPlainURL(string(value)) && isPicture(string(value))
}

var previewPicture = regexp.MustCompile(`(?i)^(og|twitter):image(:url|:secure_url|:src)?$`)

// isPlainURL reports whether s lacks the characters of prose, markup, JSON and templates.
func isPlainURL(s string) bool { return !strings.ContainsAny(s, " \t\r\n\"<>{}|*$\\") }

func isPicture(url string) bool { return strings.HasPrefix(media.TypeOfURL(url), "image/") }

// isAction reports whether a click on an element does more than follow its link.
// The attributes are those of Rails, Turbo and htmx, which others have adopted.
func isAction(t *token) bool {
	var buf [24]byte
	for _, a := range t.attributes {
		switch value := a.value.of(t.page); string(lower(buf[:], a.name.of(t.page))) {
		case "data-confirm", "data-turbo-confirm", "hx-confirm", "hx-post", "hx-put", "hx-patch", "hx-delete":
			return true
		case "data-method", "data-turbo-method":
			if !equalFold(value, "get") {
				return true
			}
		case "onclick":
			if bytes.Contains(bytes.ToLower(value), []byte("confirm")) {
				return true
			}
		}
	}
	return false
}

// hasWord reports whether a list, split at spaces or commas, holds a lower-case word in any case.
func hasWord(list []byte, word string) bool {
	for w := range bytes.FieldsFuncSeq(list, func(r rune) bool { return r <= ' ' || r == ',' }) {
		if equalFold(w, word) {
			return true
		}
	}
	return false
}

func useOf(t *token) media.Use {
	switch {
	case t.element == atom.Script:
		return media.AsScript
	case t.element == atom.Link && hasWord(t.value("rel"), "stylesheet"):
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

// findInValue calls found with the place of each link in an attribute's value,
// which is not a srcset.
func findInValue(value []byte, how syntax, charset Charset, found func(span)) {
	report := func(at span) {
		if at, ok := at.target(value); ok {
			found(at)
		}
	}
	switch how {
	case asURL:
		report(span{0, len(value)})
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

// findInSrcset finds the URLs in a list such as "a.png, b,c.png 2x". A comma ends a URL
// only where white space follows. A candidate reaches to the start of the next one.
func findInSrcset(b []byte, found func(url, candidate span)) {
	between := func(c byte) bool { return isSpace(c) || c == ',' }
	for i := skip(b, 0, between); i < len(b); {
		start := i
		i = skip(b, start, func(c byte) bool { return !isSpace(c) })
		end := start + len(bytes.TrimRight(b[start:i], ","))
		if end == i {
			i = skip(b, i, func(c byte) bool { return c != ',' })
		}
		i = skip(b, i, between)
		if url, ok := (span{start, end}).target(b); ok {
			found(url, span{start, i})
		}
	}
}
