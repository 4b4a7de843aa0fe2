package reader

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strconv"

	"sitewarc/archive/capture"
	"sitewarc/archive/media"
	"sitewarc/archive/record"
)

// Response is an open capture. Reading it gives the payload, a revisit's from
// its original, without chunk framing or content coding and in its own
// charset. The end comes as io.EOF only if the record proved whole.
type Response struct {
	Capture  Capture
	Original Capture       // holds the payload; Capture itself unless that is a revisit
	Header   record.Fields // of Capture's own record
	// Head is the HTTP head as stored, so its Content-Length and codings do
	// not describe what Read gives. A revisit that has none, or a 304, takes
	// its original's. A resource gets a 200 with only its Content-Type.
	Head *record.HTTPHead
	Size int64 // of what Read gives, or -1 if only reading it will tell
	// Truncated says that the record holds only the start of the payload. Where
	// only its chunks or its coding show that, it is set when Read ends.
	Truncated bool

	stored  *StoredRecord
	entity  io.Reader
	codings []string
	decoded io.ReadCloser
}

// Open opens a capture. The caller must close it.
func (r *Reader) Open(c Capture) (*Response, error) { return r.OpenWith(sidecarIndex{r}, c) }

// OpenWith is [Reader.Open] with another index in which to find a revisit's original.
func (r *Reader) OpenWith(index Index, c Capture) (*Response, error) {
	resp := &Response{Capture: c, Original: c}
	var err error
	if c.IsRevisit() {
		if resp.Header, resp.Head, err = r.Headers(c); err != nil {
			return nil, err
		}
		if resp.Original, err = r.ResolveIn(index, c, ReferenceOf(resp.Header)); err != nil {
			return nil, err
		}
	}
	if resp.stored, err = r.Record(resp.Original); err != nil {
		return nil, err
	}
	if err := resp.start(); err != nil {
		return nil, errors.Join(err, resp.Close())
	}
	return resp, nil
}

func (resp *Response) start() error {
	rec := resp.stored
	head, err := rec.HTTP()
	if err != nil {
		return err
	}
	if head == nil {
		head = &record.HTTPHead{Proto: "HTTP/1.1", Status: http.StatusOK, Reason: "OK"}
		if !resp.Original.IsRevisit() && resp.Original.MIME != "" {
			head.Fields.Add("Content-Type", rec.Header.Get("Content-Type"))
		}
	}
	if resp.Header == nil {
		resp.Header = rec.Header
	}
	if resp.Head == nil || lacksOwnStatus(resp.Head.Status) {
		resp.Head = head
	}
	resp.Size = rec.PayloadLength()
	chunked := rec.Chunked()
	if resp.entity, resp.codings, err = trueCodings(rec.Entity(), head); err != nil {
		return err
	}
	// A tool that stores the payload decoded may keep the head, whose length is then of other bytes.
	decoded := resp.Size > 0 && len(resp.codings) < len(head.Codings())
	// Other tools do not always say so, and the first of several segments is only a start too.
	announced, _ := strconv.ParseInt(head.Fields.Get("Content-Length"), 10, 64)
	resp.Truncated = rec.Type() != "revisit" && (rec.Header.Get("WARC-Truncated") != "" || rec.Header.Get("WARC-Segment-Number") != "" ||
		announced > resp.Size && !chunked && !decoded && head.Status == http.StatusOK)
	if chunked || len(resp.codings) > 0 {
		resp.Size = -1
	}
	return nil
}

// trueCodings judges the declared codings by the start of the entity, and
// returns a reader of the whole.
func trueCodings(entity io.Reader, head *record.HTTPHead) (io.Reader, []string, error) {
	if len(head.Codings()) == 0 {
		return entity, nil, nil
	}
	buffered := bufio.NewReaderSize(entity, 16<<10)
	start, err := buffered.Peek(buffered.Size())
	if err != nil && !errors.Is(err, io.EOF) {
		return nil, nil, err
	}
	codings, err := capture.CodingsOf(head, start)
	return buffered, codings, err
}

// ContentType returns the Content-Type of the head, with its parameters.
func (resp *Response) ContentType() string { return resp.Head.Fields.Get("Content-Type") }

// LoadAs corrects a success's Content-Type for a use, given its first bytes.
func (resp *Response) LoadAs(use media.Use, start []byte) {
	if contentType := use.Type(resp.ContentType(), start); contentType != resp.ContentType() && record.Successful(resp.Head.Status) {
		resp.Head.Fields.Set("Content-Type", contentType)
	}
}

// Partial reports whether the headers show a success that lacks some or all of its
// content: a range, a truncated payload, or the answer to a HEAD or OPTIONS request.
func (resp *Response) Partial() bool {
	status := resp.Head.Status
	bodiless := resp.Size == 0 && (status == http.StatusNoContent || status == http.StatusResetContent ||
		resp.Head.Fields.Get("Content-Length") != "0" && resp.stored.Type() != "resource")
	return status/100 == 2 && (status == http.StatusPartialContent || resp.Truncated || bodiless)
}

// Codings returns the content codings that the stored payload really has.
func (resp *Response) Codings() []string { return resp.codings }

// StoredSize returns the size of the payload as its record holds it.
func (resp *Response) StoredSize() int64 { return resp.stored.PayloadLength() }

// Encoded returns the payload with its content codings still on. It takes the place of Read.
func (resp *Response) Encoded() io.Reader { return resp.entity }

func (resp *Response) Read(p []byte) (n int, err error) {
	if len(resp.codings) == 0 {
		n, err = resp.entity.Read(p)
		resp.Truncated = resp.Truncated || resp.stored.BrokeOff()
		return n, err
	}
	if resp.decoded == nil {
		resp.decoded, err = record.Decode(resp.entity, resp.codings, resp.stored.PayloadLength())
	}
	if err == nil {
		if n, err = resp.decoded.Read(p); err == nil {
			return n, nil
		}
	}
	// A decoder stops at its own end, before the record's checksum.
	if damage := resp.stored.Finish(); damage != nil {
		return n, damage
	}
	if cut := errors.Is(err, io.ErrUnexpectedEOF); cut || errors.Is(err, io.EOF) {
		resp.Truncated = resp.Truncated || cut
		return n, io.EOF
	}
	return n, fmt.Errorf("decode %q at %s: %w", resp.Capture.URL, resp.Capture.Timestamp, err)
}

// Close releases the response.
func (resp *Response) Close() error {
	if resp.decoded != nil {
		_ = resp.decoded.Close() // Read reported its errors
	}
	return resp.stored.Close()
}
