package export

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"path/filepath"

	"github.com/klauspost/compress/gzip"

	"sitewarc/archive/disk"
	"sitewarc/archive/layout"
	"sitewarc/archive/parallel"
	"sitewarc/archive/reader"
	"sitewarc/archive/record"
	"sitewarc/cdxj"
)

// IndexOf returns the path of the index that is written beside a WARC.
func IndexOf(warc string) string {
	return filepath.Join(filepath.Dir(warc), layout.FileStem(warc)+".cdxj")
}

// writeWARC writes the format [WARC].
func (j *job) writeWARC(ctx context.Context) error {
	w := j.newWARCWriter(filepath.Base(j.Output))
	defer w.close()
	if err := w.list(ctx); err != nil {
		return err
	}
	err := writeWhole(j.Output, func(out io.Writer) error {
		if err := w.write(ctx, out); err != nil {
			return err
		}
		return disk.FS{}.Remove(IndexOf(j.Output)) // an earlier export's must never be found beside this WARC
	})
	if err != nil {
		return err
	}
	return writeWhole(IndexOf(j.Output), func(out io.Writer) error {
		_, err := w.index.WriteTo(out)
		return err
	})
}

// A warcWriter copies the selected captures into one WARC, and collects its index. For
// a WACZ it keeps revisits and brings their originals along. Otherwise it gives each
// revisit its payload.
type warcWriter struct {
	*job
	filename       string
	records, index *cdxj.Sorter
	pages          *waczPages // nil unless the WARC is a WACZ's
	damaged        place      // the last original that could not be read
}

// A place is where a record is stored.
type place struct {
	path   string
	offset int64
}

func placeOf(c reader.Capture) place { return place{c.Path, c.Offset} }

func (j *job) newWARCWriter(filename string) *warcWriter {
	return &warcWriter{job: j, filename: filename, records: cdxj.NewSorter(j.scratch), index: cdxj.NewSorter(j.scratch)}
}

func (w *warcWriter) close() { _, _ = w.records.Close(), w.index.Close() } // they are only scratch

// list puts the captures in the order in which their payloads are stored, each revisit after its original.
func (w *warcWriter) list(ctx context.Context) error {
	add := func(c, original reader.Capture) error {
		order := fmt.Appendf(nil, "%09d %019d %t\t", w.codec.number(original), original.Offset, c.IsRevisit())
		return w.records.Add(w.codec.appendCapture(order, c))
	}
	type found struct {
		original reader.Capture
		err      error
	}
	err := parallel.Pipeline[reader.Capture, found]{
		Work: func(c reader.Capture) found {
			original, err := w.reader.Original(c)
			return found{original, err}
		},
		Emit: func(c reader.Capture, f found) error {
			switch {
			case f.err != nil:
				return w.tolerate(c, unreadable{f.err})
			case w.Format == WACZ && c.IsRevisit():
				return cmp.Or(add(f.original, f.original), add(c, f.original))
			}
			return add(c, f.original)
		},
	}.Run(ctx, w.selected())
	for _, readErr := range w.records.All() {
		w.Progress.total.Add(1)
		err = cmp.Or(err, readErr)
	}
	w.Progress.final.Store(true)
	return err
}

// A member is what is written for one capture.
type member struct {
	// The capture's record, and the request that it answers on one side or the other, compressed.
	before, record, after *record.Spool

	line      cdxj.Line // for the index, but for its place
	original  reader.Capture
	content   content
	segmented bool
	err       error
}

func (m *member) close() { _, _, _ = m.before.Close(), m.record.Close(), m.after.Close() } // they are only scratch

func (w *warcWriter) write(ctx context.Context, out io.Writer) error {
	var info bytes.Buffer
	if err := writeWarcinfo(&info, w.filename, w.Software); err != nil {
		return err
	}
	if _, err := w.append(out, &info); err != nil {
		return err
	}
	return parallel.Pipeline[reader.Capture, *member]{
		Work: func(c reader.Capture) *member {
			m := &member{before: record.NewSpool(w.scratch), record: record.NewSpool(w.scratch), after: record.NewSpool(w.scratch)}
			m.err = w.fill(ctx, m, c)
			return m
		},
		Emit: func(c reader.Capture, m *member) error {
			defer m.close()
			defer w.Progress.done.Add(1)
			return w.add(out, c, m)
		},
		Discard: (*member).close,
	}.Run(ctx, w.codec.captures(w.records.All()))
}

