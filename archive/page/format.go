package page

import (
	"bytes"
	"net/http"
	"strings"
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
// URL, which may be empty, tells a style sheet from other plain text.
func FormatOf(url, contentType string, start []byte) Format {
	start = start[:min(len(start), SniffSize)]
	mediaType := MediaType(contentType)
	if isGeneric(mediaType) {
		mediaType = MediaType(http.DetectContentType(start))
	}
	format := formatOfType(mediaType)
	if format == Binary || isBinary(start, contentType) {
		return Binary
	}
	path, _, _ := strings.Cut(url, "?")
	if format == Plain && strings.HasSuffix(strings.ToLower(path), ".css") {
		return CSS
	}
	return format
}

// MediaType returns a Content-Type in lower case and without its parameters.
func MediaType(contentType string) string {
	if i := strings.IndexAny(contentType, ";,"); i >= 0 {
		contentType = contentType[:i]
	}
	return strings.ToLower(strings.TrimSpace(contentType))
}

func isGeneric(mediaType string) bool {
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

// isBinary reports whether a body that is labelled as text cannot be. One odd
// byte or a signature that is also a word ("BM") is not proof enough.
func isBinary(start []byte, contentType string) bool {
	if bytes.HasPrefix(start, []byte("%PDF-")) {
		return true
	}
	return bytes.IndexByte(start, 0) >= 0 &&
		!strings.HasPrefix(http.DetectContentType(start), "text/") &&
		!headerCharset(contentType).isUTF16()
}
