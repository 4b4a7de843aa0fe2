package reader_test

import (
	"bytes"
	"compress/gzip"
	"maps"
	"net/url"
	"testing"

	"sitewarc/archive/reader"
	"sitewarc/fixtures/handmade"
)

func TestChanges(t *testing.T) {
	var zipped bytes.Buffer
	zw := gzip.NewWriter(&zipped)
	_, _ = zw.Write([]byte("<p>old"))
	_ = zw.Close()
	var records []handmade.Record
	for _, path := range []string{"same", "edited", "markup", "coded", "deleted", "moved", "https", "down", "cut", "unseen", "back", "late"} {
		records = append(records, handmade.Record{URL: "http://h/" + path, Year: 2001, Body: "<p>old"})
	}
	records = append(records, []handmade.Record{
		{URL: "http://h/same", Year: 2005, Body: "<p>old", Revisit: true, Status: 304},
		{URL: "https://www.h/edited?PHPSESSID=0123456789abcdef", Year: 2005, Body: "<p>new"},
		{URL: "http://h/markup", Year: 2005, Body: "<p class=a>old"},
		{URL: "http://h/coded", Year: 2005, Header: "Content-Encoding: gzip\r\n", Body: zipped.String()},
		{URL: "http://h/deleted", Year: 2005, Status: 410},
		{URL: "http://h/moved", Year: 2005, Status: 301, Header: "Location: /New\r\n"},
		{URL: "http://h/New", Year: 2005},
		{URL: "http://h/https", Year: 2005, Status: 301, Header: "Location: https://h/https\r\n"},
		{URL: "http://h/down", Year: 2005, Status: 503},
		{URL: "http://h/cut", Year: 2005, Header: "Content-Length: 6\r\n", Body: "<p>o"},
		{URL: "http://h/back", Year: 2002, Status: 404},
		{URL: "http://h/back", Year: 2005, Body: "<p>old"},
		{URL: "http://h/late", Year: 2009, Status: 404},
		{URL: "http://h/brief", Year: 2004},
		{URL: "http://h/brief", Year: 2005, Status: 404},
	}...)
	r := handmade.Open(t, handmade.WARC(t, records...))
	want := map[string]string{
		"/same": "unchanged", "/edited": "changed", "/markup": "changed", "/coded": "unchanged",
		"/deleted": "went", "/moved": "wenthttp://h/New", "/New": "appeared", "/back": "appeared",
		"/https": "unchecked", "/down": "unchecked", "/cut": "unchecked", "/unseen": "unchecked", "/late": "unchecked",
	}
	for _, visible := range []bool{false, true} {
		got := map[string]string{}
		comparison := reader.Comparison{From: "20031231235959", To: "20061231235959", Visible: visible}
		err := r.Changes(t.Context(), comparison, func(c reader.Change) error {
			u, _ := url.Parse(c.After.URL)
			got[u.Path] += string(c.Kind) + c.Redirect
			return c.Err
		})
		if err != nil || !maps.Equal(got, want) {
			t.Errorf("visible %t: got %v, %v\nwant %v", visible, got, err, want)
		}
		want["/markup"] = "unchanged"
	}
}
