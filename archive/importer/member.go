package importer

import (
	"bufio"
	"io"
	"slices"
	"strings"

	"sitewarc/archive/capture"
	"sitewarc/archive/container"
	"sitewarc/archive/layout"
	"sitewarc/archive/record"
	"sitewarc/cdxj"
	"sitewarc/resume"
)

// facts are what decides where a record goes.
type facts struct {
	resume.Record
	header   record.Fields
	arc      bool
	undated  bool
	length   int64             // of the block
	own      layout.Collection // where its own content would put it
	location string            // where it redirects to
	side     capture.Side
	asks     cdxj.Request // if it is a request
}

// copiedRecord is a record out of its file.
type copiedRecord = container.Copy[facts]

func readFacts(r *record.Record) (f facts, err error) {
	request := capture.WatchRequest(r)
	f = facts{header: r.Header, side: capture.SideOf(r), arc: r.Version == record.ARC, undated: r.Undated, length: r.Length}
	if f.own, err = capture.RouteRecord(r); err != nil {
		return f, err
	}
	if head, _ := r.HTTP(); head != nil { // routing has reported any error
		f.location = head.Fields.Get("Location")
	}
	if err := r.CheckIntact(); err != nil {
		return f, err
	}
	f.Record, err = capture.DescribeRecord(r)
	f.asks = request()
	return f, err
}

func (f facts) isCapture() bool {
	return f.Type == "response" || f.Type == "resource" || f.Type == "revisit"
}

// subject describes a capture that is bound for a collection.
func (f facts) subject(c layout.Collection) layout.Subject {
	f.Collection = string(c)
	return layout.SubjectOf(f.Record)
}

// links returns the IDs of the records that this one belongs with.
func (f facts) links() []string {
	links := slices.Concat(f.header.Values("WARC-Concurrent-To"), f.header.Values("WARC-Segment-Origin-ID"))
	if f.Type != "revisit" {
		links = append(links, f.header.Values("WARC-Refers-To")...)
	}
	return links
}

// timestamp is set even for a record that has no index line.
func (f facts) timestamp() string {
	date, _ := f.header.Time("WARC-Date") // one without a date is before all others
	return cdxj.Timestamp(date)
}

// member is a record as one gzip member, ready to append.
type member struct {
	facts
	source *copiedRecord
	made   *record.Spool // nil if the source's own member will do
	err    error
}

func newMember(rec *copiedRecord, tempDir string) *member {
	m := &member{facts: rec.Value, source: rec}
	if rec.Damage != nil || !m.arc && rec.Member() != nil {
		return m
	}
	m.made = record.NewSpool(tempDir)
	if m.arc {
		m.err = m.convertARC()
	} else {
		m.err = container.Compress(m.made, rec.Bytes)
	}
	return m
}

// convertARC puts an ARC record's block under a WARC header, since a WARC can
// hold nothing else.
func (m *member) convertARC() error {
	block := func() io.Reader {
		text := bufio.NewReader(m.source.Bytes.Reader())
		_, _ = text.ReadString('\n') // the ARC header; reading on repeats any error
		return io.LimitReader(text, m.length)
	}
	digester := record.NewDigester()
	if _, err := io.Copy(digester, block()); err != nil {
		return err
	}
	header := slices.Clone(m.header)
	header.Add("WARC-Record-ID", m.RecordID)
	header.Add("WARC-Block-Digest", digester.Digest())
	if m.Type == "warcinfo" {
		header.Set("WARC-Filename", strings.TrimPrefix(m.URL, "filedesc://"))
		header.Del("WARC-Target-URI")
		header.Del("WARC-IP-Address")
		m.URL, m.URLKey = "", ""
	} else {
		header.Set("WARC-Target-URI", m.URL)
		header.Add("WARC-Payload-Digest", m.Digest)
	}
	return container.Write(m.made, header, block())
}

func (m *member) writeTo(w io.Writer) (err error) {
	if m.made != nil {
		_, err = io.Copy(w, m.made.Reader())
	} else if stored := m.source.Member(); stored != nil {
		_, err = io.Copy(w, stored)
	} else { // the source could be read a moment ago
		err = container.Compress(w, m.source.Bytes)
	}
	return err
}

func (m *member) close() {
	_ = m.source.Close() // the temporary folder is emptied anyway
	if m.made != nil {
		_ = m.made.Close()
	}
}
