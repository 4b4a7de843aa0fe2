package media

import (
	"bytes"
	"net/http"
	"regexp"
	"strings"

	"sitewarc/archive/record"
)

// SniffSize is how many of a body's first bytes are looked at.
const SniffSize = 512

// Unknown is the type of a binary that nothing more is known of.
const Unknown = "application/octet-stream"

// TypeOf returns a body's media type. That is its Content-Type, unless that is missing
// or generic, or calls a binary text. Then the first bytes decide, and the extension of
// the URL, which may be empty, tells apart what they cannot.
func TypeOf(url, contentType string, start []byte) string {
	start = start[:min(len(start), SniffSize)]
	declared := record.MediaType(contentType)
	generic := IsGeneric(declared)
	switch {
	case !generic && formatOfType(declared) == Binary:
		return declared
	case IsBinary(start, contentType):
		sniffed := Sniff(start)
		if named := TypeOfURL(url); sniffed == Unknown && strings.Contains(named, "font") {
			return named // not all have a signature
		}
		return sniffed
	case !generic && declared != "text/plain":
		return declared
	}
	sniffed, named := Sniff(start), TypeOfURL(url)
	switch {
	case len(start) == 0 && named != "",
		named == "image/svg+xml" && bytes.Contains(start, []byte("<svg")),
		(named == "text/css" || named == "text/javascript") && !htmlOpening.Match(start):
		return named
	case !generic, sniffed != Unknown && formatOfType(sniffed) == Binary: // a signature that is also a word, such as "BM"
		return "text/plain"
	}
	return sniffed
}

// IsGeneric reports whether a media type is missing, or says nothing of the content.
func IsGeneric(mediaType string) bool {
	switch mediaType {
	case Unknown, "binary/octet-stream", "application/unknown", "unknown/unknown", "*/*":
		return true
	}
	return !strings.Contains(mediaType, "/")
}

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
	htmlOpening   = regexp.MustCompile(`(?is)^\x{FEFF}?\s*(?:<.*)?<(?:html|head|meta|title|!doctype html)[\s>]`)
	cssOpening    = regexp.MustCompile(`(?i)^\x{FEFF}?\s*@charset\s*["'][^"';]`)
	declaresUTF16 = regexp.MustCompile(`(?i)charset\s*=\s*["']?(utf-?16|(cs)?unicode(fe|ff|\b[^-]|$)|(iso-10646-)?ucs-2)`)
)

// IsBinary reports whether a body that starts so cannot be text. Text may hold a stray
// control byte, or start with a word that is also a signature, but not both.
func IsBinary(start []byte, contentType string) bool {
	start = start[:min(len(start), SniffSize)]
	controls := 0
	for _, c := range start {
		if c < ' ' && c != '\n' && !strings.ContainsRune("\b\t\f\r\x1b", rune(c)) {
			controls++
		}
	}
	if controls == 0 {
		return bytes.HasPrefix(start, []byte("%PDF-")) || bytes.HasPrefix(start, []byte("%!PS-")) || bytes.HasPrefix(start, []byte("GIF8"))
	}
	switch sniffed := http.DetectContentType(start); {
	case strings.HasPrefix(sniffed, "text/"), declaresUTF16.MatchString(contentType): // a byte order mark or a tag
		return false
	case sniffed != Unknown:
		return true
	}
	return controls*25 > len(start) && !startsWithTag(bytes.TrimLeft(start, "\x00"))
}

func startsWithTag(start []byte) bool {
	return bytes.HasPrefix(bytes.TrimLeft(start, "\uFEFF \t\r\n"), []byte("<"))
}
