package export

import (
	"bufio"
	"cmp"
	"context"
	"errors"
	"io"
	"net/http"

	"github.com/klauspost/compress/gzip"

	"sitewarc/archive/media"
	"sitewarc/archive/page"
	"sitewarc/archive/parallel"
	"sitewarc/archive/reader"
	"sitewarc/archive/record"
	"sitewarc/archive/weburl"
)

// A row is a line of the format [JSONL]. Every line has every field, and none is ever
// null, so that a program can infer the columns from the first few.
type row struct {
	URL       string   `json:"url"`
	Timestamp string   `json:"timestamp"`
	Method    string   `json:"method"`
	Status    int      `json:"status"`
	MIME      string   `json:"mime"`
	Size      int64    `json:"size"` // of the payload, without its content coding
	Digest    string   `json:"digest"`
	Truncated bool     `json:"truncated"`
	Redirect  string   `json:"redirect"`
	Title     string   `json:"title"`
	Text      string   `json:"text"`
	Links     []string `json:"links"`
}

func (j *job) writeJSONL(ctx context.Context) error {
	switch {
	case j.Stream != nil:
		return j.writeRows(ctx, j.Stream)
	case hasExtension(j.Output, ".gz"):
		return writeWhole(j.Output, func(w io.Writer) error {
			zw := gzip.NewWriter(w)
			return cmp.Or(j.writeRows(ctx, zw), zw.Close())
		})
	}
	return writeWhole(j.Output, func(w io.Writer) error { return j.writeRows(ctx, w) })
}

func (j *job) writeRows(ctx context.Context, out io.Writer) error {
	type result struct {
		line      []byte // nil if the capture cannot be read
		truncated bool
		err       error
	}
	w := bufio.NewWriterSize(out, 256<<10)
	err := parallel.Pipeline[reader.Capture, result]{
		Work: func(c reader.Capture) result {
			j.Progress.total.Add(1)
			r, err := j.readRow(ctx, c)
			if err != nil && !errors.Is(err, page.ErrTooLarge) {
				return result{err: err}
			}
			return result{jsonLine(r), r.Truncated, err}
		},
		Emit: func(c reader.Capture, r result) error {
			j.Progress.done.Add(1)
			if r.err != nil {
				j.fail(c, r.err)
			}
			if r.line != nil {
				j.report.Written++
				j.report.Bytes += int64(len(r.line))
			}
			if r.truncated {
				j.report.Truncated++
			}
			_, err := w.Write(r.line)
			return err
		},
	}.Run(ctx, j.selected())
	return cmp.Or(err, w.Flush())
}

// readRow describes a capture. With [page.ErrTooLarge], the row lacks only its title, text and links.
func (j *job) readRow(ctx context.Context, c reader.Capture) (row, error) {
	resp, err := j.reader.Open(c)
	if err != nil {
		return row{}, err
	}
	defer resp.Close()
	r := row{
		URL: c.URL, Timestamp: c.Timestamp, Method: cmp.Or(c.Request.Method, http.MethodGet),
		Status: resp.Head.Status, MIME: record.MediaType(resp.ContentType()),
		Digest: reader.PayloadKey(resp.Original.Digest), Redirect: redirectOf(resp), Links: []string{},
	}
	var size byteCount
	body, format, start, err := sniff(resp, io.TeeReader(parallel.Interruptible(ctx, resp), &size), 0)
	switch u, _ := weburl.Split(c.URL); {
	case err != nil:
	case format.HasLinks() && u.IsHTTP():
		err = r.summarize(body, resp.ContentType())
	case format == media.HTML, isProse(resp, format, start):
		r.Title, r.Text, err = page.Text(body, resp.ContentType())
	}
	if _, restErr := record.Pour(io.Discard, body); restErr != nil {
		return row{}, restErr
	}
	r.Size, r.Truncated = int64(size), resp.Truncated
	return r, err
}

func (r *row) summarize(body io.Reader, contentType string) error {
	summary, err := page.Summarize(body, r.URL, contentType)
	r.Title, r.Text = summary.Title, string(summary.Text)
	seen := make(map[string]bool, len(summary.Links))
	for _, l := range summary.Links {
		if !seen[l.URL] {
			seen[l.URL], r.Links = true, append(r.Links, l.URL)
		}
	}
	return err
}
