package commoncrawl

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"io"
	"io/fs"
	"net/http"
	"strings"

	"sitewarc/archive/container"
	"sitewarc/archive/weburl"
	"sitewarc/cdxj"
	"sitewarc/fetch/dump"
	"sitewarc/fetch/polite"
)

// maxRecordSize bounds a compressed record. Common Crawl cuts payloads at 5 MiB.
const maxRecordSize = 16 << 20

// place is where a record is.
type place struct {
	file           string
	offset, length int64
}

const placeFormat = "%s %d %d"

func (p place) String() string { return fmt.Sprintf(placeFormat, p.file, p.offset, p.length) }

func placeOf(r dump.Row) (p place) {
	_, _ = fmt.Sscanf(r.Where, placeFormat, &p.file, &p.offset, &p.length) // String wrote it
	return p
}

// isValid also keeps a row from leading a request out of the folder of files.
func (p place) isValid() bool {
	return fs.ValidPath(p.file) && weburl.EscapeUnsafe(p.file) == p.file && !strings.ContainsAny(p.file, `?#%\`) &&
		p.offset >= 0 && p.length > 0 && p.length <= maxRecordSize
}

// Files is a server of WARC and ARC files that answers range requests.
type Files struct{ Server dump.Server }

// SourceURI implements [dump.Retriever]. Its query names the range, which a URL cannot.
func (f Files) SourceURI(r dump.Row) string {
	p := placeOf(r)
	return fmt.Sprintf("%s/%s?offset=%d&length=%d", f.Server.URL, p.file, p.offset, p.length)
}

// Get implements [dump.Retriever].
func (f Files) Get(ctx context.Context, r dump.Row) (*dump.Reply, error) {
	p := placeOf(r)
	member, err := f.fetch(ctx, p)
	if err != nil {
		return nil, err
	}
	file, err := container.New(p.file, bytes.NewReader(member), p.length)
	if err != nil {
		return nil, damaged(err)
	}
	rec, err := file.At(0)
	if err != nil {
		return nil, damaged(err)
	}
	head, err := rec.HTTP()
	date, dated := rec.Header.Time("WARC-Date")
	if err != nil || head == nil || !dated || rec.Type() != "response" {
		_ = rec.Close()
		return nil, damaged(cmp.Or(err, fmt.Errorf("it is a %q record, and no dated response", rec.Type())))
	}
	b := &body{record: rec, head: head, file: p.file}
	return &dump.Reply{URL: weburl.TargetURI(rec.TargetURI()), Timestamp: cdxj.Timestamp(date), Where: r.Where, Head: head, Body: b}, nil
}

func damaged(err error) error { return polite.Retryf("the record cannot be read: %w", err) }

// fetch returns the bytes at a place.
func (f Files) fetch(ctx context.Context, p place) ([]byte, error) {
	span := fmt.Sprintf("%d-%d", p.offset, p.offset+p.length-1)
	req := f.Server.Request(f.Server.URL+"/"+p.file, "identity")
	req.Header.Add("Range", "bytes="+span)
	req.Notice = func(resp *polite.Response) error {
		if resp.Head.Status == http.StatusOK {
			return polite.Failf("the server ignores ranges: it offers the whole of %s", p.file)
		}
		return &polite.Transient{Err: &polite.StatusError{Status: resp.Head.Status}}
	}
	resp, err := f.Server.Client.Get(ctx, req)
	if err != nil {
		return nil, err
	}
	defer resp.Body.Close()
	switch sent := resp.Head.Fields.Get("Content-Range"); {
	case resp.Head.Status != http.StatusPartialContent: // its 4xx are mostly a rate limit
		return nil, &polite.Transient{Err: &polite.StatusError{Status: resp.Head.Status}}
	case !strings.HasPrefix(sent, "bytes "+span+"/"):
		return nil, polite.Retryf("the server sent another range: %.80q", sent)
	}
	member, err := io.ReadAll(io.LimitReader(resp.Body, p.length+1))
	if err == nil && int64(len(member)) != p.length {
		err = polite.Retryf("the server sent another range: %d bytes, not %d", len(member), p.length)
	}
	return member, err
}
