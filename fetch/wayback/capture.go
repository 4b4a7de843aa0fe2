package wayback

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"slices"
	"strconv"
	"strings"

	"sitewarc/archive"
	"sitewarc/archive/record"
	"sitewarc/fetch"
	"sitewarc/fetch/wire"
)

// capture is a response as the origin sent it.
type capture struct {
	head      *record.HTTPHead
	payload   *archive.Payload
	truncated string // the value of WARC-Truncated
}

// cutShort is a body that ended before its Content-Length.
type cutShort struct {
	error
	size int64
}

func (e *cutShort) Unwrap() error { return e.error }

// read downloads a reply that is a capture. The digest that its row lists, if
// any, is the evidence for what the stored bytes are. The caller closes the payload.
func (r *reply) read(site *archive.Site, listed string, at fetch.Attempt) (*capture, error) {
	c := &capture{head: r.archivedHead(), payload: site.NewPayload()}
	err := r.receive(c, listed, at)
	if err == nil && c.payload.Digest() != listed {
		err = c.undoTransit(site, r.Head.Codings(), listed)
	}
	mismatch := listed != "" && c.payload.Digest() != listed
	if err == nil && mismatch && r.Length == wire.UntilClose && at.Previous == nil && !at.Last {
		err = fetch.Retryf("reply cut short: nothing marks its end, and its digest is not the listed one")
	}
	if err != nil {
		_ = c.payload.Close()
		return nil, err
	}
	switch size := c.payload.Size(); {
	case strings.Contains(r.Head.Fields.Get("Warning"), "truncated"), c.length("X-Crawler-Content-Length") > size && len(c.head.Codings()) == 0:
		c.truncated = "length"
	case mismatch && c.length("Content-Length") > size:
		c.truncated = "unspecified"
	}
	return c, nil
}

// receive copies the body. One that stops at the same byte on every attempt is
// all that the archive has.
func (r *reply) receive(c *capture, listed string, at fetch.Attempt) error {
	size, err := io.Copy(c.payload, r.Body)
	if !errors.Is(err, io.ErrUnexpectedEOF) || r.Length < 0 {
		return err
	}
	if c.payload.Digest() == listed {
		return nil // it is the Content-Length that is wrong
	}
	if before, ok := errors.AsType[*cutShort](at.Previous); ok && at.Last && size > 0 && before.size == size {
		c.truncated = "unspecified"
		return nil
	}
	return &cutShort{err, size}
}

// undoTransit removes a layer of gzip that the archive added on the way. No header
// tells it from the origin's; the listed digest does, or else the archived length.
func (c *capture) undoTransit(site *archive.Site, sent []string, listed string) error {
	if !slices.Contains(sent, "gzip") {
		return nil
	}
	inner := site.NewPayload()
	decoded, err := record.Decode(c.payload.Reader(), []string{"gzip"}, c.payload.Size())
	if err == nil {
		_, err = io.Copy(inner, decoded)
		_ = decoded.Close()
	}
	if _, local := errors.AsType[*fs.PathError](err); local {
		return errors.Join(fmt.Errorf("decoding a reply: %w", err), inner.Close())
	}
	if err != nil || (inner.Digest() != listed && inner.Size() != c.length("Content-Length")) {
		return inner.Close()
	}
	c.payload, inner = inner, c.payload
	// What remains of the codings. Text that is still gzip had the origin's label,
	// which replay merged with its own.
	last := slices.Index(sent, "gzip")
	remaining := slices.Delete(slices.Clone(sent), last, last+1)
	if kind, _ := archive.RouteType(c.head.Fields.Get("Content-Type")); len(remaining) == 0 && kind != archive.Media && kind != "" && c.isGzip() {
		remaining = []string{"gzip"}
	}
	if c.head.Fields.Del("Content-Encoding"); len(remaining) > 0 {
		c.head.Fields.Add("Content-Encoding", strings.Join(remaining, ", "))
	}
	return inner.Close()
}

func (c *capture) isGzip() bool {
	magic := make([]byte, 2)
	_, err := io.ReadFull(c.payload.Reader(), magic)
	return err == nil && string(magic) == "\x1f\x8b"
}

// length returns a size that the archived head states, or -1.
func (c *capture) length(name string) int64 {
	n, err := strconv.ParseInt(c.head.Fields.Get(name), 10, 64)
	if err != nil {
		return -1
	}
	return n
}
