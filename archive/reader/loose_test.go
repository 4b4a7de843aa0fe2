package reader_test

import (
	"io"
	"testing"

	"sitewarc/archive/reader"
	"sitewarc/fixtures/handmade"
)

func TestIndexingOffersAPreview(t *testing.T) {
	path := handmade.WARC(t, handmade.Record{URL: "http://a.example/", Body: "tide"}, handmade.Record{URL: "http://b.example/", Body: "tide", Revisit: true})
	offered := make(chan string, 2)
	r, err := reader.OpenWithPreview(t.Context(), func(resp *reader.Response) {
		body, _ := io.ReadAll(resp)
		offered <- resp.Capture.URL + " " + string(body)
	}, path)
	if err != nil {
		t.Fatal(err)
	}
	defer r.Close()
	if len(offered) != 1 || <-offered != "http://a.example/ tide" {
		t.Error("the one payload was not offered")
	}
}
