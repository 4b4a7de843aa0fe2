package wayback_test

import (
	"encoding/base64"
	"encoding/json"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"sitewarc/fixtures/standin"
)

func otherArchives(t *testing.T, name string) []byte {
	t.Helper()
	dir := os.Getenv("SITEWARC_SAMPLES")
	if dir == "" {
		t.Skip("SITEWARC_SAMPLES is not set, and this test needs its recordings")
	}
	data, err := os.ReadFile(filepath.Join(dir, "other-archives", name))
	if err != nil {
		t.Fatal(err)
	}
	return data
}

// crawlReply is a reply that Common Crawl once gave.
type crawlReply struct {
	Status  int
	Headers map[string]string
	Body    string // decoded if it is from the index, and base64 if it is a range
}

func (r crawlReply) send(w http.ResponseWriter, _ *http.Request, _ http.Handler) {
	body := []byte(r.Body)
	if r.Status == http.StatusPartialContent {
		body, _ = base64.StdEncoding.DecodeString(r.Body)
		w.Header().Set("Content-Range", r.Headers["Content-Range"])
	}
	w.Header().Set("Content-Type", r.Headers["Content-Type"])
	w.WriteHeader(r.Status)
	_, _ = w.Write(body)
}

func TestRecordedCommonCrawl(t *testing.T) {
	var index, capture []crawlReply
	_ = json.Unmarshal(otherArchives(t, "commoncrawl-index-pages-and-errors.json"), &index)
	_ = json.Unmarshal(otherArchives(t, "commoncrawl-row-and-range.json"), &capture)
	pageCount, redirects, noCaptures, row, member := index[0], index[1], index[2], capture[0], capture[1]
	inCrawl := func(page crawlReply, test func(w *world)) {
		inWorld(t, []standin.Capture{{URL: siteURL, Timestamp: "20250801000000"}}, func(w *world) {
			w.archive.Inject(standin.MatchFunc(func(r standin.Request) bool { return r.Query.Has("showNumPages") }), pageCount.send)
			w.archive.Inject(standin.CDX, page.send)
			w.archive.Inject(standin.Replay, member.send)
			w.source = []string{"--source", "http://index.commoncrawl.org", "--source-files", "http://data.commoncrawl.org" + standin.FilesPath}
			test(w)
		})
	}
	inCrawl(row, func(w *world) {
		w.dump(0, "example.com")
		meta, body := w.stored("http://www.example.com/", "20250802232428")
		w.expectText(string(body), "<h1>Example Domain</h1>")
		w.expect("range", w.archive.Requests(standin.Replay)[0].Header.Get("Range"), "bytes=34323482-34324700")
		w.expect("digest_check", meta.DigestCheck, "match")
		w.expect("truncated", meta.Truncated, false)
		w.expect("Content-Encoding", header(meta, "Content-Encoding"), "")
		w.expect("its old value", header(meta, "X-Archive-Orig-Content-Encoding"), "gzip")
		w.expect("Content-Length", header(meta, "Content-Length"), fmt.Sprint(len(body)))
		w.expectText(meta.SourceURL, "CC-MAIN-20250802220907-20250803010907-00970.warc.gz?offset=34323482&length=1219")
		w.expect("most listings in a second", busiest(w.archive.Requests(standin.CDX), time.Second), 1)
	})
	inCrawl(redirects, func(w *world) {
		w.expectText(w.dump(0, "commoncrawl.org", "--status", "all", "--dry-run").stdout, " 8 captures") // two of its ten rows repeat others
	})
	inCrawl(noCaptures, func(w *world) { w.expectText(w.dump(0, "commoncrawl.org").stderr, "no captures") })
}

func TestRecordedTimeMaps(t *testing.T) {
	for section := range strings.SplitSeq(string(otherArchives(t, "pywb-timemaps.txt")), "\n\n") {
		lines := strings.SplitN(section, "\n", 3)
		url, api, want := strings.Split(lines[0], `"`)[3], "memento", " 2 captures"
		if lines[1] == "text/x-ndjson" {
			api, want = "pywb", " 1 capture"
			url = decode[struct{ URL string }](&world{T: t}, []byte(lines[2])).URL
		}
		inWorld(t, nil, func(w *world) {
			w.archive.Inject(standin.All(), func(out http.ResponseWriter, _ *http.Request, _ http.Handler) { fmt.Fprint(out, lines[2]) })
			w.source = []string{"--source", "http://archive.example/web", "--source-api", api}
			w.expectText(w.dump(0, url, "--dry-run").stdout, want)
		})
	}
}

func TestEachArchiveGetsItsOwnRate(t *testing.T) {
	for host, want := range map[string]int{"unknown.example": 1, "arquivo.pt": 4} {
		inWorld(t, pages(12), func(w *world) {
			w.source = []string{"--source", "http://" + host + "/web", "--source-api", "pywb"}
			w.dumpAll(12)
			w.expect("most requests in a second to "+host, busiest(w.archive.Requests(), time.Second), want)
		})
	}
}
