package page

import "sitewarc/archive/media"

// A Link is a URL that a page refers to.
type Link struct {
	// URL is absolute, ASCII, http or https, and has no fragment or user info.
	URL  string
	Kind Kind
	From Source
	// NoFollow is set if the link's element says rel=nofollow.
	NoFollow bool
	// Action is set if a click on the link asks for confirmation, or is sent with
	// another method than GET. To request such a link is likely to change the site.
	Action bool
}

// Kind says what a browser does with a link.
type Kind uint8

// The kinds of link. Other and Base are nothing to fetch, so only
// [Page.Mentions] and [Page.Rewrite] report them.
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

// Source says where a link was found.
type Source uint8

// The sources of links. Those from handlers and scripts are never rewritten.
const (
	FromMarkup  Source = iota // a place where HTML or CSS defines a link
	FromData                  // a data-* attribute or og:image, which a browser does not load by itself
	FromHandler               // a string that looks like a URL, in onclick and its like or a javascript: link
	FromScript                // a module import, an import map, a worker or a manifest
)

// A Mention is a link with what it takes to find and show its target in an archive.
type Mention struct {
	Link
	Use media.Use
	// Legacy is the URL with its path escaped in the page's charset, as wget and
	// browsers of old ask for it. It is empty if that is no other URL.
	Legacy string
	// Method is "GET" or "POST" for a form's action, and empty for any other link.
	Method string
	// Absolute is set if the page spells the link with a scheme, or starts it with "//".
	Absolute bool
}

// A ref is one place where a page's markup spells a link.
type ref struct {
	Mention
	at          span // without quotes, surrounding space or fragment
	inAttribute bool
	inCSS       bool
	optional    bool // the page looks the same without the target
	picture     int  // the same for the sources of one img or picture element, or 0
	candidate   span // of a srcset's candidate: what to cut out so that it is not offered
}
