package media

import (
	"bytes"
	"net/http"
	"regexp"
	"strings"

	"sitewarc/archive/record"
)

// SniffSize is how many of a body's first bytes [FormatOf] looks at.
const SniffSize = 512

// Format is the syntax of a body.
type Format uint8

// The formats. Plain is all text without markup that this package knows,
// JavaScript and JSON included.
const (
	Binary Format = iota
	Plain
	HTML
	XML
	CSS
)

// HasLinks reports whether the link finder reads this format.
func (f Format) HasLinks() bool { return f == HTML || f == CSS }

// FormatOf returns a body's format from its Content-Type. The first bytes
// decide when the type is missing or generic, or labels a binary as text; the
// URL, which may be empty, tells a style sheet or script sent under a default type.
func FormatOf(url, contentType string, start []byte) Format {
	start = start[:min(len(start), SniffSize)]
	mediaType := record.MediaType(contentType)
	if IsGeneric(mediaType) {
		mediaType = Sniff(start)
	}
	format := formatOfType(mediaType)
	if format == Binary || IsBinary(start, contentType) {
		return Binary
	}
	path, _, _ := strings.Cut(url, "?")
	switch extension := strings.ToLower(path[max(strings.LastIndexByte(path, '.'), 0):]); {
	case format == HTML && startsWithTag(start): // such as an error page
	case extension == ".css" && (format == Plain || format == HTML):
		return CSS
	case extension == ".js" && format == HTML:
		return Plain
	}
	return format
}

// Type returns the Content-Type of a body that is loaded for this use. Servers
// send their programs' output as text/html unless told otherwise, and browsers
// took it for a script or a style sheet all the same. Markup, such as an error
// page, keeps its type.
func (u Use) Type(contentType string, start []byte) string {
	mediaType := record.MediaType(contentType)
	unlabelled := mediaType == "text/html" || mediaType == "text/plain" || IsGeneric(mediaType)
	if u == 0 || !unlabelled || IsBinary(start, contentType) || startsWithTag(hidingComment.ReplaceAll(start, nil)) {
		return contentType
	}
	mediaType = map[Use]string{AsScript: "text/javascript", AsStyle: "text/css"}[u]
	if _, parameters, found := strings.Cut(contentType, ";"); found {
		return mediaType + ";" + parameters
	}
	return mediaType
}

// hidingComment is how scripts and styles were hidden from the first browsers.
var hidingComment = regexp.MustCompile(`^\s*<!--(?:.*?-->)?`)

// Sniff returns the media type that a body's first bytes suggest. A browser
// takes fewer openings for markup, but it has a server's label to go by.
func Sniff(start []byte) string {
	mediaType := record.MediaType(http.DetectContentType(start))
	switch {
	case mediaType == "text/plain" && htmlOpening.Match(start), mediaType == "text/xml" && bytes.Contains(start, []byte("<html")):
		return "text/html"
	case mediaType == "text/plain" && cssOpening.Match(start):
		return "text/css"
	}
	return mediaType
}

var (
	htmlOpening = regexp.MustCompile(`(?is)^\x{FEFF}?\s*(?:<.*)?<(?:html|head|meta|title|!doctype html)[\s>]`)
	cssOpening  = regexp.MustCompile(`(?i)^\x{FEFF}?\s*@charset\s*["'][^"';]`)
)

func startsWithTag(start []byte) bool {
	return bytes.HasPrefix(bytes.TrimLeft(start, "\uFEFF \t\r\n"), []byte("<"))
}

func IsGeneric(mediaType string) bool {
	switch mediaType {
	case "application/octet-stream", "binary/octet-stream", "application/unknown", "unknown/unknown", "*/*":
		return true
	}
	return !strings.Contains(mediaType, "/")
}

func formatOfType(mediaType string) Format {
	switch mediaType {
	case "text/html", "application/xhtml+xml":
		return HTML
	case "text/css":
		return CSS
	case "text/xml", "application/xml":
		return XML
	case "application/json", "application/javascript", "application/x-javascript", "application/ecmascript":
		return Plain
	}
	switch {
	case strings.HasSuffix(mediaType, "+xml"):
		return XML
	case strings.HasPrefix(mediaType, "text/"), strings.HasSuffix(mediaType, "+json"):
		return Plain
	}
	return Binary
}

// IsBinary reports whether a body that is labelled as text cannot be. One odd
// byte or a signature that is also a word ("BM") is not proof enough.
func IsBinary(start []byte, contentType string) bool {
	if bytes.HasPrefix(start, []byte("%PDF-")) {
		return true
	}
	return bytes.IndexByte(start, 0) >= 0 &&
		!strings.HasPrefix(http.DetectContentType(start), "text/") &&
		!declaresUTF16.MatchString(contentType)
}

var declaresUTF16 = regexp.MustCompile(`(?i)charset\s*=\s*["']?(utf-?16|(cs)?unicode(fe|ff|\b[^-]|$)|(iso-10646-)?ucs-2)`)

// Use is what a page loads a requisite as, where that can overrule its type.
type Use uint8

// The uses. Zero is any other.
const (
	AsScript Use = iota + 1
	AsStyle
)
