package archive

import (
	"bufio"
	"bytes"
	"cmp"
	"fmt"
	"io"
	"net/http"
	"path"
	"slices"
	"strings"

	"sitewarc/archive/record"
)

// Collection is one of the three parts of a site. Text is kept apart from
// media because that is what lets it compress.
type Collection string

// The collections.
const (
	Content Collection = "content" // HTML, text, XML, JSON, redirects and error pages
	Media   Collection = "media"   // images, audio, video and every other binary
	Style   Collection = "style"   // CSS, JavaScript and fonts
)

// Collections returns all three.
func Collections() []Collection { return []Collection{Content, Media, Style} }

// UnmarshalText accepts a collection's name.
func (c *Collection) UnmarshalText(name []byte) error {
	if !slices.Contains(Collections(), Collection(name)) {
		return fmt.Errorf("%q is not a collection; choose from content, media and style", name)
	}
	*c = Collection(name)
	return nil
}

// Route chooses the collection for a response, given the first bytes of its
// decoded payload. A resource has status 0.
func Route(url string, status int, contentType string, firstBytes []byte) Collection {
	if status >= http.StatusMultipleChoices && status != http.StatusNotModified {
		return Content
	}
	declared, specific := RouteType(contentType)
	if specific && declared != Content {
		return declared
	}
	sniffed := record.MediaType(http.DetectContentType(firstBytes))
	found, recognised := RouteType(sniffed)
	if specific {
		// Text may start with "BM" or hold a stray control; binaries go further.
		if recognised && isBinary(firstBytes) || looksRandom(firstBytes) {
			return cmp.Or(found, Media)
		}
		return Content
	}
	named := routeExtension(url)
	switch {
	case path.Ext(urlPath(url)) == ".svg" && bytes.Contains(firstBytes, []byte("<svg")):
		return Media
	case recognised && (found == Content || isBinary(firstBytes)):
		return found
	case len(firstBytes) == 0:
		return cmp.Or(named, Content)
	case named == Style:
		return Style
	case sniffed == "application/octet-stream" && (looksRandom(firstBytes) || record.MediaType(contentType) != "text/plain"):
		return Media
	}
	return Content
}

// RouteRecord is [Route] for a record being read, whose payload it leaves unread.
func RouteRecord(r *record.Record) (Collection, error) {
	head, err := r.HTTP()
	if err != nil {
		return "", err
	}
	const enough = 4096 // to decode the first bytes from
	chunked := r.Chunked()
	var start io.Reader = bytes.NewReader(r.Peek(enough))
	if chunked {
		start = record.Unchunk(bufio.NewReader(start))
	}
	payload := NewPayload("") // too small to spill
	defer payload.Close()
	_, _ = io.Copy(payload, start) // the chunks break off
	if head == nil {
		contentType := r.Header.Get("Content-Type")
		if record.MediaType(contentType) == "application/http" {
			contentType = ""
		}
		return Route(r.TargetURI(), 0, contentType, payload.firstBytes(nil)), nil
	}
	return Route(r.TargetURI(), head.Status, head.Fields.Get("Content-Type"), payload.firstBytes(payload.codings(head))), nil
}

// RouteType returns the collection that a media type alone suggests. It reports
// false for a missing or generic type, which suggests nothing.
func RouteType(contentType string) (Collection, bool) {
	mime := record.MediaType(contentType)
	kind, subtype, ok := strings.Cut(mime, "/")
	subtype = strings.TrimPrefix(subtype, "x-")
	switch {
	case !ok, mime == "text/plain", kind == "warc",
		slices.Contains([]string{"octet-stream", "unknown", "download", "force-download", "binary", "*", ""}, subtype):
		return "", false
	case subtype == "css", kind == "font", strings.Contains(subtype, "font"), subtype == "woff", subtype == "ttf",
		strings.HasPrefix(subtype, "javascript"), subtype == "ecmascript", subtype == "js", subtype == "jscript":
		return Style, true
	case kind == "image", kind == "audio", kind == "video":
		return Media, true
	case kind == "text", kind == "message", subtype == "xml", subtype == "json", subtype == "ndjson", subtype == "httpd-php",
		strings.HasSuffix(subtype, "+xml"), strings.HasSuffix(subtype, "+json"):
		return Content, true
	}
	return Media, true
}

func routeExtension(url string) Collection {
	switch path.Ext(urlPath(url)) {
	case ".css", ".js", ".mjs", ".woff", ".woff2", ".ttf", ".otf", ".eot":
		return Style
	case ".png", ".gif", ".jpg", ".jpeg", ".webp", ".avif", ".ico", ".bmp", ".svg", ".mp3", ".mp4", ".pdf", ".zip":
		return Media
	}
	return ""
}

func urlPath(url string) string {
	u, _ := SplitURL(url)
	return strings.ToLower(u.Path)
}

// isBinary reports whether b holds a byte that text does not, or starts a
// binary format whose first bytes are all printable.
func isBinary(b []byte) bool {
	return controls(b) > 0 || bytes.HasPrefix(b, []byte("%PDF-")) || bytes.HasPrefix(b, []byte("GIF8"))
}

// looksRandom reports whether b has more control bytes than sloppy text does.
func looksRandom(b []byte) bool {
	utf16 := bytes.HasPrefix(b, []byte("\xff\xfe")) || bytes.HasPrefix(b, []byte("\xfe\xff"))
	markup := bytes.HasPrefix(bytes.TrimLeft(b, "\x00\t\r\n "), []byte("<"))
	return !utf16 && !markup && controls(b)*25 > len(b)
}

func controls(b []byte) (n int) {
	for _, c := range b {
		if c < ' ' && !strings.ContainsRune("\t\n\f\r\x1b", rune(c)) {
			n++
		}
	}
	return n
}
