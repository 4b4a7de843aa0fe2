package reader

import (
	"cmp"
	"errors"
	"net/http"
	"strings"

	"sitewarc/archive/record"
	"sitewarc/cdxj"
)

// ErrNoOriginal is the cause when a revisit's payload is in none of the files
// that a [Reader] was given.
var ErrNoOriginal = errors.New("its original is not in these files")

// lacksOwnStatus reports whether a revisit with this status takes its original's.
func lacksOwnStatus(status int) bool { return status == 0 || status == http.StatusNotModified }

// Reference is what a revisit says about its original.
type Reference struct {
	RecordID  string
	URL       string
	Timestamp string // "" if it does not say
	Payload   string // as a PayloadKey; "" if it does not say
	Empty     bool   // the payload has no bytes, so it needs no original
}

// ReferenceOf reads the header of a revisit.
func ReferenceOf(header record.Fields) Reference {
	ref := Reference{
		RecordID: header.Get("WARC-Refers-To"),
		URL:      cmp.Or(header.URI("WARC-Refers-To-Target-URI"), header.URI("WARC-Target-URI")),
		Payload:  PayloadKey(header.Get("WARC-Payload-Digest")),
	}
	if date, ok := header.Time("WARC-Refers-To-Date"); ok {
		ref.Timestamp = cdxj.Timestamp(date)
	}
	if ref.Payload == record.EmptyDigest {
		// After a 304, Heritrix states the digest of the body that it did not get.
		ref.Payload, ref.Empty = "", !strings.HasSuffix(header.URI("WARC-Profile"), "/server-not-modified")
	}
	return ref
}

// Original returns the capture whose record holds c's payload: c itself unless
// it is a revisit of a payload that is not empty.
func (r *Reader) Original(c Capture) (Capture, error) {
	return resolver{r, sidecarIndex{r}}.original(c)
}

// Resolve is [Reader.Original] for a revisit whose header has been read.
func (r *Reader) Resolve(c Capture, ref Reference) (Capture, error) {
	return r.ResolveIn(sidecarIndex{r}, c, ref)
}

// ResolveIn is [Reader.Resolve] with another index in place of the Reader's own.
func (r *Reader) ResolveIn(index Index, c Capture, ref Reference) (Capture, error) {
	return resolver{r, index}.resolve(c, ref)
}

// Describe returns c with, if it is a revisit, the status and MIME that it
// replays with. The result is for showing, and cannot be opened. On an error
// it is as far as could be learned.
func (r *Reader) Describe(c Capture) (Capture, error) {
	if !c.IsRevisit() {
		return c, nil
	}
	header, head, err := r.Headers(c)
	if err != nil {
		return c, err
	}
	if head != nil && !lacksOwnStatus(head.Status) {
		c.Status, c.MIME = head.Status, record.MediaType(head.Fields.Get("Content-Type"))
		return c, nil
	}
	original, err := r.Resolve(c, ReferenceOf(header))
	if err == nil {
		c.Status, c.MIME = original.Status, original.MIME
	}
	return c, err
}
