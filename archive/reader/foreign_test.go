package reader_test

import (
	"bytes"
	"compress/gzip"
	"fmt"
	"io"
	"path/filepath"
	"strings"
	"testing"

	"sitewarc/archive/reader"
	"sitewarc/archive/record"
)

func fields(pairs ...string) (f record.Fields) {
	for i := 0; i < len(pairs); i += 2 {
		f.Add(pairs[i], pairs[i+1])
	}
	return f
}

func TestOnlyFinalResponsesAreCaptures(t *testing.T) {
	anvl := fields("Content-Type", "text/anvl")
	warc := saveWARC(t, filepath.Join(t.TempDir(), "a.warc.gz"),
		foreign{"response", "http://a.test/hinted", "2001", "HTTP/1.1 103 Early Hints\r\n\r\n" + htmlOK, "hinted", nil},
		foreign{"resource", "http://a.test/note", "2001", "", "note", anvl},
		htmlPage("http://a.test/page", "2001", "page"),
		foreign{"metadata", "http://a.test/page", "2001", "", "via: x", anvl})
	if lines := indexText(t, warc); len(lines) != 4 || !strings.Contains(lines[0], `"status": "103"`) {
		t.Errorf("these are not cdxj-indexer's lines: %q", lines)
	}
	for range 2 { // without those lines beside it, and with them
		r := openReader(t, warc)
		for _, s := range []reader.Selection{{}, {AllVersions: true}} {
			expectCaptures(t, r, r.Select(s, r.All()), "/hinted 2001 hinted", "/note 2001 note", "/page 2001 page")
		}
		saveSidecar(t, warc+".cdxj", warc)
	}
}

func TestRevisitsResolveByID(t *testing.T) {
	const notModified = "HTTP/1.1 304 Not Modified\r\n\r\n"
	naming := func(id string, more ...string) record.Fields {
		return fields(append(more, "WARC-Refers-To", id, "WARC-Profile", "http://netpreserve.org/warc/1.0/revisit/server-not-modified")...)
	}
	r := readerOf(t,
		foreign{"response", "http://a.test/a", "2001", htmlOK, "one", fields("WARC-Record-ID", "<urn:1>")},
		htmlPage("http://a.test/a", "2002", "two"),
		foreign{"revisit", "http://a.test/a", "2003", notModified, "", naming("<urn:1>", "WARC-Record-ID", "<urn:3>")},
		foreign{"revisit", "http://a.test/a", "2004", notModified, "", naming("<urn:3>")},
		foreign{"revisit", "http://a.test/a", "2005", notModified, "", naming("<urn:elsewhere>")},
		foreign{"revisit", "http://a.test/a", "2006", htmlOK, "", naming("<urn:1>", "WARC-Payload-Digest", "sha256:00")},
		foreign{"revisit", "http://a.test/b", "2006", notModified, "", naming("urn:1")},
		foreign{"revisit", "http://a.test/c", "2006", htmlOK, "", fields("WARC-Payload-Digest", "sha256:00",
			"WARC-Refers-To-Target-URI", "http://a.test/a", "WARC-Refers-To-Date", "2002-01-01T00:00:00Z")},
		foreign{"revisit", "http://a.test/d", "2006", notModified, "", naming("<urn:4>", "WARC-Record-ID", "<urn:4>")},
	)
	expectCaptures(t, r, r.All(), "/a 2001 one", "/a 2002 two", "/a 2003 one", "/a 2004 one", "/a 2005 lost", "/a 2006 one",
		"/b 2006 one", "/c 2006 two", "/d 2006 lost")
}

func TestCapturesOfOneSecondStayApart(t *testing.T) {
	answer := func(head string) foreign {
		return foreign{"response", "http://a.test/", "2001", "HTTP/1.1 " + head + "\r\n\r\n", "x", nil}
	}
	a, b := answer("302 Found\r\nLocation: /a"), answer("302 Found\r\nLocation: /b")
	r := readerOf(t, a, b, a, answer("503 Busy"), answer("200 OK"), foreign{"revisit", "http://a.test/", "2001", "", "x", nil})
	expectCaptures(t, r, r.All(), "/ 2001 x", "/ 2001 x", "/ 2001 x", "/ 2001 x")
}

func TestLatestPrefersTheWhole(t *testing.T) {
	later := func(path, year, head, payload string, extra ...string) foreign {
		return foreign{"response", "http://a.test" + path, year, "HTTP/1.1 " + head + "\r\n\r\n", payload, fields(extra...)}
	}
	records := []foreign{
		later("/cut", "2002", "200 OK", "wh", "WARC-Truncated", "length"),
		later("/emptied", "2002", "200 OK\r\nContent-Length: 0", ""),
		later("/head", "2002", "200 OK\r\nContent-Length: 5", ""),
		later("/head", "2003", "200 OK", ""),
		later("/head", "2004", "204 No Content", ""),
		later("/only", "2001", "200 OK", "w", "WARC-Truncated", "length"),
		later("/only", "2002", "200 OK\r\nContent-Length: 5", "wh"),
		later("/only", "2003", "200 OK\r\nContent-Length: 5", ""),
		later("/range", "2002", "206 Partial Content", "ho"),
	}
	for _, path := range []string{"/cut", "/emptied", "/head", "/range"} {
		records = append(records, htmlPage("http://a.test"+path, "2001", "whole"))
	}
	r := readerOf(t, records...)
	expectCaptures(t, r, r.Select(reader.Selection{}, r.All()),
		"/cut 2001 whole", "/emptied 2002 ", "/head 2001 whole", "/only 2002 wh", "/range 2001 whole")
	if c, err := r.Latest("a.test/cut", "20020101000000"); err != nil || c.Timestamp != "20020101000000" {
		t.Errorf("asked for by its second, the cut capture gives %v, %v", c, err)
	}
}

func TestReadingShowsACut(t *testing.T) {
	var zipped bytes.Buffer
	w := gzip.NewWriter(&zipped)
	_, _ = io.WriteString(w, "text")
	must(t, w.Close())
	const chunked, coded = "Content-Type: text/html\r\nTransfer-Encoding: chunked", "Content-Encoding: gzip"
	for _, test := range []struct {
		fields, stored, want string
		cut                  bool
	}{
		{chunked, "4\r\ntext\r\n0\r\n\r\n", "text", false},
		{chunked, "2\r\nte\r\n100\r\nxt", "text", true},
		{chunked, "4\r\ntext\r\n", "text", true},
		{chunked, "100\r\ntext", "text", true},
		{coded + "\r\nContent-Length: 28", "text", "text", false},
		{"Transfer-Encoding: gzip, chunked", fmt.Sprintf("%x\r\n%s\r\n0\r\n\r\n", zipped.Len(), &zipped), "text", false},
		{coded, zipped.String() + "\r\n", "text", false},
		{coded, zipped.String()[:zipped.Len()-8], "text", true},
		{coded + "\r\nContent-Type: application/x-gzip", zipped.String(), zipped.String(), false},
	} {
		r := readerOf(t, foreign{"response", "http://a.test/", "2001", "HTTP/1.1 200 OK\r\n" + test.fields + "\r\n\r\n", test.stored, nil})
		c, err := r.Latest("a.test", "")
		must(t, err)
		resp, err := r.Open(c)
		must(t, err)
		if got, err := io.ReadAll(resp); string(got) != test.want || err != nil || resp.Truncated != test.cut {
			t.Errorf("%q gives %q, %v, truncated: %v", test.stored, got, err, resp.Truncated)
		}
		must(t, resp.Close())
	}
}
