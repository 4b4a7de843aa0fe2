package archive

import (
	"fmt"
	"strings"

	"github.com/google/uuid"

	"sitewarc/archive/record"
	"sitewarc/cdxj"
	"sitewarc/resume"
)

// The fields that we add to the standard's. They carry what the state and the
// tree would otherwise lose when they are rebuilt.
const (
	fieldSource       = "Sitewarc-Source"
	fieldListedDigest = "Sitewarc-Listed-Digest"
	fieldListedType   = "Sitewarc-Listed-Type"
	fieldRevision     = "Sitewarc-Revision"
	fieldSourceURI    = "WARC-Source-URI"
	fieldCreationDate = "WARC-Creation-Date"
)

// DescribeRecord returns what the state keeps of a record, but for its place. It
// may read the payload. A record without an ID gets one that follows from its content.
func DescribeRecord(r *record.Record) (resume.Record, error) {
	line, _, err := RecordLine(r)
	rec := describe(r.Header, line)
	if rec.RecordID == "" && err == nil {
		digest := r.Header.Get("WARC-Payload-Digest")
		if digest == "" {
			digest, err = r.PayloadDigest()
		}
		rec.RecordID = "<" + uuid.NewSHA1(uuid.NameSpaceURL, fmt.Appendf(nil, "%q %s", r.Header, digest)).URN() + ">"
	}
	return rec, err
}

// describe is the one way from a record to the state, for new and old alike. The
// line is empty for a record that has none.
func describe(header record.Fields, line cdxj.Line) resume.Record {
	rec := resume.Record{RecordID: header.Get("WARC-Record-ID"), Type: strings.ToLower(header.Get("WARC-Type"))}
	if line.Key == "" {
		if rec.URL = header.URI("WARC-Target-URI"); rec.URL != "" {
			rec.URLKey = URLKey(rec.URL) // so that a takedown finds a request too
		}
		return rec
	}
	rec.SURT, rec.Timestamp, rec.URL, rec.URLKey = line.Key, line.Timestamp, line.URL, URLKey(line.URL)
	rec.Status, rec.MIME, rec.Digest = line.Status, line.MIME, line.Digest
	rec.Source, rec.Revision = header.Get(fieldSource), header.Get(fieldRevision)
	rec.ListedDigest, rec.ListedMIME = header.Get(fieldListedDigest), header.Get(fieldListedType)
	return rec
}

// isCapture reports whether a record is a version of a URL.
func isCapture(rec *resume.Record) bool { return rec.SURT != "" && rec.Type != "metadata" }

// LineOf returns the index line of a record in the state.
func LineOf(rec resume.Record) cdxj.Line {
	return cdxj.Line{
		Key: rec.SURT, Timestamp: rec.Timestamp, URL: rec.URL, MIME: rec.MIME, Status: rec.Status,
		Digest: rec.Digest, Length: rec.Length, Offset: rec.Offset, Filename: rec.Filename,
	}
}

// number gives a capture its serial among its URL's captures in that second.
// If one of those has its payload, the two are one capture, and that is returned.
func number(tx *resume.Tx, rec *resume.Record) (same *resume.Record, err error) {
	if !isCapture(rec) {
		return nil, nil
	}
	rec.Serial = 1
	url := resume.URL{SURT: rec.SURT, Key: rec.URLKey}
	if some, err := tx.Resembles(url, rec.Timestamp, ""); !some {
		return nil, err
	}
	others, err := tx.CapturesAt(url, rec.Timestamp)
	for _, other := range others {
		if other.Digest == rec.Digest {
			rec.Serial = other.Serial
			return &other, nil
		}
		rec.Serial = max(rec.Serial, other.Serial+1)
	}
	return nil, err
}

// register adds a record of w, whose Offset and Length are set, to the state.
func register(tx *resume.Tx, w *resume.WARC, rec *resume.Record) error {
	rec.WARC = w.ID
	if w.Imported {
		rec.Source = "" // so that no revisit of ours comes to depend on it
	}
	return tx.AddRecord(rec)
}
