package capture

import (
	"bufio"
	"bytes"
	"cmp"
	"io"
	"net/http"
	"slices"
	"strings"

	"sitewarc/archive/layout"
	"sitewarc/archive/media"
	"sitewarc/archive/record"
)

// Route chooses the collection for a response, given the first bytes of its
// decoded payload. A resource has status 0.
func Route(url string, status int, contentType string, firstBytes []byte) layout.Collection {
	if status >= http.StatusMultipleChoices && status != http.StatusNotModified {
		return layout.Content
	}
	declared, specific := RouteType(contentType)
	if specific && declared != layout.Content {
		return declared
	}
	if !specific && record.MediaType(contentType) != "text/plain" {
		contentType = ""
	}
	mediaType := media.TypeOf(url, contentType, firstBytes)
	if mediaType == media.Unknown {
		return layout.Media
	}
	found, _ := RouteType(mediaType)
	return cmp.Or(found, layout.Content)
}

// RouteRecord is [Route] for a record being read, whose payload it leaves unread.
func RouteRecord(r *record.Record) (layout.Collection, error) {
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
func RouteType(contentType string) (layout.Collection, bool) {
	mime := record.MediaType(contentType)
	kind, subtype, ok := strings.Cut(mime, "/")
	subtype = strings.TrimPrefix(subtype, "x-")
	switch {
	case !ok, mime == "text/plain", kind == "warc",
		slices.Contains([]string{"octet-stream", "unknown", "download", "force-download", "binary", "*", ""}, subtype):
		return "", false
	case subtype == "css", kind == "font", strings.Contains(subtype, "font"), subtype == "woff", subtype == "ttf", media.IsScript(mime):
		return layout.Style, true
	case kind == "image", kind == "audio", kind == "video":
		return layout.Media, true
	case kind == "text", kind == "message", subtype == "xml", subtype == "json", subtype == "ndjson", subtype == "httpd-php",
		strings.HasSuffix(subtype, "+xml"), strings.HasSuffix(subtype, "+json"):
		return layout.Content, true
	}
	return layout.Media, true
}
