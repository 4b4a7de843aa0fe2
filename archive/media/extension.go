package media

import (
	"net/http"
	"strings"

	"sitewarc/archive/record"
)

// TypeOnDisk returns the media type that a browser should take a body for.
func TypeOnDisk(format Format, contentType string, start []byte) string {
	mediaType := record.MediaType(contentType)
	switch format {
	case HTML:
		return "text/html"
	case CSS:
		return "text/css"
	case Binary:
		if sniffed := record.MediaType(http.DetectContentType(start)); strings.HasPrefix(sniffed, "image/") || ExtensionsOf(mediaType) == nil || mediaType == "text/html" {
			return sniffed
		}
	case XML:
		if mediaType != "image/svg+xml" && !strings.Contains(string(start), "<svg") {
			return "text/xml"
		}
		return "image/svg+xml"
	case Plain:
		if ExtensionsOf(mediaType) == nil || mediaType == "text/html" {
			return "text/plain"
		}
	}
	return mediaType
}

// ExtensionsOf returns the extensions that browsers know a media type by, the
// usual one first. Package mime would answer differently on each system.
func ExtensionsOf(mediaType string) []string {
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
