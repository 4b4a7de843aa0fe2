package remove_test

import (
	"bytes"
	"compress/gzip"
	"crypto/sha1"
	"encoding/base32"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"sitewarc/archive/importer"
	"sitewarc/archive/layout"
	"sitewarc/archive/remove"
	"sitewarc/archive/site"
	"sitewarc/archive/verify"
	"sitewarc/fixtures/handmade"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// strict is an observer that fails the test at any failure.
type strict struct{ *testing.T }

func (strict) Progress(_, _ int64)          {}
func (strict) Notice(string)                {}
func (strict) Found(remove.Capture)         {}
func (s strict) Failed(_ string, err error) { s.Error(err) }

type findings struct{ strict }

func (f findings) Found(finding verify.Finding) { f.Errorf("verify: %+v", finding) }

// siteOf imports each file in a run of its own.
func siteOf(t *testing.T, files ...string) string {
	dir, tree := t.TempDir(), true
	for _, file := range files {
		must(importer.WARCs(t.Context(), []string{file}, nil, dir, site.Options{Tree: &tree}, strict{t}))
	}
	return dir
}

// run returns the site's records afterwards, uncompressed.
func run(t *testing.T, dir string, req remove.Request) (summary remove.Summary, left string) {
	req.Confirmed = true
	summary = must(remove.Run(t.Context(), dir, req, site.Options{}, strict{t}))
	must(verify.Run(t.Context(), []string{dir}, verify.Options{}, findings{strict{t}}))
	for _, path := range must(filepath.Glob(dir + "/collections/*/archive/*")) {
		left += string(must(io.ReadAll(must(gzip.NewReader(bytes.NewReader(must(os.ReadFile(path))))))))
	}
	return summary, left
}

func TestAURLThatSharedAPayloadIsKeptWhole(t *testing.T) {
	const gone, kept, text = "http://a.test/gone", "http://a.test/kept", "the shared text"
	var zipped bytes.Buffer
	w := gzip.NewWriter(&zipped)
	must(io.WriteString(w, text))
	must(0, w.Close())
	const ok = "HTTP/1.1 200 OK\r\nContent-Type: text/plain\r\n"
	for name, test := range map[string]struct{ kind, head, payload, revisitHead, server string }{
		"no head of its own": {"response", ok + "Server: old\r\n\r\n", text, "", "old"},
		"a head of its own":  {"response", ok + "Server: old\r\n\r\n", text, ok + "Server: new\r\nContent-Length: 0\r\n\r\n", "new"},
		"a 304":              {"response", ok + "Server: old\r\n\r\n", text, "HTTP/1.1 304 Not Modified\r\n\r\n", "old"},
		"gzip":               {"response", ok + "Content-Encoding: gzip\r\n\r\n", zipped.String(), ok + "\r\n", ""},
		"chunks":             {"response", ok + "Transfer-Encoding: chunked\r\n\r\n", fmt.Sprintf("%x\r\n%s\r\n0\r\n\r\n", len(text), text), ok + "\r\n", ""},
		"a resource":         {"resource", "", text, "", ""},
	} {
		t.Run(name, func(t *testing.T) {
			sum := sha1.Sum([]byte(test.payload))
			digest := "WARC-Payload-Digest: sha1:" + base32.StdEncoding.EncodeToString(sum[:])
			request := handmade.Text("request", "get-kept", kept, "GET /kept HTTP/1.1\r\n\r\n", "WARC-Concurrent-To: <urn:test:revisit>")
			site := siteOf(t,
				handmade.File(t, handmade.Text(test.kind, "original", gone, test.head+test.payload, digest),
					handmade.Text("request", "get", gone, "GET /gone HTTP/1.1\r\n\r\n"), handmade.Text("metadata", "links", gone, "outlink: x")),
				handmade.File(t, handmade.Text("revisit", "revisit", kept, test.revisitHead, digest, "WARC-Refers-To-Target-URI: "+gone), request))
			summary, left := run(t, site, remove.Request{URLs: []string{gone}})
			if summary.Captures != 1 || summary.Kept != 1 || strings.Contains(left, "/gone") || !strings.Contains(left, request) {
				t.Errorf("%+v; left is\n%s", summary, left)
			}
			reader := handmade.Open(t, site)
			resp := must(reader.Open(must(reader.Latest(kept, ""))))
			defer resp.Close()
			if body := must(io.ReadAll(resp)); string(body) != text || resp.Head.Status != 200 || resp.Head.Fields.Get("Server") != test.server {
				t.Errorf("%q under\n%s", body, resp.Head.Bytes())
			}
			files := must(filepath.Glob(site + "/captures/*/*"))
			if len(files) != 2 || string(must(os.ReadFile(files[0]))) != text || bytes.Contains(must(os.ReadFile(files[1])), []byte(gone)) {
				t.Errorf("the tree has %v", files)
			}
		})
	}
}

func TestURLsAreMatchedAsTyped(t *testing.T) {
	stored := []string{"http://a.test/Page", "http://a.test/page", "http://a.test/%C3%A9", "http://a.test/ü", "http://a.test/go?to=http://b.test/", "dns:a.test"}
	var records []string
	for i, url := range stored {
		records = append(records, handmade.Text("resource", fmt.Sprint(i), url, "text"))
	}
	site := siteOf(t, handmade.File(t, records...))
	for i, typed := range []string{" HTTP://A.test:80/Page#top", "a.test/page", "a.test/é", "http://a.test/ü", "a.test/go?to=http://b.test/", "dns:a.test"} {
		_, left := run(t, site, remove.Request{URLs: []string{typed}})
		if strings.Contains(left, records[i]) || !strings.Contains(left, strings.Join(records[i+1:], "")) {
			t.Fatalf("after %q, left is\n%s", typed, left)
		}
	}
}

// A revisit that was imported before its original is in content.
func TestACollectionTakesItsRevisitsFromElsewhere(t *testing.T) {
	image := handmade.Record{URL: "http://a.test/i.gif", Type: "image/gif", Body: "GIF89a"}
	revisit := image
	revisit.Year, revisit.Revisit = 2001, true
	site := siteOf(t, handmade.WARC(t, revisit, handmade.Record{URL: "http://a.test/", Body: "<p>"}), handmade.WARC(t, image))
	summary, left := run(t, site, remove.Request{Collections: []layout.Collection{layout.Media}})
	if summary.Captures != 2 || strings.Contains(left, "i.gif") || !strings.Contains(left, "<p>") {
		t.Errorf("%+v; left is\n%s", summary, left)
	}
}

func TestAnotherToolsFileIsNeverChanged(t *testing.T) {
	dir := siteOf(t, handmade.WARC(t, handmade.Record{URL: "http://a.test/"}))
	foreign, data := filepath.Join(layout.Dir(dir).Archive(layout.Content), "crawl.warc.gz"), must(os.ReadFile(handmade.WARC(t, handmade.Record{URL: "http://a.test/x"})))
	must(0, os.WriteFile(foreign, data, 0o666))
	_, err := remove.Run(t.Context(), dir, remove.Request{URLs: []string{"a.test/x"}, Confirmed: true}, site.Options{}, strict{t})
	if err == nil || !strings.Contains(err.Error(), "another tool wrote it") || !slices.Equal(data, must(os.ReadFile(foreign))) {
		t.Errorf("error %v", err)
	}
}

func TestWhatDescribesAPageGoesWithIt(t *testing.T) {
	const page, other = "http://a.example/", "http://a.example/other"
	site := siteOf(t, handmade.File(t,
		handmade.Text("response", "1", page, "HTTP/1.1 200 OK\r\n\r\nSECRET"),
		handmade.Text("metadata", "2", "", "SECRET", "WARC-Concurrent-To: <urn:test:1>"),
		handmade.Text("conversion", "3", other, "SECRET", "WARC-Refers-To: <urn:test:1>"),
		handmade.Text("resource", "4", "urn:text:"+page, "SECRET"),
		handmade.Text("resource", "shot", "screenshot:"+page, "SECRET"),
		handmade.Text("resource", "video", "youtube-dl:00001:"+page, "SECRET"),
		handmade.Text("resource", "other-shot", "screenshot:"+other, "stays"),
		handmade.Text("resource", "link", other+"?to=x:"+page, "stays"),
		handmade.Text("response", "5", other, "HTTP/1.1 200 OK\r\n\r\nstays"),
		handmade.Text("metadata", "6", "", "stays", "WARC-Concurrent-To: <urn:test:5>"),
	))
	if _, left := run(t, site, remove.Request{URLs: []string{page}}); strings.Contains(left, "SECRET") || strings.Count(left, "stays") != 4 {
		t.Errorf("left:\n%s", left)
	}
}
