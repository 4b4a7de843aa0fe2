package export

import (
	"mime"
	"path"
	"regexp"
	"slices"
	"strings"

	"sitewarc/archive/media"
)

// forBrowser returns a name by which a browser, which has no header to go by
// on file://, knows the media type, and under which a download can be opened.
func forBrowser(n fileName, h head) fileName {
	if h.download != "" {
		n = n.asDownload(h.download)
	}
	has := strings.ToLower(n.Extension)
	known := media.ExtensionsOf(h.mediaType)
	// The extension of a server's program says nothing of its output, and a dot file may configure a server.
	misleading := slices.Contains([]string{".html", ".htm", ".shtml", ".php", ".asp", ".aspx", ".jsp", ".cgi", ".pl", ".cfm"}, has) ||
		has == "" && strings.HasPrefix(path.Base(n.Stem), ".")
	switch {
	case slices.Contains(known, has):
		return n
	case known != nil:
		return n.withExtension(known[0])
	case (misleading || has == "") && h.mediaType == "text/plain":
		return n.withExtension(".txt")
	case misleading:
		return n.withExtension(".bin")
	}
	return n
}

// asDownload returns the name for a file that the server names itself. It goes into a
// folder called after its URL, so that any number of downloads can have one name.
func (n fileName) asDownload(name string) fileName {
	if name = readable(name); name == path.Base(n.String()) {
		return n
	}
	stem, extension := splitExtension(name)
	return fileName{Stem: strings.TrimSuffix(n.String(), "/"+IndexFile) + "/" + portable(stem), Extension: extension}
}

// looseFilename matches the file names that browsers take and package mime does not,
// such as one with spaces and no quotes.
var looseFilename = regexp.MustCompile(`(?i)\bfilename\s*=\s*"?([^";]+)`)

// downloadName returns the name, if any, under which a Content-Disposition has a file
// saved. Pages, styles and scripts have none, since they must stay where their links expect them.
func downloadName(disposition, mediaType string) string {
	if disposition == "" || mediaType == "text/html" || mediaType == "text/css" || strings.HasSuffix(mediaType, "script") {
		return ""
	}
	_, parameters, _ := mime.ParseMediaType(disposition)
	name := parameters["filename"]
	if match := looseFilename.FindStringSubmatch(disposition); name == "" && match != nil {
		name = match[1]
	}
	return strings.Trim(name[strings.LastIndexAny(name, `/\`)+1:], " .")
}
