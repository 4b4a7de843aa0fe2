package capture

import (
	"bytes"
	"io"
	"strconv"
	"time"

	"sitewarc/archive/container"
	"sitewarc/archive/layout"
	"sitewarc/archive/record"
	"sitewarc/resume"
)

// Entry is records that are written together, such as a request and its
// response. Workers make entries, compressed and ready to append, so that the
// one writer only copies bytes.
type Entry struct {
	collection layout.Collection
	members    *record.Spool   // one gzip member for each record
	records    []resume.Record // with their Length, and no place yet
	receipt    Receipt
}

// Receipt says what committing an entry did.
type Receipt struct {
	RecordID  string // of its capture, or of the same capture stored earlier
	Revisit   bool
	Duplicate bool // the site had it already or has taken it down, and nothing was written
	Bytes     int64
}

// NewEntry returns an empty entry, which the caller must close.
func (b Builder) NewEntry(c layout.Collection) *Entry {
	return &Entry{collection: c, members: record.NewSpool(b.TempDir)}
}

// Add appends the record that rec describes; write produces its gzip member.
func (e *Entry) Add(rec resume.Record, write func(io.Writer) error) error {
	start := e.members.Size()
	if err := write(e.members); err != nil {
		return err
	}
	rec.Length = e.members.Size() - start
	e.records = append(e.records, rec)
	e.receipt = Receipt{RecordID: rec.RecordID, Revisit: rec.Type == "revisit", Bytes: e.members.Size()}
	return nil
}

// Collection returns where the entry goes.
func (e *Entry) Collection() layout.Collection { return e.collection }

// Receipt is final once the entry is committed.
func (e *Entry) Receipt() Receipt { return e.receipt }

// SetReceipt is how the writer says what committing the entry did.
func (e *Entry) SetReceipt(r Receipt) { e.receipt = r }

// Records describes the entry's records, in order. The writer fills in their places.
func (e *Entry) Records() []resume.Record { return e.records }

// Members returns a new reader of the records' gzip members.
func (e *Entry) Members() io.Reader { return e.members.Reader() }

// Size returns the size of all the members.
func (e *Entry) Size() int64 { return e.members.Size() }

// Close frees the entry's memory or temporary file.
func (e *Entry) Close() error { return e.members.Close() }

func (e *Entry) unlessError(err error) (*Entry, error) {
	if err != nil {
		_ = e.Close()
		return nil, err
	}
	return e, nil
}

func newHeader(kind string, date time.Time) record.Fields {
	header := make(record.Fields, 0, 16)
	header.Add("WARC-Type", kind)
	header.Add("WARC-Record-ID", newRecordID())
	header.Add("WARC-Date", warcDate(date))
	return header
}

func warcDate(t time.Time) string { return t.UTC().Format(time.RFC3339) }

// marshal completes header and adds a record whose block is start, then the
// payload if there is one.
func (e *Entry) marshal(header record.Fields, head *record.HTTPHead, start []byte, payload *Payload) error {
	block := func() io.Reader {
		if payload == nil {
			return bytes.NewReader(start)
		}
		return record.Join(bytes.NewReader(start), payload.Reader())
	}
	digester := record.NewDigester()
	size, err := io.Copy(digester, block())
	if err != nil {
		return err
	}
	header.Add("WARC-Block-Digest", digester.Digest())
	header.Add("Content-Length", strconv.FormatInt(size, 10))
	line, _ := IndexLine(header, head)
	return e.Add(describe(header, line), func(w io.Writer) error { return container.Write(w, header, block()) })
}
