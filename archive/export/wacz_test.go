package export

import (
	"archive/zip"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"sitewarc/archive/reader"
	"sitewarc/fixtures/handmade"
)

func TestWACZBringsTheOriginalOfEachRevisit(t *testing.T) {
	r := handmade.Open(t, handmade.WARC(t, records{
		{URL: "http://h/original", Year: 2001, Body: "<title>Same</title>"},
		{URL: "http://h/early", Year: 2001, Body: "not selected"},
		{URL: "http://h/copy", Year: 2005, Body: "<title>Same</title>", Revisit: true},
		{URL: "http://h/original", Year: 2006, Status: 304, Body: "<title>Same</title>", Revisit: true},
		{URL: "http://h/orphan", Year: 2005, Body: "lost", Revisit: true},
	}...))
	dir := t.TempDir()
	o := Options{Format: WACZ, Output: filepath.Join(dir, "a.wacz"), Selection: reader.Selection{AllVersions: true, From: "20050101000000"}}
	report, err := Export(t.Context(), r, o)
	if must(t, err); report.Written != 3 || report.Failed != 1 {
		t.Errorf("got %+v", report)
	}
	z, err := zip.OpenReader(o.Output)
	must(t, err)
	defer z.Close()
	must(t, os.CopyFS(filepath.Join(dir, "unzipped"), z))
	if pages, _ := fs.ReadFile(z, "pages/pages.jsonl"); strings.Count(string(pages), `"title":"Same"`) != 3 {
		t.Errorf("pages are:\n%s", pages)
	}

	var got []string
	packed := handmade.Open(t, filepath.Join(dir, "unzipped", "archive"))
	for c, err := range packed.All() {
		must(t, err)
		resp, err := packed.Open(c)
		must(t, err)
		body, err := io.ReadAll(resp)
		must(t, err)
		got = append(got, fmt.Sprintf("%s %.4s %s %.4s %s", c.URL, c.Timestamp,
			resp.Header.Get("WARC-Refers-To-Target-URI"), resp.Header.Get("WARC-Refers-To-Date"), body))
		must(t, resp.Close())
		if index := readFile(t, dir, "unzipped/indexes/index.cdx"); !strings.Contains(index, fmt.Sprintf(`"length": "%d", "offset": "%d"`, c.Length, c.Offset)) {
			t.Errorf("the index lacks %v:\n%s", c.Line, index)
		}
	}
	want := []string{
		"http://h/copy 2005 http://h/original 2001 <title>Same</title>",
		"http://h/original 2001   <title>Same</title>",
		"http://h/original 2006 http://h/original 2001 <title>Same</title>",
	}
	if !slices.Equal(got, want) {
		t.Errorf("got  %q\nwant %q", got, want)
	}
}

func TestWACZOwnsUpToMissingSegments(t *testing.T) {
	r := handmade.Open(t, handmade.File(t,
		handmade.Text("response", "1", "http://h/", "HTTP/1.1 200 OK\r\n\r\nstart", "WARC-Segment-Number: 1"),
		handmade.Text("continuation", "2", "http://h/", "end", "WARC-Segment-Number: 2", "WARC-Segment-Origin-ID: <urn:test:1>")))
	report, err := Export(t.Context(), r, Options{Format: WACZ, Output: filepath.Join(t.TempDir(), "a.wacz")})
	if must(t, err); report.Written != 1 || report.Truncated != 1 || report.Failed != 1 {
		t.Errorf("got %+v", report)
	}
}