func (w *warcWriter) fill(ctx context.Context, m *member, c reader.Capture) error {
	resp, err := w.reader.Open(c)
	if err != nil {
		return unreadable{err}
	}
	defer resp.Close()
	m.line, m.original, m.segmented = c.Line, resp.Original, isSegment(resp.Header)
	m.content = w.pages.contentOf(resp)
	m.line.Key = cdxj.Key(c.Request.URL(c.URL)) // a reader's own leaves out session IDs that pywb's keeps
	m.line.Status = resp.Head.Status
	m.line.Digest = resp.Original.Digest // pywb looks for an original by its digest as it is spelled

	source, resolves := c, w.Format == WARC && !resp.Original.IsRevisit() && c.IsRevisit()
	if resolves {
		source, m.line.MIME = resp.Original, record.MediaType(resp.ContentType())
	}
	rec, err := w.reader.Record(source)
	if err != nil {
		return unreadable{err}
	}
	defer rec.Close()
	var reply outgoing
	if resolves {
		reply, err = withPayload(resp, rec.Record)
	} else {
		reply, err = replayable(rec.Record, c, resp.Original)
	}
	if err != nil {
		return unreadable{err}
	}
	if err := w.spool(ctx, m.record, reply); err != nil {
		return err
	}
	return w.fillRequest(ctx, m, c, reply.header)
}

// fillRequest adds the request of a POST, without which its key cannot be worked out again.
// Indexers pair two records if the second names the first.
func (w *warcWriter) fillRequest(ctx context.Context, m *member, c reader.Capture, reply record.Fields) error {
	rec, err := w.reader.Request(ctx, c)
	if err != nil {
		return unreadable{err}
	} else if rec == nil {
		return nil
	}
	defer rec.Close()
	request := outgoing{stored: rec.Record, header: standardHeader(rec.Header, c)}
	request.header.Set("WARC-Date", rec.Header.Get("WARC-Date"))
	if id := reply.Get("WARC-Concurrent-To"); id != "" && id == rec.Header.Get("WARC-Record-ID") {
		return w.spool(ctx, m.before, request)
	}
	request.header.Set("WARC-Concurrent-To", reply.Get("WARC-Record-ID"))
	return w.spool(ctx, m.after, request)
}

var errSegmented = errors.New("it is stored in segments, of which the export has only the first; keep the WARCs for the rest")

func (w *warcWriter) add(out io.Writer, c reader.Capture, m *member) error {
	if m.err == nil && c.IsRevisit() && placeOf(m.original) == w.damaged {
		m.err = unreadable{errors.New("its original is damaged")}
	}
	if m.err != nil {
		if !c.IsRevisit() {
			w.damaged = placeOf(c)
		}
		return w.tolerate(c, m.err)
	}
	for _, part := range []*record.Spool{m.before, m.record, m.after} {
		if part.Size() == 0 {
			continue
		}
		offset := w.report.Bytes
		length, err := w.append(out, part.Reader())
		if err != nil {
			return err
		}
		if part == m.record {
			m.line.Filename, m.line.Offset, m.line.Length = w.filename, offset, length
		}
	}
	w.report.Written++
	if m.content.truncated {
		w.report.Truncated++
	}
	if m.segmented {
		w.fail(c, errSegmented)
	}
	return cmp.Or(w.pages.add(c, m), w.index.Add(m.line.Append(nil)))
}

// append writes a record that is given as a gzip member, and returns its length for an index.
func (w *warcWriter) append(out io.Writer, member io.Reader) (length int64, err error) {
	plain := hasExtension(w.filename, ".warc")
	if plain {
		if member, err = gzip.NewReader(member); err != nil {
			return 0, err
		}
	}
	length, err = record.Pour(out, member)
	w.report.Bytes += length
	if plain {
		length -= int64(len("\r\n\r\n")) // an index does not count what follows the block
	}
	return length, err
}

// spool compresses a record, and tells the errors of reading it from those of keeping it.
func (w *warcWriter) spool(ctx context.Context, to *record.Spool, o outgoing) error {
	out := &outputWriter{ctx: ctx, w: to}
	if err := o.writeTo(out, w.scratch); err != nil {
		return cmp.Or(out.err, error(unreadable{err}))
	}
	return nil
}

// An outputWriter remembers its first error, and fails once its context is done.
type outputWriter struct {
	ctx context.Context
	w   io.Writer
	err error
}

func (o *outputWriter) Write(p []byte) (n int, err error) {
	o.err = cmp.Or(o.err, o.ctx.Err())
	if o.err == nil {
		n, o.err = o.w.Write(p)
	}
	return n, o.err
}
