package wayback

import (
	"errors"
	"strconv"
	"strings"

	"sitewarc/archive/record"
	"sitewarc/archive/weburl"
	"sitewarc/cdxj"
)

// row is one line of a listing, with what the archive left unsaid made empty.
type row struct {
	Key       string `json:"-"`
	URL       string `json:"url,omitempty"`
	Timestamp string `json:"timestamp,omitempty"`
	Status    int    `json:"status,omitempty"` // 0 for a revisit, which may replay as anything
	MIME      string `json:"mime,omitempty"`
	Digest    string `json:"digest,omitempty"`
}

// newRow reads a row's columns, under either dialect's names.
func newRow(column func(names ...string) string) row {
	r := row{
		Key:       column("urlkey"),
		URL:       weburl.TargetURI(column("original", "url")),
		Timestamp: column("timestamp"),
		MIME:      record.MediaType(column("mimetype", "mime")),
		Digest:    record.NormalDigest(column("digest")),
	}
	r.Status, _ = strconv.Atoi(column("statuscode", "status")) // "-" is no status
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

// check says why a row cannot be asked for.
func (r row) check() error {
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
func (r row) id() string { return weburl.Normal(r.URL) + " " + r.Timestamp + " " + r.Digest }

// sameSecond reports whether replay, which looks up by key and date, cannot tell two rows apart.
func (r row) sameSecond(other row) bool { return r.Key == other.Key && r.Timestamp == other.Timestamp }
