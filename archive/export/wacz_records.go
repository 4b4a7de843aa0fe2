package export

import (
	"bytes"
	"cmp"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/google/uuid"

	"sitewarc/archive/container"
	"sitewarc/archive/media"
	"sitewarc/archive/page"
	"sitewarc/archive/parallel"
	"sitewarc/archive/reader"
	"sitewarc/archive/record"
	"sitewarc/cdxj"
)

// waczContents writes a package's WARC, and collects its index and its pages.
type waczContents struct {
	*job
	index, pages *cdxj.Sorter
	lost         map[string]bool // the places of originals that could not be read
}

// A member is one record, compressed, and what the package says of it.
type member struct {
	*record.Spool
	original             reader.Capture
	status               int
	isPage               bool
	truncated, segmented bool
	title                string
	err                  error
}

func (w *waczContents) writeWARC(ctx context.Context, out io.Writer, records cdxj.Lines) error {
	captures := func(yield func(reader.Capture, error) bool) {
		for line, err := range records {
			var c reader.Capture
			if err == nil {
				c, err = w.codec.capture(line[bytes.IndexByte(line, '\t')+1:])
			}
			if !yield(c, err) {
				return
			}
		}
	}
	return parallel.Pipeline[reader.Capture, *member]{
		Work: func(c reader.Capture) *member {
			m := &member{Spool: record.NewSpool(w.scratch)}
			m.err = m.fill(ctx, w.reader, c)
			return m
		},
		Emit: func(c reader.Capture, m *member) error {
			defer m.Close()
			defer w.Progress.done.Add(1)
			return w.add(out, c, m)
		},
		Discard: func(m *member) { _ = m.Close() },
	}.Run(ctx, captures)
}

func (w *waczContents) add(out io.Writer, c reader.Capture, m *member) error {
	place := func(c reader.Capture) string { return fmt.Sprint(c.Path, " ", c.Offset) }
	if m.err == nil && c.IsRevisit() && w.lost[place(m.original)] {
		m.err = unreadable{errors.New("its original is damaged")}
	}
	if m.err != nil {
		w.lost[place(c)] = true
		return w.tolerate(c, m.err)
	}
	line := c.Line
	line.Filename, line.Offset, line.Length, line.Status = waczWARC, w.report.Bytes, m.Size(), m.status
	if c.IsRevisit() {
		line.Digest = m.original.Digest // pywb looks for it as it is spelt
	}
	w.report.Written++
	w.report.Bytes += m.Size()
	if m.truncated {
		w.report.Truncated++
	}
	if m.segmented {
		w.fail(c, errSegmented)
	}
	_, err := record.Pour(out, m.Reader())
	if err == nil && m.isPage {
		id := sha256.Sum256([]byte(c.Timestamp + c.URL + c.Digest))
		err = w.pages.Add(jsonLine(struct {
			URL   string `json:"url"`
			TS    string `json:"ts"`
			Title string `json:"title,omitempty"`
			ID    string `json:"id"`
		}{c.URL, c.Time().Format(time.RFC3339), m.title, fmt.Sprintf("%x", id[:12])}))
	}
	return cmp.Or(err, w.index.Add(line.Append(nil)))
}

func (m *member) fill(ctx context.Context, r *reader.Reader, c reader.Capture) error {
	resp, err := r.Open(c)
	if err != nil {
		return unreadable{err}
	}
	defer resp.Close()
	m.original, m.status = resp.Original, resp.Head.Status
	// A payload that does not decode is still copied, but is no page.
	if body, format, _, err := sniff(resp, resp, 0); err == nil && format == media.HTML && record.Successful(m.status) {
		m.title, err = page.Title(body, resp.ContentType())
		m.isPage = err == nil
	}
	m.truncated, m.segmented = resp.Truncated, isSegment(resp.Header)
	rec, err := r.Record(c)
	if err != nil {
		return unreadable{err}
	}
	defer rec.Close()
	out := &outputWriter{ctx: ctx, w: m}
	if err := copyRecord(out, rec.Record, resp.Original); err != nil {
		return cmp.Or(out.err, error(unreadable{err}))
	}
	return nil
}

var errSegmented = errors.New("it is stored in segments, of which the package has only the first; keep the WARCs for the rest")

func isSegment(header record.Fields) bool { return header.Get("WARC-Segment-Number") != "" }

// copyRecord writes a record as one gzip member. It keeps its bytes unless
// ReplayWeb.page could not read it: an ARC record, one whose URL lacks escapes,
// or a revisit that is a 304 or does not name its original's exact URL and second.
// A first segment is marked as truncated, since the others do not come along.
func copyRecord(w io.Writer, rec *record.Record, original reader.Capture) error {
	head, err := rec.HTTP()
	if err != nil {
		return err
	}
	header, notModified := slices.Clone(rec.Header), false
	if url := rec.TargetURI(); url != strings.Trim(header.Get("WARC-Target-URI"), "<>") {
		header.Set("WARC-Target-URI", url)
	}
	if rec.Type() == "revisit" && !original.IsRevisit() {
		header.Set("WARC-Refers-To-Target-URI", original.URL)
		header.Set("WARC-Refers-To-Date", original.Time().Format(time.RFC3339))
		notModified = head != nil && head.Status == http.StatusNotModified
	}
	if isSegment(header) {
		header.Set("WARC-Truncated", cmp.Or(header.Get("WARC-Truncated"), "length"))
	}
	switch {
	case rec.Version == record.ARC:
		header.Set("WARC-Record-ID", "<"+uuid.New().URN()+">")
		header.Set("Content-Length", fmt.Sprint(rec.Length))
		return container.Write(w, header, rec.Block())
	case notModified:
		header.Set("Content-Length", "0")
		header.Del("Content-Type")
		header.Del("WARC-Block-Digest")
		return container.Write(w, header, strings.NewReader(""))
	case !slices.Equal(header, rec.Header):
		return container.Write(w, header, rec.Block())
	}
	return container.Compress(w, rec)
}

// A outputWriter remembers that an error was the output's, and stops when its context does.
type outputWriter struct {
	ctx context.Context
	w   io.Writer
	err error
}

func (s *outputWriter) Write(p []byte) (n int, err error) {
	if s.err = cmp.Or(s.err, s.ctx.Err()); s.err == nil {
		n, s.err = s.w.Write(p)
	}
	return n, s.err
}
