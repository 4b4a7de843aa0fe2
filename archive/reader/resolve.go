package reader

import (
	"fmt"
	"strings"

	"sitewarc/archive/record"
	"sitewarc/cdxj"
)

// An Index finds the captures that a revisit may refer to, in any order. A [Reader]
// has its sidecars, and a site that is being written has its state.
type Index interface {
	// AtURL returns the captures of a URL in one second, or in all if timestamp is
	// empty. It may add those of URLs with the same key.
	AtURL(revisit Capture, url, timestamp string) Captures
	// Holders returns the captures of a URL that hold a payload themselves. It may add
	// those of URLs with the same key.
	Holders(revisit Capture, url, payloadKey string) Captures
	// WithPayload returns at least one capture that holds the payload, if any does.
	WithPayload(revisit Capture, payloadKey string) Captures
	// WithID returns the capture with a WARC-Record-ID, if there is one.
	WithID(id string) Captures
}

// resolver follows revisits to their originals.
type resolver struct {
	reader *Reader
	index  Index
}

func (r resolver) original(c Capture) (Capture, error) {
	if !c.IsRevisit() {
		return c, nil
	}
	header, _, err := r.reader.Headers(c)
	if err != nil {
		return Capture{}, err
	}
	return r.resolve(c, ReferenceOf(header))
}

// resolve tries the cheapest ways first: the digest at the stated URL and date, at that
// URL's other dates and at any URL, and then the record's ID.
func (r resolver) resolve(c Capture, ref Reference) (Capture, error) {
	if ref.Empty {
		return c, nil
	}
	stated := r.index.AtURL(c, ref.URL, ref.Timestamp)
	var searches []Captures
	if ref.Timestamp != "" {
		searches = append(searches, stated)
	}
	if ref.Payload != "" {
		searches = append(searches, r.index.Holders(c, ref.URL, ref.Payload), r.index.WithPayload(c, ref.Payload))
	} else if original, found, err := r.named(ref, stated); found || err != nil {
		return original, err
	}
	for _, candidates := range searches {
		if original, found, err := ref.choose(c, candidates); found || err != nil {
			return original, err
		}
	}
	switch {
	case ref.Payload != "": // tools hash by different algorithms, and with or without chunk framing
		if original, found, err := r.named(ref, stated); found || err != nil {
			return original, err
		}
	case ref.Timestamp == "" && ref.RecordID != "":
		return r.namedAnywhere(c, ref)
	case ref.Timestamp == "":
		return r.unmodified(c, ref)
	}
	return Capture{}, noOriginal(c)
}

func noOriginal(c Capture) error {
	return fmt.Errorf("the revisit of %q at %s: %w", c.URL, c.Timestamp, ErrNoOriginal)
}

// named returns the one of candidates that holds a payload and has the stated ID.
func (r resolver) named(ref Reference, candidates Captures) (_ Capture, found bool, _ error) {
	if ref.RecordID == "" {
		return Capture{}, false, nil
	}
	for c, err := range candidates {
		if err != nil || !c.IsRevisit() && r.reader.recordID(c) == bareID(ref.RecordID) {
			return c, err == nil, err
		}
	}
	return Capture{}, false, nil
}

// namedAnywhere resolves a revisit that names a record of another URL, or an earlier revisit.
func (r resolver) namedAnywhere(revisit Capture, ref Reference) (Capture, error) {
	var named Capture
	for c, err := range r.index.WithID(ref.RecordID) {
		if err != nil {
			return Capture{}, err
		}
		named = c
	}
	if named.Key == "" || named.IsRevisit() && named.Timestamp >= revisit.Timestamp {
		return Capture{}, noOriginal(revisit)
	}
	return r.original(named)
}

// unmodified resolves a revisit that says only "the same as last time": to the
// payload of the URL's latest earlier success that names one.
func (r resolver) unmodified(revisit Capture, ref Reference) (Capture, error) {
	var last Capture
	for c, err := range r.index.AtURL(revisit, ref.URL, "") {
		if err != nil {
			return Capture{}, err
		}
		vague := c.IsRevisit() && (c.Digest == "" || PayloadKey(c.Digest) == record.EmptyDigest || c.Timestamp == revisit.Timestamp)
		if c.Is(ref.URL) && record.Successful(c.Status) && !vague && last.Timestamp <= c.Timestamp && c.Timestamp <= revisit.Timestamp {
			last = c
		}
	}
	if last.Key == "" {
		return Capture{}, noOriginal(revisit)
	}
	return r.original(last)
}

// choose returns the likeliest original of revisit among candidates.
func (ref Reference) choose(revisit Capture, candidates Captures) (best Capture, found bool, err error) {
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
			rank *= 2
			if good {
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

// sidecarIndex is the [Index] of a Reader's own files.
type sidecarIndex struct{ r *Reader }

// AtURL starts with the revisit's own sidecar, which is nearly always enough.
func (s sidecarIndex) AtURL(revisit Capture, url, timestamp string) Captures {
	return s.r.parseCaptures(func(yield func([]byte, error) bool) {
		prefix := cdxj.Key(revisit.Request.URL(url)) + " " + timestamp
		for n := range s.r.indexes {
			for line, err := range s.r.lines((revisit.index+n)%len(s.r.indexes), prefix, "") {
				if !yield(line, err) {
					return
				}
			}
		}
	})
}

func (s sidecarIndex) WithPayload(_ Capture, payloadKey string) Captures {
	return s.r.byDigest.find(s.r, func(c Capture) string {
		if c.IsRevisit() {
			return ""
		}
		return PayloadKey(c.Digest)
	}, payloadKey)
}

// WithID reads the header of every record at its first call.
func (s sidecarIndex) WithID(id string) Captures { return s.r.byID.find(s.r, s.r.recordID, bareID(id)) }
