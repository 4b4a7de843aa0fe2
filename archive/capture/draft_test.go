package capture_test

import (
	"errors"
	"io"
	"strings"
	"testing"
	"time"

	"github.com/nlnwa/gowarc/v3"

	"sitewarc/archive/capture"
	"sitewarc/archive/layout"
	"sitewarc/archive/record"
	"sitewarc/archive/site"
)

// TestOurRecordsAreValid has gowarc judge each kind of record that we create,
// with text in it that tries to start a header line.
func TestOurRecordsAreValid(t *testing.T) {
	check := func(err error) {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
	}
	dir := t.TempDir()
	site, err := site.Open(t.Context(), dir, site.Options{Software: "test/1"})
	check(err)
	commit := func(e *capture.Entry, err error) string {
		t.Helper()
		check(err)
		defer e.Close()
		check(site.Commit([]*capture.Entry{e}, nil))
		return e.Receipt().RecordID
	}
	payload := site.NewPayload()
	_, err = io.WriteString(payload, strings.Repeat("more than a spool keeps in memory\n", 20_000))
	check(err)
	head := &record.HTTPHead{Proto: "HTTP/2", Status: 200, Reason: "OK", Fields: record.Fields{
		{Name: "content-type", Value: "text/html"}, {Name: "Transfer-Encoding", Value: "chunked"}, {Name: "X", Value: "a\r\nInjected: 1"},
	}}
	draft := capture.Draft{
		URL: "http://x.example/a\r\nInjected: 1", Date: time.Unix(1e9, 0), Source: "test", Revision: "1\nInjected: 1",
		Request: []byte("GET /a HTTP/1.1\r\nHost: x.example\r\n\r\n"),
	}
	original, err := site.State().RecordByID(commit(site.Response(draft, head, payload)))
	check(err)
	draft.Request, draft.SourceURI, draft.Date = nil, "http://archive.example/a", time.Unix(2e9, 0)
	commit(site.Revisit(draft, capture.IdenticalPayload, original))
	draft.URL = "http://x.example/b"
	commit(site.Resource(draft, "text/html", payload))
	check(errors.Join(payload.Close(), site.Close(t.Context())))

	warcs, _, err := layout.CollectionFiles(dir, layout.Content)
	check(err)
	reader, err := gowarc.NewWarcFileReader(warcs[0], 0, gowarc.WithStrictValidation(), gowarc.WithBufferTmpDir(t.TempDir()))
	check(err)
	defer reader.Close()
	var types []string
	for rec, err := range reader.Records() {
		check(errors.Join(append(rec.Validation, err)...))
		types = append(types, rec.WarcRecord.Type().String())
		block, err := rec.WarcRecord.Block().RawBytes()
		check(err)
		text, err := io.ReadAll(block)
		check(err)
		if rec.WarcRecord.WarcHeader().Has("Injected") || strings.Contains(string(text), "\nInjected") {
			t.Errorf("text became a header in %s", rec.WarcRecord.WarcHeader())
		}
		const stored = "HTTP/1.1 200 OK\r\ncontent-type: text/html\r\nX-Archive-Orig-Transfer-Encoding: chunked\r\nX: a%0D%0AInjected: 1\r\nContent-Length: 680000\r\n\r\n"
		if rec.WarcRecord.Type() == gowarc.Response && !strings.HasPrefix(string(text), stored) {
			t.Errorf("the response starts %.200q", text)
		}
		check(rec.Close())
	}
	if got := strings.Join(types, " "); got != "warcinfo request response revisit resource" {
		t.Errorf("records: %s", got)
	}
}
