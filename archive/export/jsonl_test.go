package export

import (
	"encoding/json"
	"net/http"
	"reflect"
	"strings"
	"testing"

	"sitewarc/archive/reader"
	"sitewarc/fixtures/handmade"
)

func TestJSONL(t *testing.T) {
	const home = gbkPage + "<a href=a#x></a><img src=a><a href=//other/></a>"
	var out strings.Builder
	_, err := Export(t.Context(), handmade.Open(t, handmade.WARC(t, records{
		{URL: "http://h/", Body: home},
		{URL: "http://h/", Year: 2001, Status: 304, Body: home, Revisit: true},
		{URL: "http://h/a", Status: 301, Header: "Location: b\r\n"},
		{URL: "http://h/b", Type: "text/plain; charset=latin1", Header: "Content-Length: 9\r\n", Body: "caf\xE9"},
		{URL: "http://h/c", Type: "text/css", Body: "p{x:url(d)}"},
		{URL: "http://h/d", Type: "image/gif", Body: "GIF89a\x00" + strings.Repeat("\x01", 9000)},
	}...)), Options{Format: JSONL, Stream: &out, Selection: reader.Selection{AllVersions: true}})
	must(t, err)
	page := row{URL: "http://h/", Status: 200, MIME: "text/html", Size: int64(len(home)), Title: "T", Text: "今天天气很好\n", Links: []string{"http://h/a", "http://other/"}}
	want := []row{
		page, page,
		{URL: "http://h/a", Status: 301, MIME: "text/html", Redirect: "http://h/b", Links: []string{}},
		{URL: "http://h/b", Status: 200, MIME: "text/plain", Size: 4, Truncated: true, Text: "café", Links: []string{}},
		{URL: "http://h/c", Status: 200, MIME: "text/css", Size: 11, Links: []string{"http://h/d"}},
		{URL: "http://h/d", Status: 200, MIME: "image/gif", Size: 9007, Links: []string{}},
	}
	var got []row
	for line := range strings.Lines(out.String()) {
		var r row
		must(t, json.Unmarshal([]byte(line), &r))
		if !strings.HasPrefix(r.Digest, "sha1:") || len(r.Timestamp) != 14 || r.Method != http.MethodGet {
			t.Errorf("got %s", line)
		}
		r.Digest, r.Timestamp, r.Method = "", "", ""
		got = append(got, r)
	}
	if !reflect.DeepEqual(got, want) {
		t.Errorf("got  %+v\nwant %+v", got, want)
	}
}
