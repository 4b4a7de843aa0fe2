package wayback

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"slices"
	"strconv"
	"strings"

	"sitewarc/archive/capture"
	"sitewarc/archive/layout"
	"sitewarc/archive/record"
	"sitewarc/fetch/dump"
	"sitewarc/fetch/polite"
	"sitewarc/fetch/wire"
)

// body is a response from replay. It implements [dump.Body].
type body struct {
	*polite.Response
	pywb     bool
	archived *record.HTTPHead // what the origin sent
}

func (b *body) Close() error { return b.Body.Close() }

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

func (b *body) Read(builder capture.Builder, listed string, at polite.Attempt) (*dump.Content, error) {
	c := &dump.Content{Head: b.archived, Payload: builder.NewPayload()}
	err := b.receive(c, listed, at)
	proven := err == nil && dump.HasDigest(c.Payload, listed)
	if err == nil && !proven {
		err = undoTransit(builder, c, b.Head.Codings(), listed)
		proven = dump.HasDigest(c.Payload, listed)
	}
	size := c.Payload.Size()
	// The archived length of a body that replay has decoded says nothing.
	decoded := b.Head.Fields.Get(capture.OrigPrefix+"Content-Encoding") != "" && len(b.Head.Codings()) == 0
	short := !proven && !decoded && statedSize(c.Head, "Content-Length") > size
	doubtful := b.Length == wire.UntilClose && (short || listed != "" && !proven)
	onlyAttempt := at.Last && at.Previous == nil
	if err == nil && doubtful && !onlyAttempt && !endedAt(at.Previous, size) {
		err = &cutShort{polite.Retryf("reply cut short: nothing marks its end, and it is not what was archived"), size}
	}
	if err != nil {
		_ = c.Payload.Close()
		return nil, err
	}
	switch {
	case strings.Contains(b.Head.Fields.Get("Warning"), "truncated"),
		statedSize(c.Head, "X-Crawler-Content-Length") > size && len(c.Head.Codings()) == 0:
		c.Truncated = "length"
	case short:
		c.Truncated = "unspecified"
	}
	return c, nil
}

// receive copies the body. One that stops at the same byte on every attempt is
// all that the archive has.
func (b *body) receive(c *dump.Content, listed string, at polite.Attempt) error {
	var from io.Reader = b.Body
	if b.pywb && listed != "" && b.Length > 0 {
		// Of a truncated capture, pywb announces the whole length, and then falls silent.
		from = untilDigest{from, dump.NewDigestCheck(listed)}
	}
	size, err := io.Copy(c.Payload, from)
	stopped := errors.Is(err, io.ErrUnexpectedEOF) || b.pywb && (err == nil || errors.Is(err, os.ErrDeadlineExceeded))
	if !stopped || size >= b.Length {
		return err
	}
	proven := dump.HasDigest(c.Payload, listed)
	if proven && !b.pywb {
		return nil // it is the Content-Length that is wrong
	}
	if !proven && (!at.Last || size == 0 || !endedAt(at.Previous, size)) {
		return &cutShort{err, size}
	}
	c.Truncated = "unspecified"
	if b.pywb {
		c.Head.Fields.Set("Content-Length", strconv.FormatInt(b.Length, 10))
	}
	return nil
}

// untilDigest ends a stream as soon as what it has given has the listed digest.
type untilDigest struct {
	r     io.Reader
	check dump.DigestCheck
}

func (u untilDigest) Read(p []byte) (int, error) {
	n, err := u.r.Read(p)
	u.check.Write(p[:n])
	if err == nil && u.check.Passes() {
		err = io.EOF
	}
	return n, err
}

// undoTransit removes a layer of gzip that the archive added on the way. No header
// tells it from the origin's; the listed digest does, or else the archived length.
func undoTransit(builder capture.Builder, c *dump.Content, sent []string, listed string) error {
	if !slices.Contains(sent, "gzip") {
		return nil
	}
	inner := builder.NewPayload()
	decoded, err := record.Decode(c.Payload.Reader(), []string{"gzip"}, c.Payload.Size())
	if err == nil {
		_, err = io.Copy(inner, decoded)
		_ = decoded.Close()
	}
	if _, local := errors.AsType[*fs.PathError](err); local {
		return errors.Join(fmt.Errorf("decoding a reply: %w", err), inner.Close())
	}
	if err != nil || (!dump.HasDigest(inner, listed) && inner.Size() != statedSize(c.Head, "Content-Length")) {
		return inner.Close()
	}
	c.Payload, inner = inner, c.Payload
	last := slices.Index(sent, "gzip")
	remaining := slices.Delete(slices.Clone(sent), last, last+1)
	// Text that is still gzip had the origin's label, which replay merged with its own.
	kind, _ := capture.RouteType(c.Head.Fields.Get("Content-Type"))
	if len(remaining) == 0 && kind != layout.Media && kind != "" && isGzip(c.Payload) {
		remaining = []string{"gzip"}
	}
	c.Head.Fields.Del("Content-Encoding")
	if len(remaining) > 0 {
		c.Head.Fields.Add("Content-Encoding", strings.Join(remaining, ", "))
	}
	return inner.Close()
}

func isGzip(payload *capture.Payload) bool {
	magic := make([]byte, 2)
	_, err := io.ReadFull(payload.Reader(), magic)
	return err == nil && string(magic) == "\x1f\x8b"
}

// statedSize returns a size that a head states, or -1.
func statedSize(head *record.HTTPHead, name string) int64 {
	n, err := strconv.ParseInt(head.Fields.Get(name), 10, 64)
	if err != nil {
		return -1
	}
	return n
}
