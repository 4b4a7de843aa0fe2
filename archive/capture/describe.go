package capture

import (
	"fmt"
	"strings"

	"github.com/google/uuid"

	"sitewarc/archive/record"
	"sitewarc/archive/weburl"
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
	FieldSourceURI    = "WARC-Source-URI"
	FieldCreationDate = "WARC-Creation-Date"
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
			rec.URLKey = weburl.Key(rec.URL) // so that a takedown finds a request too
		}
		return rec
	}
	rec.SURT, rec.Timestamp, rec.URL, rec.URLKey = line.Key, line.Timestamp, line.URL, weburl.Key(line.URL)
	rec.Status, rec.MIME, rec.Digest = line.Status, line.MIME, line.Digest
	rec.Source, rec.Revision = header.Get(fieldSource), header.Get(fieldRevision)
	rec.ListedDigest, rec.ListedMIME = header.Get(fieldListedDigest), header.Get(fieldListedType)
	return rec
}

// IsVersion reports whether a record is a version of a URL.
func IsVersion(rec *resume.Record) bool { return rec.SURT != "" && rec.Type != "metadata" }

// LineOf returns the index line of a record in the state.
func LineOf(rec resume.Record) cdxj.Line {
	return cdxj.Line{
		Key: rec.SURT, Timestamp: rec.Timestamp, URL: rec.URL, MIME: rec.MIME, Status: rec.Status,
		Digest: rec.Digest, Length: rec.Length, Offset: rec.Offset, Filename: rec.Filename, Request: cdxj.Request(rec.Request),
	}
}
