package capture_test

import (
	"testing"

	"sitewarc/archive/capture"
	"sitewarc/archive/layout"
)

func TestRoute(t *testing.T) {
	const png, noise = "\x89PNG\r\n\x1a\n\x00\x00\x00\rIHDR", "\x01\x02\x03\x93\x04\x00\x05\xfe\x06"
	for _, test := range []struct {
		path        string
		status      int
		mime, start string
		want        layout.Collection
	}{
		{"/a.png", 200, "text/html; charset=gbk", "<html>", layout.Content},
		{"/a.png", 404, "image/png", png, layout.Content},
		{"/a.css", 301, "text/css", "", layout.Content},
		{"/a", 200, "application/rss+xml", "<?xml", layout.Content},
		{"/a", 200, "text/html", "BMW is a word", layout.Content},
		{"/a", 200, "text/html", "<p>a stray \x00\x01\x02", layout.Content},
		{"/a", 200, "text/plain", "\xff\xfeh\x00i\x00", layout.Content},
		{"/a.bin", 200, "", "<!DOCTYPE html>", layout.Content},
		{"/a.txt", 200, "application/octet-stream", "words", layout.Content},
		{"/a.html", 200, "text/css", "p{}", layout.Style},
		{"/a", 200, "application/x-javascript", "f()", layout.Style},
		{"/a.CSS?v=1", 200, "text/plain", "p{}", layout.Style},
		{"/a", 200, "application/octet-stream", "wOF2\x00\x01\x00\x00", layout.Style},
		{"/a.html", 200, "text/html", png, layout.Media},
		{"/a.css", 200, "text/plain", png, layout.Media},
		{"/a", 200, "text/plain", "%PDF-1.4\n", layout.Media},
		{"/a", 200, "text/html", noise, layout.Media},
		{"/a", 0, "image/svg+xml", "<svg", layout.Media},
		{"/a.svg", 200, "text/plain", `<?xml version="1.0"?><svg`, layout.Media},
		{"/a", 200, "application/zip", "PK\x03\x04", layout.Media},
	} {
		if got := capture.Route("http://x.example"+test.path, test.status, test.mime, []byte(test.start)); got != test.want {
			t.Errorf("%+v goes to %s", test, got)
		}
	}
}
