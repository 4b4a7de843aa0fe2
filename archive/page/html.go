package page

import (
	"bytes"
	"strings"

	"golang.org/x/net/html"
	"golang.org/x/net/html/atom"

	"sitewarc/archive/media"
	"sitewarc/archive/weburl"
)

// An htmlFinder walks a page's tokens, and adds what they refer to to the page.
type htmlFinder struct {
	*Page
	rawText    func(span) // takes the content of the style or script element just opened
	formMethod string
	pictures   int // how many img and picture elements have begun
	inPicture  bool
	imports    importMap
}

// findInHTML finds a page's references, unresolved and in order. It shows each token to see.
func (p *Page) findInHTML(see func(*token, Charset)) {
	f := htmlFinder{Page: p, formMethod: "GET"}
	for t := range tokens(p.body) {
		if see != nil {
			see(t, p.stored)
		}
		rawText := f.rawText
		f.rawText = nil
		switch {
		case t.kind == html.StartTagToken:
			f.element(t)
			f.attributes(t)
		case t.kind == html.TextToken && rawText != nil:
			rawText(t.at)
		case t.kind == html.EndTagToken && t.element == atom.Picture:
			f.inPicture = false
		}
	}
}

// element notes what a start tag means for the links in it and after it.
func (f *htmlFinder) element(t *token) {
	switch t.element {
	case atom.Style:
		f.rawText = f.findInSheet
	case atom.Script:
		if equalFold(t.value("type"), "importmap") {
			f.rawText = func(at span) { f.imports = findInImportMap(f.stored.decode(at.of(f.body)), f.addScripted) }
		} else if isScript(t) {
			f.rawText, f.hasScripts = f.inlineScript, true
		}
	case atom.Form:
		f.formMethod = methodOf(t.value("method"))
	case atom.Picture:
		f.pictures++
		f.inPicture = true
	case atom.Img:
		if !f.inPicture {
			f.pictures++
		}
	case atom.Meta:
		f.meta(t)
	}
}

// isScript reports whether a token opens a script that a browser runs, unlike JSON or a template.
func isScript(t *token) bool {
	if t.kind != html.StartTagToken || t.element != atom.Script {
		return false
	}
	scriptType, _, _ := strings.Cut(strings.ToLower(string(t.value("type"))), ";")
	return scriptType == "" || scriptType == "module" || media.IsScript(scriptType)
}

func methodOf(value []byte) string {
	if equalFold(value, "post") {
		return "POST"
	}
	return "GET"
}

func (f *htmlFinder) inlineScript(at span) {
	findInScript(f.stored.decode(at.of(f.body)), func(url string, as scriptUse) {
		if as == asModule {
			url = f.imports.resolve(url)
		}
		f.addScripted(Link{URL: url, Kind: Requisite, From: FromScript})
	})
}

func (f *htmlFinder) meta(t *token) {
	content := t.value("content")
	switch name := t.value("name"); {
	case equalFold(name, "robots"):
		f.Meta.NoIndex = f.Meta.NoIndex || hasWord(content, "noindex") || hasWord(content, "none")
		f.Meta.NoFollow = f.Meta.NoFollow || hasWord(content, "nofollow") || hasWord(content, "none")
	case equalFold(name, "generator") && len(f.Meta.Generators) < maxGenerators:
		f.Meta.Generators = append(f.Meta.Generators, string(unescapeAttribute(f.stored.decode(content)).text))
	case equalFold(t.value("http-equiv"), "content-security-policy") && f.budget.takeLink():
		a, _ := t.attribute("http-equiv")
		f.restrictions = append(f.restrictions, a.whole)
	}
}

