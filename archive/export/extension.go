package export

import (
	"slices"
	"strings"

	"sitewarc/archive/media"
)

// forBrowser returns a name by which a browser, which has no header to go by
// on file://, knows the media type.
func forBrowser(n fileName, mediaType string) fileName {
	has := strings.ToLower(n.Extension)
	known := media.ExtensionsOf(mediaType)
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
