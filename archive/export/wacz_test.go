package export

import (
	"archive/zip"
	"compress/gzip"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"sitewarc/archive/reader"
	"sitewarc/cdxj"
	"sitewarc/fixtures/handmade"
)

func unzipped(t *testing.T, name string) (dir string) {
	t.Helper()
	z, err := zip.OpenReader(name)
	must(t, err)
	defer z.Close()
	dir = t.TempDir()
	must(t, os.CopyFS(dir, z))
	return dir
}

// blocksOf reads the lines of each block of an unzipped package's index, as its summary locates them.
func blocksOf(t *testing.T, dir string) (blocks [][]string) {
	t.Helper()
	packed := readFile(t, dir, "indexes", blocksFile)
	for _, line := range slices.Collect(strings.Lines(readFile(t, dir, "indexes/index.idx")))[1:] {
		start, fields, _ := strings.Cut(line, " {")
		var block struct {
			Offset, Length int
			Digest         string
		}
		must(t, json.Unmarshal([]byte("{"+fields), &block))
		member := packed[block.Offset:][:block.Length]
		zr, err := gzip.NewReader(strings.NewReader(member))
		must(t, err)
		text, err := io.ReadAll(zr)
		must(t, err)
		if !strings.HasPrefix(string(text), start+" {") || block.Digest != fmt.Sprintf("sha256:%x", sha256.Sum256([]byte(member))) {
			t.Errorf("%s does not describe its block", line)
		}
		blocks = append(blocks, strings.Split(strings.TrimSpace(string(text)), "\n"))
	}
	return blocks
}

func TestWACZBringsTheOriginalOfEachRevisit(t *testing.T) {
	const body = "<title>Same</title><p>words"
	r := handmade.Open(t, handmade.WARC(t, records{
		{URL: "http://h/original", Year: 2001, Body: body},
		{URL: "http://h/early", Year: 2001, Body: "not selected"},
		{URL: "http://h/copy", Year: 2005, Body: body, Revisit: true},
		{URL: "http://h/original", Year: 2006, Status: 304, Body: body, Revisit: true},
		{URL: "http://h/orphan", Year: 2005, Body: "lost", Revisit: true},
	}...))
	o := Options{Format: WACZ, Output: filepath.Join(t.TempDir(), "a.wacz"), Selection: reader.Selection{AllVersions: true, From: "2005"}}
	report, err := Export(t.Context(), r, o)
	must(t, err)
	if report.Written != 3 || report.Failed != 1 {
		t.Errorf("got %+v", report)
	}
	dir := unzipped(t, o.Output)
	pages := readFile(t, dir, "pages/pages.jsonl")
	if strings.Count(pages, `"title":"Same"`) != 3 || strings.Count(pages, `"text":"words\n"`) != 2 || !strings.Contains(pages, `"hasText":true`) {
		t.Errorf("pages are:\n%s", pages)
	}
	var manifest waczManifest
	must(t, json.Unmarshal([]byte(readFile(t, dir, "datapackage.json")), &manifest))
	if manifest.Title != "Same" || manifest.MainPageURL != "http://h/copy" || manifest.MainPageDate != "2005-01-01T00:00:00Z" ||
		manifest.Description != "Pages of h, captured from 2001-01-01 to 2006-01-01." {
		t.Errorf("the manifest is %+v", manifest)
	}

	index := strings.Join(blocksOf(t, dir)[0], "\n")
	got := capturesIn(t, filepath.Join(dir, "archive"), func(resp *reader.Response, body string) string {
		c := resp.Capture
		if !strings.Contains(index, fmt.Sprintf(`"length": "%d", "offset": "%d"`, c.Length, c.Offset)) {
			t.Errorf("the index lacks %v:\n%s", c.Line, index)
		}
		return fmt.Sprintf("%s %.4s %s %.4s %s", c.URL, c.Timestamp,
			resp.Header.Get("WARC-Refers-To-Target-URI"), resp.Header.Get("WARC-Refers-To-Date"), body)
	})
	want := []string{
		"http://h/copy 2005 http://h/original 2001 " + body,
		"http://h/original 2001   " + body,
		"http://h/original 2006 http://h/original 2001 " + body,
	}
	if !slices.Equal(got, want) {
		t.Errorf("got  %q\nwant %q", got, want)
	}
}

func TestBlockIndexHasEachLineWhereTheViewerLooks(t *testing.T) {
	x := &blockIndex{lines: cdxj.NewSorter("")}
	defer x.lines.Close()
	urls := []string{"http://h/docs/", "http://h/a/", "http://h/%7Eann"} // the first and last move across blocks
	for i := range 3 * blockLines {
		urls = append(urls, fmt.Sprint("http://h/docs-", i))
	}
	for _, url := range urls {
		must(t, x.lines.Add(cdxj.Line{Key: cdxj.Key(url), Timestamp: "20000101000000", URL: url}.Append(nil)))
	}
	dir := t.TempDir()
	must(t, writeWhole(filepath.Join(dir, "indexes", blocksFile), x.writeBlocks))
	must(t, writeWhole(filepath.Join(dir, "indexes", "index.idx"), x.writeSummary))
	blocks := blocksOf(t, dir)
	all, last := slices.Concat(blocks...), blocks[len(blocks)-1]
	if len(blocks) != 4 || len(all) != len(urls)+2 || !slices.IsSorted(all) {
		t.Errorf("%d lines in %d blocks", len(all), len(blocks))
	}
	if !strings.HasPrefix(blocks[0][0], "h)/%7eann ") || !strings.HasPrefix(last[len(last)-2], "h)/docs/ ") {
		t.Errorf("the index starts with %s and ends with %s", blocks[0][0], last)
	}
}

func TestPagesBeyondTheMainListAreKept(t *testing.T) {
	p := newWACZPages(&job{})
	defer p.sorter.Close()
	const room = maxListSize / minPageSize
	for i := range room + 2 {
		c := reader.Capture{Line: cdxj.Line{Key: "k", URL: fmt.Sprint("http://h/", i%room), Timestamp: fmt.Sprint(2000+i/room, "0101000000")}}
		must(t, p.add(c, &member{content: content{isPage: true}}))
	}
	var rest []string
	for line, err := range p.entries(false) {
		must(t, err)
		rest = append(rest, string(line[:37]))
	}
	if want := []string{`{"url":"http://h/0","ts":"2000-01-01T`, `{"url":"http://h/1","ts":"2000-01-01T`}; !slices.Equal(rest, want) {
		t.Errorf("the second list has %q", rest)
	}
}

func TestWACZOwnsUpToMissingSegments(t *testing.T) {
	r := handmade.Open(t, handmade.File(t,
		handmade.Text("response", "1", "http://h/", "HTTP/1.1 200 OK\r\n\r\nstart", "WARC-Segment-Number: 1"),
		handmade.Text("continuation", "2", "http://h/", "end", "WARC-Segment-Number: 2", "WARC-Segment-Origin-ID: <urn:test:1>")))
	report, err := Export(t.Context(), r, Options{Format: WACZ, Output: filepath.Join(t.TempDir(), "a.wacz")})
	must(t, err)
	if report.Written != 1 || report.Truncated != 1 || report.Failed != 1 {
		t.Errorf("got %+v", report)
	}
}
