package media

import "strings"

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

// HasLinks reports whether this is a format whose links can be rewritten.
func (f Format) HasLinks() bool { return f == HTML || f == CSS }

// FormatOf returns the format of the type that [TypeOf] gives, except that the URL
// also tells a style sheet or a script that a server's program sent as HTML.
func FormatOf(url, contentType string, start []byte) Format {
	format := formatOfType(TypeOf(url, contentType, start))
	if format == HTML && !startsWithTag(start) { // an error page does
		if named := TypeOfURL(url); named == "text/css" || named == "text/javascript" {
			return formatOfType(named)
		}
	}
	return format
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
