package reader_test

import (
	"bytes"
	"compress/gzip"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	"sitewarc/archive/container"
	"sitewarc/archive/layout"
	"sitewarc/archive/reader"
	"sitewarc/archive/record"
	"sitewarc/cdxj"
)

// foreign is a record as some other tool might write it.
type foreign struct {
	kind, url, year string
	head, payload   string // a revisit's payload is only hashed
	extra           record.Fields
}

const htmlOK = "HTTP/1.1 200 OK\r\nContent-Type: text/html\r\n\r\n"

func htmlPage(url, year, payload string) foreign {
	return foreign{kind: "response", url: url, year: year, head: htmlOK, payload: payload}
}

func (f foreign) member(t *testing.T) []byte {
	digester := record.NewDigester()
	digester.Write([]byte(f.payload))
	block := f.head + f.payload
	if f.kind == "revisit" {
		block = f.head
	}
	header := append(record.Fields{}, f.extra...)
	header.Add("WARC-Type", f.kind)
	header.Add("WARC-Target-URI", f.url)
	header.Add("WARC-Date", f.year+"-01-01T00:00:00Z")
	header.Add("WARC-Payload-Digest", digester.Digest())
	header.Add("Content-Length", strconv.Itoa(len(block)))
	var out bytes.Buffer
	must(t, container.Write(&out, header, strings.NewReader(block)))
	return out.Bytes()
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func saveFile(t *testing.T, path string, data []byte) string {
	must(t, os.MkdirAll(filepath.Dir(path), 0o777))
	must(t, os.WriteFile(path, data, 0o666))
	return path
}

func saveWARC(t *testing.T, path string, records ...foreign) string {
	var data []byte
	for _, f := range records {
		data = append(data, f.member(t)...)
	}
	return saveFile(t, path, data)
}

// indexText returns a file's index lines in file order, as cdxj-indexer gives them by default.
func indexText(t *testing.T, path string) (lines []string) {
	f, err := container.Open(path)
	must(t, err)
	defer f.Close()
	must(t, reader.IndexFile(t.Context(), f, 0, func(line cdxj.Line) error {
		line.Filename = filepath.Base(path)
		line.Key, line.Request = cdxj.Key(line.URL), cdxj.Request{} // as without --post-append
		lines = append(lines, string(line.Append(nil))+"\n")
		return nil
	}, nil))
	return lines
}

func saveSidecar(t *testing.T, path, warc string) {
	saveFile(t, path, []byte(strings.Join(slices.Sorted(slices.Values(indexText(t, warc))), "")))
}

func openReader(t *testing.T, paths ...string) *reader.Reader {
	t.Helper()
	r, err := reader.Open(t.Context(), paths...)
	must(t, err)
	t.Cleanup(func() { must(t, r.Close()) })
	return r
}

func readerOf(t *testing.T, records ...foreign) *reader.Reader {
	return openReader(t, saveWARC(t, filepath.Join(t.TempDir(), "a.warc.gz"), records...))
}

func payloadOf(r *reader.Reader, c reader.Capture) (string, error) {
	resp, err := r.Open(c)
	if err != nil {
		return "", err
	}
	defer resp.Close()
	payload, err := io.ReadAll(resp)
	return string(payload), err
}

// expectCaptures compares captures with "path year payload" strings.
func expectCaptures(t *testing.T, r *reader.Reader, captures reader.Captures, want ...string) {
	t.Helper()
	var got []string
	for c, err := range captures {
		must(t, err)
		payload, err := payloadOf(r, c)
		if errors.Is(err, reader.ErrNoOriginal) {
			payload, err = "lost", nil
		}
		must(t, err)
		got = append(got, fmt.Sprint(strings.TrimPrefix(c.URL, "http://a.test"), " ", c.Timestamp[:4], " ", payload))
	}
	if !slices.Equal(got, want) {
		t.Errorf("got  %q\nwant %q", got, want)
	}
}

func TestRevisitsResolve(t *testing.T) {
	refers := func(url, year string) record.Fields {
		return record.Fields{{Name: "WARC-Refers-To-Target-URI", Value: url}, {Name: "WARC-Refers-To-Date", Value: year + "-01-01T00:00:00Z"}}
	}
	notModified := record.Fields{{Name: "WARC-Profile", Value: "http://netpreserve.org/warc/1.0/revisit/server-not-modified"}}
	dir := t.TempDir()
	saveWARC(t, filepath.Join(dir, "originals.warc.gz"), htmlPage("http://a.test/a", "2001", "one"), htmlPage("http://a.test/a", "2003", "two"))
	saveWARC(t, filepath.Join(dir, "deeper", "revisits.warc.gz"),
		foreign{"revisit", "http://a.test/a", "2002", "", "", notModified},
		foreign{"revisit", "http://a.test/a", "2004", htmlOK, "one", nil},
		foreign{"revisit", "http://a.test/a", "2005", "HTTP/1.1 304 Not Modified\r\n\r\n", "", notModified},
		foreign{"revisit", "http://a.test/b", "2006", "", "two", refers("http://a.test/a", "2003")},
		foreign{"revisit", "http://a.test/c", "2006", "", "two", refers("<http://a.test/a>", "2001")},
		foreign{"revisit", "http://a.test/d", "2006", htmlOK, "one", nil},
		foreign{"revisit", "http://a.test/e", "2006", htmlOK, "", nil},
		foreign{"revisit", "http://a.test/f", "2006", htmlOK, "three", refers("http://a.test/a", "2003")},
		foreign{"revisit", "http://a.test/g", "2006", "", "", notModified},
	)
	r := openReader(t, dir)
	expectCaptures(t, r, r.All(), "/a 2001 one", "/a 2002 one", "/a 2003 two", "/a 2004 one", "/a 2005 one",
		"/b 2006 two", "/c 2006 two", "/d 2006 one", "/e 2006 ", "/f 2006 lost", "/g 2006 lost")
}

func TestCodingsAreUndone(t *testing.T) {
	var zipped bytes.Buffer
	w := gzip.NewWriter(&zipped)
	_, _ = w.Write([]byte("text"))
	must(t, w.Close())
	head := func(fields string) string { return "HTTP/1.1 200 OK\r\n" + fields + "\r\n\r\n" }
	r := readerOf(t,
		foreign{"response", "http://a.test/1", "2001", head("Content-Encoding: gzip"), zipped.String(), nil},
		foreign{"revisit", "http://a.test/1", "2002", htmlOK, zipped.String(), nil},
		foreign{"response", "http://a.test/2", "2001", head("Content-Encoding: gzip"), "text", nil},
		foreign{"response", "http://a.test/3", "2001", head("Content-Encoding: gzip\r\nTransfer-Encoding: chunked"),
			fmt.Sprintf("%x\r\n%s\r\n0\r\n\r\n", zipped.Len(), zipped.String()), nil},
		foreign{"resource", "http://a.test/4", "2001", "", "text", nil},
	)
	expectCaptures(t, r, r.All(), "/1 2001 text", "/1 2002 text", "/2 2001 text", "/3 2001 text", "/4 2001 text")
}

func TestSelection(t *testing.T) {
	const gone = "HTTP/1.1 404 Not Found\r\n\r\n"
	r := readerOf(t,
		htmlPage("http://a.test/Wiki", "2001", "upper"), htmlPage("http://a.test/wiki", "2002", "old"), htmlPage("http://a.test/wiki", "2003", "new"),
		foreign{"revisit", "http://a.test/wiki", "2004", "", "old", nil},
		foreign{"response", "http://a.test/wiki", "2005", gone, "gone", nil},
		foreign{"revisit", "http://a.test/wiki", "2006", "", "gone", nil},
		foreign{"response", "http://a.test/x", "2001", "HTTP/1.1 200 OK\r\nContent-Type: image/png\r\n\r\n", "png", nil},
		foreign{"revisit", "http://a.test/x", "2002", "", "png", nil},
		foreign{"resource", "metadata://a.test/log", "2001", "", "log", nil},
	)
	choose := func(s reader.Selection) reader.Captures { return r.Select(s, r.All()) }
	expectCaptures(t, r, choose(reader.Selection{}), "/Wiki 2001 upper", "/wiki 2004 old", "/x 2002 png")
	expectCaptures(t, r, choose(reader.Selection{At: "20031231235959", From: "20020101000000"}), "/wiki 2003 new", "/x 2002 png")
	expectCaptures(t, r, choose(reader.Selection{AllVersions: true, From: "20040101000000", To: "20050101000000"}), "/wiki 2004 old", "/wiki 2005 gone")
	expectCaptures(t, r, choose(reader.Selection{Collections: []layout.Collection{layout.Media}}), "/x 2002 png")
	expectCaptures(t, r, choose(reader.Selection{
		Include: []*regexp.Regexp{regexp.MustCompile("iki")}, Exclude: []*regexp.Regexp{regexp.MustCompile("/w")},
	}), "/Wiki 2001 upper")

	for _, test := range [][3]string{
		{"http://a.test/Wiki", "20050101000000", "upper"},
		{"a.test:80/wiki#top", "20000101000000", "old"},
		{"https://www.a.test/WIKI/", "20030301000000", "new"},
		{"http://a.test/wiki", "", "gone"},
	} {
		c, err := r.Nearest(test[0], test[1], nil)
		must(t, err)
		if got, err := payloadOf(r, c); got != test[2] {
			t.Errorf("Nearest(%q, %q) holds %q, %v; want %q", test[0], test[1], got, err, test[2])
		}
	}
	if _, err := r.Nearest("http://a.test/wik", "", nil); !errors.Is(err, reader.ErrNoCapture) {
		t.Errorf("got %v, want ErrNoCapture", err)
	}
}

func TestPrefix(t *testing.T) {
	var records []foreign
	for _, path := range []string{"/blog", "/blog/", "/blog/a", "/blog?z=1&a=2", "/blogger"} {
		records = append(records, htmlPage("http://a.test"+path, "2001", ""))
	}
	r := readerOf(t, records...)
	expectCaptures(t, r, r.Prefix("https://a.test/blog/"), "/blog/ 2001 ", "/blog/a 2001 ")
	expectCaptures(t, r, r.Prefix("a.test/blog?z"), "/blog?z=1&a=2 2001 ")
	expectCaptures(t, r, r.Prefix("a.test/blogg"), "/blogger 2001 ")
}

func TestReadingASiteWhileItIsWritten(t *testing.T) {
	root := t.TempDir()
	content := filepath.Join(root, "a.test", "collections", "content")
	open := saveWARC(t, filepath.Join(content, "archive", "1.warc.gz.open"), htmlPage("http://a.test/a", "2001", "one"))
	saveSidecar(t, filepath.Join(content, "indexes", "1.cdxj"), open)
	torn := htmlPage("http://a.test/c", "2001", "torn").member(t)[:50]
	saveFile(t, filepath.Join(content, "archive", "2.warc.gz.open"), append(htmlPage("http://a.test/b", "2001", "two").member(t), torn...))
	before := openReader(t, root)
	if before.Changed() || len(before.Damaged) > 0 {
		t.Errorf("changed: %v, damage: %v", before.Changed(), before.Damaged)
	}

	sealed := strings.TrimSuffix(open, ".open")
	must(t, os.Rename(open, sealed))
	saveSidecar(t, filepath.Join(content, "indexes", "merged.cdxj"), sealed)
	expectCaptures(t, before, before.All(), "/a 2001 one", "/b 2001 two")
	if !before.Changed() {
		t.Error("a new sidecar went unnoticed")
	}
	during := openReader(t, root, filepath.Join(root, "a.test"))
	expectCaptures(t, during, during.Versions("a.test/a"), "/a 2001 one")
}

func TestAWrongIndexGivesNoWrongCapture(t *testing.T) {
	content := filepath.Join(t.TempDir(), "collections", "content")
	warc := saveWARC(t, filepath.Join(content, "archive", "1.warc.gz"), htmlPage("http://a.test/a", "2001", "one"))
	saveSidecar(t, filepath.Join(content, "indexes", "1.cdxj"), warc)
	saveWARC(t, warc, htmlPage("http://a.test/b", "2001", "two"))

	site := openReader(t, filepath.Join(content, "..", ".."))
	c, err := site.Nearest("http://a.test/a", "", nil)
	must(t, err)
	if got, err := payloadOf(site, c); err == nil || !strings.Contains(err.Error(), "as its index says") {
		t.Errorf("read %q, %v", got, err)
	}
	loose := openReader(t, warc)
	expectCaptures(t, loose, loose.All(), "/b 2001 two")
}

func TestLooseSidecarsAreUsedOnlyIfSound(t *testing.T) {
	warc := filepath.Join(t.TempDir(), "a.warc.gz")
	b, a, c := htmlPage("http://a.test/b", "2001", "b"), htmlPage("http://a.test/a", "2001", "a"), htmlPage("http://a.test/c", "2001", "c")
	lines := indexText(t, saveWARC(t, warc, b, a, c))
	all := []string{"/a 2001 a", "/b 2001 b", "/c 2001 c"}
	for sidecar, want := range map[string][]string{
		lines[1] + lines[2]:            {all[0], all[2]}, // sound as far as anyone can tell
		lines[0] + lines[1] + lines[2]: all,              // unsorted
		lines[1] + lines[0]:            all,              // out of date
		"":                             all,
	} {
		saveFile(t, warc+".cdxj", []byte(sidecar))
		r := openReader(t, warc)
		expectCaptures(t, r, r.All(), want...)
	}
}

func TestOpenReaderExplainsBadPaths(t *testing.T) {
	dir := t.TempDir()
	for path, want := range map[string]string{
		t.TempDir(): "holds no site directory",
		saveFile(t, filepath.Join(dir, "notes.txt"), []byte("notes")): "not a WARC or ARC file",
	} {
		if _, err := reader.Open(t.Context(), path); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %q", path, err, want)
		}
	}
}

