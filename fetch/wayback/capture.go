package wayback

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"slices"
	"strconv"
	"strings"

	"sitewarc/archive/capture"
	"sitewarc/archive/layout"
	"sitewarc/archive/record"
	"sitewarc/archive/site"
	"sitewarc/fetch/polite"
	"sitewarc/fetch/wire"
)

// fetched is a response as the origin sent it.
type fetched struct {
	head      *record.HTTPHead
	payload   *capture.Payload
	truncated string // the value of WARC-Truncated
}

// cutShort is a body that ended before it should have.
type cutShort struct {
	error
	size int64
}

func (e *cutShort) Unwrap() error { return e.error }

// endedAt reports whether err is that of a body that stopped after size bytes.
func endedAt(err error, size int64) bool {
	cut, ok := errors.AsType[*cutShort](err)
	return ok && cut.size == size
}

// read downloads a reply that is a capture. The digest that its row lists, if
// any, is the evidence for what the stored bytes are. The caller closes the payload.
func (r *reply) read(site *site.Site, listed string, at polite.Attempt) (*fetched, error) {
	c := &fetched{head: r.archivedHead(), payload: site.NewPayload()}
	err := r.receive(c, listed, at)
	if err == nil && c.payload.Digest() != listed {
		err = c.undoTransit(site, r.Head.Codings(), listed)
	}
	size, proven := c.payload.Size(), c.payload.Digest() == listed
	short := !proven && c.length("Content-Length") > size
	onlyAttempt := at.Last && at.Previous == nil
	if err == nil && r.Length == wire.UntilClose && (short || listed != "" && !proven) && !onlyAttempt && !endedAt(at.Previous, size) {
		err = &cutShort{polite.Retryf("reply cut short: nothing marks its end, and it is not what was archived"), size}
	}
	if err != nil {
		_ = c.payload.Close()
		return nil, err
	}
	switch {
	case strings.Contains(r.Head.Fields.Get("Warning"), "truncated"), c.length("X-Crawler-Content-Length") > size && len(c.head.Codings()) == 0:
		c.truncated = "length"
	case short:
		c.truncated = "unspecified"
	}
	return c, nil
}

// receive copies the body. One that stops at the same byte on every attempt is
// all that the archive has.
func (r *reply) receive(c *fetched, listed string, at polite.Attempt) error {
	size, err := io.Copy(c.payload, r.Body)
	if !errors.Is(err, io.ErrUnexpectedEOF) || r.Length < 0 {
		return err
	}
	if c.payload.Digest() == listed {
		return nil // it is the Content-Length that is wrong
	}
	if at.Last && size > 0 && endedAt(at.Previous, size) {
		c.truncated = "unspecified"
		return nil
	}
	return &cutShort{err, size}
}

// undoTransit removes a layer of gzip that the archive added on the way. No header
// tells it from the origin's; the listed digest does, or else the archived length.
func (c *fetched) undoTransit(site *site.Site, sent []string, listed string) error {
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
	if kind, _ := capture.RouteType(c.head.Fields.Get("Content-Type")); len(remaining) == 0 && kind != layout.Media && kind != "" && c.isGzip() {
		remaining = []string{"gzip"}
	}
	if c.head.Fields.Del("Content-Encoding"); len(remaining) > 0 {
		c.head.Fields.Add("Content-Encoding", strings.Join(remaining, ", "))
	}
	return inner.Close()
}

func (c *fetched) isGzip() bool {
	magic := make([]byte, 2)
	_, err := io.ReadFull(c.payload.Reader(), magic)
	return err == nil && string(magic) == "\x1f\x8b"
}

// length returns a size that the archived head states, or -1.
func (c *fetched) length(name string) int64 {
	n, err := strconv.ParseInt(c.head.Fields.Get(name), 10, 64)
	if err != nil {
		return -1
	}
	return n
}