func (f *htmlFinder) attributes(t *token) {
	before := len(f.refs)
	var buf [24]byte
	var restrictions []span
	for _, a := range t.attributes {
		name := lower(buf[:], a.name.of(t.page))
		kind, how := classify(t, name)
		switch value := a.value.trim(t.page).of(t.page); {
		case kind != 0 && how == asURL && hasPrefixFold(value, "javascript:"):
			f.hasScripts = true
			findInHandler([]byte(weburl.Unescape(f.attributeText(a))), f.addScripted)
		case kind != 0:
			f.attribute(t, a, how, f.refFor(t, name, kind))
		case string(name) == "integrity", string(name) == "crossorigin":
			restrictions = append(restrictions, a.whole)
		case string(name) == "srcdoc":
			if t.element == atom.Iframe && f.budget.takeLink() {
				f.srcdocs = append(f.srcdocs, srcdoc{attribute: a})
			}
		case bytes.HasPrefix(name, []byte("on")):
			f.hasScripts = true
			findInHandler([]byte(f.attributeText(a)), f.addScripted)
		default:
			if how, ok := holdsPicture(t, name, value); ok {
				f.attribute(t, a, how, ref{Mention: Mention{Link: Link{Kind: Requisite, From: FromData}}, optional: true})
			}
		}
	}
	if len(f.refs) > before {
		f.restrictions = append(f.restrictions, restrictions[:min(len(restrictions), 2)]...)
	}
}

// refFor returns what the links in one attribute have in common.
func (f *htmlFinder) refFor(t *token, name []byte, kind Kind) ref {
	r := ref{Mention: Mention{Link: Link{Kind: kind}, Use: useOf(t)}}
	switch {
	case kind == Navigation:
		r.NoFollow, r.Action = hasWord(t.value("rel"), "nofollow"), isAction(t)
		if t.element == atom.Link && hasWord(t.value("rel"), "canonical") {
			f.Meta.Canonical = string(unescapeAttribute(f.stored.decode(t.value("href"))).text)
		}
	case string(name) == "formaction" && len(t.value("formmethod")) > 0:
		r.Method = methodOf(t.value("formmethod"))
	case string(name) == "formaction", string(name) == "action":
		r.Method = f.formMethod
	case bytes.HasPrefix(name, []byte("data-")):
		r.From = FromData
	case t.element == atom.Img && string(name) == "src",
		string(name) == "srcset" && (t.element == atom.Img || f.inPicture):
		r.picture = f.pictures
	}
	return r
}

// attribute adds a reference like r for each link in an attribute.
func (f *htmlFinder) attribute(t *token, a attribute, how syntax, r ref) {
	value := unescapeAttribute(a.value.of(t.page))
	inPage := func(at span) span { return value.source(at).shift(a.value.start) }
	r.inAttribute, r.inCSS = true, how == asCSS
	if how != asSrcset {
		findInValue(value.text, how, f.stored, func(at span) { f.addRef(r, inPage(at)) })
		return
	}
	findInSrcset(value.text, func(url, candidate span) {
		r.candidate = inPage(candidate)
		if r.candidate == a.value {
			r.candidate = a.whole // a value without quotes cannot be empty
		}
		f.addRef(r, inPage(url))
	})
}

// attributeText returns an attribute's value in UTF-8, with its character references undone.
func (p *Page) attributeText(a attribute) string {
	return string(unescapeAttribute(p.stored.decode(a.value.of(p.body))).text)
}

// A srcdoc is a page that an iframe holds in an attribute.
type srcdoc struct {
	attribute attribute
	page      *Page
}

// readSrcdocs finds the links of the page's srcdoc attributes, which share its base URL.
func (p *Page) readSrcdocs(base *weburl.Resolver) {
	if p.depth == maxSrcdocDepth && len(p.srcdocs) > 0 {
		p.srcdocs, p.budget.cut = nil, ErrTooDeep
	}
	for i, d := range p.srcdocs {
		inner := &Page{
			format: media.HTML, body: []byte(p.attributeText(d.attribute)), stored: utf8Charset(), charset: utf8Charset(),
			budget: p.budget, depth: p.depth + 1,
		}
		inner.findInHTML(nil)
		inner.resolve(base)
		p.srcdocs[i].page = inner
	}
}