func TestOtherToolsFiles(t *testing.T) {
	if os.Getenv("SITEWARC_SAMPLES") == "" {
		t.Skip("SITEWARC_SAMPLES does not name the folder of other tools' files")
	}
	sidecars, _ := filepath.Glob(filepath.Join(os.Getenv("SITEWARC_SAMPLES"), "warc-samples", "*", "*.cdxj"))
	var warcs []string
	for _, sidecar := range sidecars {
		want, err := os.ReadFile(sidecar)
		must(t, err)
		warc := strings.TrimSuffix(sidecar, ".cdxj")
		if got := strings.Join(indexText(t, warc), ""); got != string(want) {
			t.Errorf("%s: got\n%.600s\ncdxj-indexer gives\n%.600s", warc, got, want)
		}
		warcs = append(warcs, warc)
	}
	r, count := openReader(t, warcs...), 0
	for c, err := range r.All() {
		must(t, err)
		payload, err := payloadOf(r, c)
		if err != nil || strings.HasPrefix(payload, "\x1f\x8b") || c.IsRevisit() && c.Status == 200 && payload == "" {
			t.Errorf("%s at %s: %.20q, %v", c.URL, c.Timestamp, payload, err)
		}
		count++
	}
	if count < 190 {
		t.Errorf("read only %d captures", count)
	}
}
