package export

import (
	"fmt"
	"io"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"sitewarc/archive/reader"
	"sitewarc/fixtures/handmade"
)

// capturesIn describes what a reader finds in a file.
func capturesIn(t *testing.T, path string, describe func(resp *reader.Response, body string) string) (described []string) {
	t.Helper()
	r := handmade.Open(t, path)
	for c, err := range r.All() {
		must(t, err)
		resp, err := r.Open(c)
		must(t, err)
		body, err := io.ReadAll(resp)
		must(t, err)
		described = append(described, describe(resp, string(body)))
		must(t, resp.Close())
	}
	return described
}

func TestWARCHoldsTheSelectionWithoutRevisits(t *testing.T) {
	r := handmade.Open(t, handmade.WARC(t, records{
		{URL: "http://h/original", Year: 2001, Header: "Transfer-Encoding: chunked\r\n", Body: "4\r\nsame\r\n0\r\n\r\n"},
		{URL: "http://h/copy", Year: 2005, Type: "text/plain", Header: "Content-Length: 4\r\n", Body: "4\r\nsame\r\n0\r\n\r\n", Revisit: true},
		{URL: "http://h/original", Year: 2006, Status: 304, Body: "4\r\nsame\r\n0\r\n\r\n", Revisit: true},
		{URL: "http://h/own", Year: 2006, Status: 404, Body: "own"},
		{URL: "http://h/orphan", Year: 2005, Body: "lost", Revisit: true},
	}...))
	for _, name := range []string{"a.warc.gz", "a.warc"} {
		o := Options{Format: WARC, Output: filepath.Join(t.TempDir(), name), Selection: reader.Selection{AllVersions: true, From: "2005"}}
		report, err := Export(t.Context(), r, o)
		must(t, err)
		if report.Written != 3 || report.Failed != 1 || report.Bytes != int64(len(readFile(t, o.Output))) {
			t.Errorf("got %+v", report)
		}
		got := capturesIn(t, o.Output, func(resp *reader.Response, body string) string {
			c := resp.Capture
			return fmt.Sprintf("%s %.4s %s %d %s %s", c.URL, c.Timestamp, resp.Header.Get("WARC-Type"), c.Status, c.MIME, body)
		})
		want := []string{
			"http://h/copy 2005 response 200 text/plain same",
			"http://h/original 2006 response 200 text/html same",
			"http://h/own 2006 response 404 text/html own",
		}
		if !slices.Equal(got, want) || strings.Count(readFile(t, IndexOf(o.Output)), `"filename": "`+name) != 3 {
			t.Errorf("got  %q\nwant %q", got, want)
		}
	}
}

func TestOutputNeverReplacesAnInput(t *testing.T) {
	in := handmade.WARC(t, handmade.Record{URL: "http://h/"})
	before := readFile(t, in)
	if _, err := Export(t.Context(), handmade.Open(t, in), Options{Format: WARC, Output: in, Force: true}); err == nil || readFile(t, in) != before {
		t.Errorf("got %v", err)
	}
}

// posts has two replies to one URL, with their requests on either side.
func posts(t *testing.T) string {
	const form, reply = "POST /api HTTP/1.1\r\nContent-Type: application/x-www-form-urlencoded\r\nContent-Length: 3\r\n\r\n", "HTTP/1.1 200 OK\r\n\r\n"
	return handmade.File(t,
		handmade.Text("request", "1", "http://h/api", form+"q=a"),
		handmade.Text("response", "2", "http://h/api", reply+"first", "WARC-Concurrent-To: <urn:test:1>"),
		handmade.Text("response", "3", "http://h/api", reply+"second"),
		handmade.Text("request", "4", "http://h/api", form+"q=b", "WARC-Concurrent-To: <urn:test:3>"),
		handmade.Text("response", "5", "http://h/api", reply+"plain"))
}

func TestPostsKeepTheirKeysAndRequests(t *testing.T) {
	o := Options{Format: WACZ, Output: filepath.Join(t.TempDir(), "a.wacz")}
	_, err := Export(t.Context(), handmade.Open(t, posts(t)), o)
	must(t, err)
	dir := unzipped(t, o.Output)
	// The WARC has no index beside it, so these keys come from its request records.
	got := capturesIn(t, filepath.Join(dir, "archive"), func(resp *reader.Response, body string) string { return resp.Capture.Key + " " + body })
	if want := []string{"h)/api plain", "h)/api?__wb_method=post&q=a first", "h)/api?__wb_method=post&q=b second"}; !slices.Equal(got, want) {
		t.Errorf("got %q", got)
	}
	if index := strings.Join(slices.Concat(blocksOf(t, dir)...), "\n"); !strings.Contains(index, "h)/api?__wb_method=post&q=b 2000") ||
		!strings.Contains(index, `"method": "POST"`) || !strings.Contains(index, `"requestBody": "q=b"`) {
		t.Errorf("the index is:\n%s", index)
	}
}

func TestPostsHaveFilesOfTheirOwn(t *testing.T) {
	dir := filepath.Join(t.TempDir(), "out")
	report, err := Export(t.Context(), handmade.Open(t, posts(t)), Options{Format: Tree, Output: dir})
	must(t, err)
	if got := readFile(t, dir, "h/api"); got != "plain" || report.Written != 3 {
		t.Errorf("got %q, %+v", got, report)
	}
}
