package export

import (
	"bufio"
	"errors"
	"io"

	"sitewarc/archive"
	"sitewarc/archive/page"
)

// A head is what the start of a capture tells.
type head struct {
	status    int
	partial   bool
	mediaType string // by typeOnDisk
	location  string // of a redirect, resolved
}

func readHead(r *archive.Reader, c archive.Capture, use page.Use) (head, error) {
	resp, err := r.Open(c)
	if err != nil {
		return head{}, err
	}
	defer resp.Close()
	h := head{status: resp.Head.Status, partial: resp.Partial()}
	if location := resp.Head.Fields.Get("Location"); h.status/100 == 3 && location != "" {
		h.location, _ = page.Resolve(c.URL, location) // a bad one leads nowhere
		return h, nil
	}
	_, format, start, err := sniff(resp, resp, use)
	h.mediaType = typeOnDisk(format, resp.ContentType(), start)
	return h, err
}

// sniff returns a body's format and first bytes, and a reader of all of it.
// It corrects the type of resp for a use, which may be zero.
func sniff(resp *archive.Response, body io.Reader, use page.Use) (whole io.Reader, format page.Format, start []byte, err error) {
	buffered := bufio.NewReaderSize(body, page.SniffSize)
	if start, err = buffered.Peek(page.SniffSize); errors.Is(err, io.EOF) {
		err = nil
	}
	resp.LoadAs(use, start)
	return buffered, page.FormatOf(resp.Capture.URL, resp.ContentType(), start), start, err
}
