package export

import (
	"bufio"
	"errors"
	"io"

	"sitewarc/archive/media"
	"sitewarc/archive/reader"
	"sitewarc/archive/weburl"
)

// A head is what the start of a capture tells.
type head struct {
	status    int
	partial   bool
	mediaType string // by [media.TypeOnDisk]
	download  string // by [downloadName]
	location  string // of a redirect, resolved
}

func readHead(r *reader.Reader, c reader.Capture, use media.Use) (head, error) {
	resp, err := r.Open(c)
	if err != nil {
		return head{}, err
	}
	defer resp.Close()
	h := head{status: resp.Head.Status, partial: resp.Partial(), location: redirectOf(resp)}
	if h.location != "" {
		return h, nil
	}
	_, format, start, err := sniff(resp, resp, use)
	h.mediaType = media.TypeOnDisk(format, resp.ContentType(), start)
	h.download = downloadName(resp.Head.Fields.Get("Content-Disposition"), h.mediaType)
	return h, err
}

// redirectOf returns the URL that a response redirects to, if any.
func redirectOf(resp *reader.Response) (url string) {
	if location := resp.Head.Fields.Get("Location"); resp.Head.Status/100 == 3 && location != "" {
		url, _ = weburl.Resolve(resp.Capture.URL, location) // a bad one leads nowhere
	}
	return url
}

// sniff returns a body's format and first bytes, and a reader of all of it.
// It corrects the type of resp for a use, which may be zero.
func sniff(resp *reader.Response, body io.Reader, use media.Use) (whole io.Reader, format media.Format, start []byte, err error) {
	buffered := bufio.NewReaderSize(body, media.SniffSize)
	if start, err = buffered.Peek(media.SniffSize); errors.Is(err, io.EOF) {
		err = nil
	}
	resp.LoadAs(use, start)
	return buffered, media.FormatOf(resp.Capture.URL, resp.ContentType(), start), start, err
}
