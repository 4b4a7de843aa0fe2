package dump

import (
	"errors"
	"strconv"
	"strings"

	"sitewarc/archive/record"
	"sitewarc/archive/weburl"
	"sitewarc/cdxj"
)

// Row is one line of a listing, with what the archive left unsaid made empty.
type Row struct {
	Key       string `json:"-"` // the archive's SURT key of the URL
	URL       string `json:"url,omitempty"`
	Timestamp string `json:"timestamp,omitempty"`
	Status    int    `json:"status,omitempty"` // 0 for a revisit, which may replay as anything
	MIME      string `json:"mime,omitempty"`
	Digest    string `json:"digest,omitempty"`
	// Where tells the archive's [Retriever] how to get it, if URL and date do not.
	Where string `json:"where,omitempty"`
	// Problem says why it cannot be retrieved, if the archive knows a reason.
	Problem string `json:"problem,omitempty"`
}

// NewRow reads a row from the columns that all CDX servers have.
func NewRow(key, timestamp, url, mime, status, digest string) Row {
	r := Row{Key: key, URL: weburl.TargetURI(url), Timestamp: timestamp, MIME: record.MediaType(mime), Digest: normalDigest(digest)}
	r.Status, _ = strconv.Atoi(status) // "-" is no status
	if !strings.Contains(r.MIME, "/") || r.MIME == cdxj.RevisitMIME {
		r.MIME = ""
	}
	if len(r.Timestamp) == len("20060102150405000") { // pywb may add milliseconds
		r.Timestamp = r.Timestamp[:14]
	}
	if r.Key == "" {
		r.Key = cdxj.Key(r.URL)
	}
	return r
}

// Check says why a row cannot be asked for.
func (r Row) Check() error {
	if r.Problem != "" {
		return errors.New(r.Problem)
	}
	if len(r.URL) > weburl.MaxSize {
		return errors.New("its URL is over the limit of 64 KiB")
	}
	if u, ok := weburl.Split(r.URL); !ok || !u.IsHTTP() {
		return errors.New("it has no http or https URL")
	}
	if date, err := cdxj.ParseTimestamp(r.Timestamp); err != nil || cdxj.Timestamp(date) != r.Timestamp {
		return errors.New("its timestamp is no date")
	}
	return nil
}

// id is the same for repeated rows, and for spellings of one URL. It ends in the digest.
func (r Row) id() string { return weburl.Normal(r.URL) + " " + r.Timestamp + " " + r.Digest }

// SameSecond reports whether replay, which looks up by key and date, cannot tell two rows apart.
func (r Row) SameSecond(other Row) bool { return r.Key == other.Key && r.Timestamp == other.Timestamp }
