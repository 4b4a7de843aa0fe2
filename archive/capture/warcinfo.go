package capture

import (
	"io"
	"time"

	"github.com/google/uuid"

	"sitewarc/archive/layout"
	"sitewarc/archive/record"
)

// WriteWarcinfo writes the record that starts a WARC, as a gzip member.
func WriteWarcinfo(w io.Writer, info layout.Warcinfo) error {
	e, err := WarcinfoEntry(info)
	if err != nil {
		return err
	}
	defer e.Close()
	_, err = io.Copy(w, e.Members())
	return err
}

// WarcinfoEntry makes the entry that starts a WARC. The caller must close it.
func WarcinfoEntry(info layout.Warcinfo) (*Entry, error) {
	header := newHeader("warcinfo", time.Now())
	header.Add("WARC-Filename", info.Filename)
	header.Add("Content-Type", "application/warc-fields")
	e := &Entry{collection: info.Collection, members: record.NewSpool("")} // too small to spill
	return e.unlessError(e.marshal(header, nil, info.Block(), nil))
}

// newRecordID returns an ID that sorts by time, which keeps its index compact.
func newRecordID() string { return "<" + uuid.Must(uuid.NewV7()).URN() + ">" }
