package export

import (
	"cmp"
	"fmt"
	"io"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/google/uuid"

	"sitewarc/archive/container"
	"sitewarc/archive/reader"
	"sitewarc/archive/record"
	"sitewarc/cdxj"
)

// An outgoing record is a stored record on its way into an export.
type outgoing struct {
	stored *record.Record
	header record.Fields
	block  io.Reader // nil for the stored one
	member []byte    // by [storedMember], or nil
}

// writeTo writes one gzip member, which has the stored bytes unless something was changed.
func (o outgoing) writeTo(w io.Writer, scratch string) error {
	switch {
	case o.block != nil:
		return container.Write(w, o.header, o.block)
	case !slices.Equal(o.header, o.stored.Header):
		return container.Write(w, o.header, o.stored.Block())
	case o.member != nil:
		return reuseMember(w, o.stored, o.member, scratch)
	}
	return container.Compress(w, o.stored)
}

// replayable returns a record as it is, unless ReplayWeb.page or pywb could not read it:
// an ARC record, one whose URL lacks escapes or whose date is not in full, or a revisit
// that is a 304 or does not name its original's exact URL and second. A first segment
// is marked as truncated, since the others do not come along.
func replayable(rec *record.Record, c, original reader.Capture) (outgoing, error) {
	head, err := rec.HTTP()
	if err != nil {
		return outgoing{}, err
	}
	o := outgoing{stored: rec, header: standardHeader(rec.Header, c), member: storedMember(c)}
	if isSegment(o.header) {
		o.header.Set("WARC-Truncated", cmp.Or(o.header.Get("WARC-Truncated"), "length"))
	}
	if rec.Version == record.ARC {
		o.header.Set("WARC-Record-ID", newRecordID())
		o.header.Set("Content-Length", fmt.Sprint(rec.Length))
	}
	if rec.Type() == "revisit" && !original.IsRevisit() {
		o.header.Set("WARC-Refers-To-Target-URI", original.URL)
		o.header.Set("WARC-Refers-To-Date", original.Time().Format(time.RFC3339))
		if head != nil && head.Status == http.StatusNotModified {
			o.header.Set("Content-Length", "0")
			o.header.Del("Content-Type")
			o.header.Del("WARC-Block-Digest")
			o.block = strings.NewReader("")
		}
	}
	return o, nil
}

// standardHeader returns a copy of a capture's header, with its URL and date as every tool reads them.
func standardHeader(stored record.Fields, c reader.Capture) record.Fields {
	header := slices.Clone(stored)
	if url := header.URI("WARC-Target-URI"); url != strings.Trim(header.Get("WARC-Target-URI"), "<>") {
		header.Set("WARC-Target-URI", url)
	}
	if date := header.Get("WARC-Date"); !isInFull(date, c.Timestamp) {
		header.Set("WARC-Date", c.Time().Format(time.RFC3339))
	}
	return header
}

func isInFull(date, timestamp string) bool {
	t, err := time.Parse(time.RFC3339, date)
	return err == nil && strings.HasSuffix(date, "Z") && cdxj.Timestamp(t) == timestamp
}

// withPayload returns the record that a revisit stands for: its own URL, date and HTTP
// head, with the payload of its original, which is open as rec.
func withPayload(revisit *reader.Response, rec *record.Record) (outgoing, error) {
	stored, err := rec.HTTP()
	if err != nil {
		return outgoing{}, err
	}
	o := outgoing{stored: rec, header: standardHeader(revisit.Header, revisit.Capture)}
	o.header = slices.DeleteFunc(o.header, func(f record.Field) bool {
		return strings.HasPrefix(strings.ToLower(f.Name), "warc-refers-to") || f.Is("WARC-Profile") || f.Is("WARC-Block-Digest")
	})
	copyFields(&o.header, rec.Header, "WARC-Truncated", "WARC-Payload-Digest")
	if isSegment(rec.Header) {
		o.header.Set("WARC-Truncated", "length")
	}
	o.header.Set("WARC-Type", "response")
	o.header.Set("WARC-Record-ID", newRecordID())
	o.header.Set("Content-Type", "application/http; msgtype=response")

	head := *revisit.Head
	head.Fields = slices.Clone(head.Fields)
	var framing record.Fields // these describe the stored bytes, so they must be the original's
	if stored != nil {
		framing = stored.Fields
	}
	copyFields(&head.Fields, framing, "Content-Length", "Content-Encoding", "Transfer-Encoding")
	text := string(head.Bytes())
	o.header.Set("Content-Length", strconv.FormatInt(int64(len(text))+rec.PayloadLength(), 10))
	o.block = record.Join(strings.NewReader(text), rec.Payload())
	return o, nil
}

// copyFields gives the named fields the values that they have in from, which may be none.
func copyFields(to *record.Fields, from record.Fields, names ...string) {
	for _, name := range names {
		if values := from.Values(name); !slices.Equal(values, to.Values(name)) {
			to.Del(name)
			for _, value := range values {
				to.Add(name, value)
			}
		}
	}
}

func isSegment(header record.Fields) bool { return header.Get("WARC-Segment-Number") != "" }

func newRecordID() string { return "<" + uuid.New().URN() + ">" }

// writeWarcinfo writes the record that starts a WARC.
func writeWarcinfo(w io.Writer, filename, software string) error {
	block := "software: " + software + "\r\nformat: WARC File Format 1.1\r\n"
	var header record.Fields
	header.Add("WARC-Type", "warcinfo")
	header.Add("WARC-Record-ID", newRecordID())
	header.Add("WARC-Date", time.Now().UTC().Format(time.RFC3339))
	header.Add("WARC-Filename", readable(filename))
	header.Add("Content-Type", "application/warc-fields")
	header.Add("Content-Length", strconv.Itoa(len(block)))
	return container.Write(w, header, strings.NewReader(block))
}
