package reader

import (
	"cmp"
	"errors"
	"fmt"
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
	if !c.IsRevisit() {
		return c, nil
	}
	header, _, err := r.Headers(c)
	if err != nil {
		return Capture{}, err
	}
	return r.Resolve(c, ReferenceOf(header))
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

// Resolve is [Reader.Original] for a revisit whose header has been read. It tries
// the cheapest ways first: the digest at the stated URL and date, at that URL's
// other dates and at any URL, and then the record's ID.
func (r *Reader) Resolve(c Capture, ref Reference) (Capture, error) {
	if ref.Empty {
		return c, nil
	}
	key := cdxj.Key(c.Request.URL(ref.URL)) + " "
	var searches []Captures
	if ref.Timestamp != "" {
		searches = append(searches,
			r.parseCaptures(r.lines(c.index, key+ref.Timestamp, "")), // nearly always enough
			r.copies(key+ref.Timestamp))
	}
	if ref.Payload != "" {
		searches = append(searches, r.copies(key), r.withPayload(ref.Payload))
	} else if original, found, err := r.named(ref, r.copies(key+ref.Timestamp)); found || err != nil {
		return original, err
	}
	for _, candidates := range searches {
		if original, found, err := ref.Choose(c, candidates); found || err != nil {
			return original, err
		}
	}
	switch {
	case ref.OnlyByID():
		return r.namedAnywhere(c, ref)
	case ref.Payload == "" && ref.Timestamp == "":
		return r.unmodified(c, ref)
	case ref.Payload != "": // tools hash by different algorithms, and with or without chunk framing
		if original, found, err := r.named(ref, r.copies(key+ref.Timestamp)); found || err != nil {
			return original, err
		}
	}
	return Capture{}, NoOriginal(c)
}

// OnlyByID reports whether the record's ID is all that tells which version is meant.
func (ref Reference) OnlyByID() bool {
	return ref.RecordID != "" && ref.Payload == "" && ref.Timestamp == ""
}

// named returns the one of candidates that holds a payload and has the stated ID.
func (r *Reader) named(ref Reference, candidates Captures) (_ Capture, found bool, _ error) {
	if ref.RecordID == "" {
		return Capture{}, false, nil
	}
	for c, err := range candidates {
		if err != nil || !c.IsRevisit() && r.recordID(c) == bareID(ref.RecordID) {
			return c, err == nil, err
		}
	}
	return Capture{}, false, nil
}

// namedAnywhere resolves a revisit that names a record of another URL, or an
// earlier revisit. The first call reads the header of every record.
func (r *Reader) namedAnywhere(revisit Capture, ref Reference) (Capture, error) {
	for c, err := range r.byID.find(r, r.recordID, bareID(ref.RecordID)) {
		if err != nil {
			return Capture{}, err
		}
		if !c.IsRevisit() || c.Timestamp < revisit.Timestamp {
			return r.Original(c)
		}
	}
	return Capture{}, NoOriginal(revisit)
}

// recordID returns "" for a record that cannot be read.
func (r *Reader) recordID(c Capture) string {
	rec, err := r.Record(c)
	if err != nil {
		return ""
	}
	defer rec.Close()
	return bareID(rec.Header.Get("WARC-Record-ID"))
}

func bareID(id string) string { return strings.Trim(id, "<>") }

func NoOriginal(c Capture) error {
	return fmt.Errorf("the revisit of %q at %s: %w", c.URL, c.Timestamp, ErrNoOriginal)
}

// copies returns every line that starts with prefix, an index at a time.
func (r *Reader) copies(prefix string) Captures {
	return r.parseCaptures(func(yield func([]byte, error) bool) {
		for i := range r.indexes {
			for line, err := range r.lines(i, prefix, "") {
				if !yield(line, err) {
					return
				}
			}
		}
	})
}

// Choose returns the likeliest original of revisit among candidates.
func (ref Reference) Choose(revisit Capture, candidates Captures) (best Capture, found bool, err error) {
	bestRank := -1
	for c, err := range candidates {
		if err != nil {
			return Capture{}, false, err
		}
		if c.IsRevisit() || !ref.fits(c) {
			continue
		}
		rank := 0
		for _, good := range []bool{c.Is(ref.URL), c.Timestamp <= revisit.Timestamp, record.Successful(c.Status)} {
			if rank *= 2; good {
				rank++
			}
		}
		if rank == 0b111 && c.Timestamp == ref.Timestamp {
			return c, true, nil // no other index can hold a likelier one
		}
		if rank > bestRank || rank == bestRank && best.Timestamp < c.Timestamp && c.Timestamp <= revisit.Timestamp {
			best, bestRank = c, rank
		}
	}
	return best, bestRank >= 0, nil
}

// fits reports whether c may be the original. Digests of two algorithms say
// nothing, so the stated URL and date must then be exact.
func (ref Reference) fits(c Capture) bool {
	if ref.Payload == "" {
		return c.Is(ref.URL)
	}
	payload := PayloadKey(c.Digest)
	stated, _, _ := strings.Cut(ref.Payload, ":")
	return payload == ref.Payload || !strings.HasPrefix(payload, stated+":") && c.Timestamp == ref.Timestamp && c.Is(ref.URL)
}

// unmodified resolves a revisit that says only "the same as last time": to the
// payload of the URL's latest earlier success that names one.
func (r *Reader) unmodified(revisit Capture, ref Reference) (Capture, error) {
	var last Capture
	for c, err := range r.Versions(revisit.Request.URL(ref.URL)) {
		if err != nil {
			return Capture{}, err
		}
		if c.Timestamp > revisit.Timestamp {
			break
		}
		vague := c.IsRevisit() && (c.Digest == "" || PayloadKey(c.Digest) == record.EmptyDigest || c.Timestamp == revisit.Timestamp)
		if c.Is(ref.URL) && record.Successful(c.Status) && !vague {
			last = c
		}
	}
	if last.Key == "" {
		return Capture{}, NoOriginal(revisit)
	}
	return r.Original(last)
}

// withPayload returns a capture that holds a payload, if any does.
func (r *Reader) withPayload(payload string) Captures {
	return r.byDigest.find(r, func(c Capture) string {
		if c.IsRevisit() {
			return ""
		}
		return PayloadKey(c.Digest)
	}, payload)
}
