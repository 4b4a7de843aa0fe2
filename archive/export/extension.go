package export

import (
	"net/http"
	"slices"
	"strings"

	"sitewarc/archive/page"
	"sitewarc/archive/record"
)

// typeOnDisk returns the media type that a browser should take a body for.
func typeOnDisk(format page.Format, contentType string, start []byte) string {
	mediaType := record.MediaType(contentType)
	switch format {
	case page.HTML:
		return "text/html"
	case page.CSS:
		return "text/css"
	case page.Binary:
		if sniffed := record.MediaType(http.DetectContentType(start)); strings.HasPrefix(sniffed, "image/") || extensionsOf(mediaType) == nil || mediaType == "text/html" {
			return sniffed
		}
	case page.XML:
		if mediaType != "image/svg+xml" && !strings.Contains(string(start), "<svg") {
			return "text/xml"
		}
		return "image/svg+xml"
	case page.Plain:
		if extensionsOf(mediaType) == nil || mediaType == "text/html" {
			return "text/plain"
		}
	}
	return mediaType
}

// forBrowser returns a name by which a browser, which has no header to go by
// on file://, knows the media type.
func forBrowser(n fileName, mediaType string) fileName {
	has := strings.ToLower(n.Extension)
	known := extensionsOf(mediaType)
	// A server's program says nothing of its output, but other extensions of an unknown type may.
	misleading := slices.Contains([]string{"", ".html", ".htm", ".shtml", ".php", ".asp", ".aspx", ".jsp", ".cgi", ".pl", ".cfm"}, has)
	switch {
	case slices.Contains(known, has):
		return n
	case known != nil:
		return n.withExtension(known[0])
	case misleading && mediaType == "text/plain":
		return n.withExtension(".txt")
	case misleading:
		return n.withExtension(".bin")
	}
	return n
}

// extensionsOf returns the extensions that browsers know a media type by, the
// usual one first. Package mime would answer differently on each system.
func extensionsOf(mediaType string) []string {
	kind, subtype, _ := strings.Cut(mediaType, "/")
	switch subtype = strings.TrimPrefix(subtype, "x-"); subtype {
	case "html":
		return []string{".html", ".htm"}
	case "javascript", "ecmascript":
		return []string{".js", ".mjs"}
	case "jpeg", "jpg", "pjpeg":
		return []string{".jpg", ".jpeg"}
	case "svg+xml":
		return []string{".svg"}
	case "icon", "vnd.microsoft.icon":
		return []string{".ico", ".cur"}
	case "xml":
		return []string{".xml", ".rss", ".atom", ".xsl", ".xslt"}
	case "mp4":
		return []string{".mp4", ".m4a", ".m4v"}
	case "ogg":
		return []string{".ogg", ".oga", ".ogv", ".opus"}
	case "mpeg":
		if kind == "audio" {
			return []string{".mp3"}
		}
	case "shockwave-flash":
		return []string{".swf"}
	case "css", "csv", "json", "pdf", "png", "gif", "webp", "avif", "bmp", "webm", "wav", "wasm", "vtt", "woff", "woff2", "ttf", "otf":
		return []string{"." + subtype}
	}
	return nil
}
