package media

import (
	"bytes"
	"path"
	"slices"
	"strings"
)

// knownTypes lists the media types that browsers know by an extension, the usual
// extension first. Package mime would answer differently on each system.
var knownTypes = []struct {
	name       string
	extensions []string
}{
	{"text/html", []string{".html", ".htm"}},
	{"text/css", []string{".css"}},
	{"text/javascript", []string{".js", ".mjs"}},
	{"text/xml", []string{".xml", ".rss", ".atom", ".xsl", ".xslt"}},
	{"text/csv", []string{".csv"}},
	{"text/vtt", []string{".vtt"}},
	{"application/json", []string{".json"}},
	{"application/manifest+json", []string{".webmanifest"}},
	{"application/pdf", []string{".pdf"}},
	{"application/zip", []string{".zip"}},
	{"application/wasm", []string{".wasm"}},
	{"application/x-shockwave-flash", []string{".swf"}},
	{"image/jpeg", []string{".jpg", ".jpeg"}},
	{"image/png", []string{".png"}},
	{"image/gif", []string{".gif"}},
	{"image/webp", []string{".webp"}},
	{"image/avif", []string{".avif"}},
	{"image/bmp", []string{".bmp"}},
	{"image/svg+xml", []string{".svg"}},
	{"image/x-icon", []string{".ico", ".cur"}},
	{"audio/mpeg", []string{".mp3"}},
	{"audio/wav", []string{".wav"}},
	{"audio/ogg", []string{".ogg", ".oga", ".ogv", ".opus"}},
	{"video/mp4", []string{".mp4", ".m4a", ".m4v"}},
	{"video/webm", []string{".webm"}},
	{"font/woff", []string{".woff"}},
	{"font/woff2", []string{".woff2"}},
	{"font/ttf", []string{".ttf"}},
	{"font/otf", []string{".otf"}},
	{"application/vnd.ms-fontobject", []string{".eot"}},
}

// Extension returns the extension of a URL's path, in lower case and with its dot.
// The URL may be relative.
func Extension(url string) string {
	if i := strings.IndexAny(url, "?#"); i >= 0 {
		url = url[:i]
	}
	if _, rest, absolute := strings.Cut(url, "//"); absolute && !strings.Contains(rest, "/") {
		return "" // the dot is the host's
	}
	return strings.ToLower(path.Ext(url))
}

// TypeOfURL returns the media type that a URL's extension suggests, or "".
func TypeOfURL(url string) string {
	if extension := Extension(url); extension != "" {
		for _, t := range knownTypes {
			if slices.Contains(t.extensions, extension) {
				return t.name
			}
		}
	}
	return ""
}

// ExtensionsOf returns the extensions that browsers know a media type by, the usual one first.
func ExtensionsOf(mediaType string) []string {
	for _, t := range knownTypes {
		if subtypeOf(t.name) == subtypeOf(mediaType) && mediaType != "video/mpeg" {
			return t.extensions
		}
	}
	return nil
}

// subtypeOf returns the part of a media type that servers agree on.
func subtypeOf(mediaType string) string {
	_, subtype, _ := strings.Cut(mediaType, "/")
	switch subtype = strings.TrimPrefix(subtype, "x-"); {
	case subtype == "jpg", subtype == "pjpeg":
		return "jpeg"
	case subtype == "vnd.microsoft.icon":
		return "icon"
	case subtype == "ecmascript", subtype == "js", subtype == "jscript", strings.HasPrefix(subtype, "javascript"):
		return "javascript"
	}
	return subtype
}

// TypeOnDisk returns the media type that a browser should take a body of a format for.
// A picture's signature overrules its label, and so does any signature a label that browsers do not know.
func TypeOnDisk(format Format, contentType string, start []byte) string {
	mediaType := TypeOf("", contentType, start)
	known := ExtensionsOf(mediaType) != nil
	switch {
	case format == HTML:
		return "text/html"
	case format == CSS:
		return "text/css"
	case format == XML && (mediaType == "image/svg+xml" || bytes.Contains(start, []byte("<svg"))):
		return "image/svg+xml"
	case format == XML:
		return "text/xml"
	case format == Plain && (!known || mediaType == "text/html"):
		return "text/plain"
	}
	if sniffed := Sniff(start); format == Binary && (!known || strings.HasPrefix(sniffed, "image/")) {
		mediaType = sniffed
	}
	if mediaType == "application/zip" && !strings.Contains(contentType, "zip") {
		return Unknown // documents and programs are ZIP files too
	}
	return mediaType
}

// IsScript reports whether a media type is one of the names of JavaScript.
func IsScript(mediaType string) bool { return subtypeOf(mediaType) == "javascript" }
