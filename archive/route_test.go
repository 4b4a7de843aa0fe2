package archive_test

import (
	"testing"

	"sitewarc/archive"
)

func TestRoute(t *testing.T) {
	const png, noise = "\x89PNG\r\n\x1a\n\x00\x00\x00\rIHDR", "\x01\x02\x03\x93\x04\x00\x05\xfe\x06"
	for _, test := range []struct {
		path        string
		status      int
		mime, start string
		want        archive.Collection
	}{
		{"/a.png", 200, "text/html; charset=gbk", "<html>", archive.Content},
		{"/a.png", 404, "image/png", png, archive.Content},
		{"/a.css", 301, "text/css", "", archive.Content},
		{"/a", 200, "application/rss+xml", "<?xml", archive.Content},
		{"/a", 200, "text/html", "BMW is a word", archive.Content},
		{"/a", 200, "text/html", "<p>a stray \x00\x01\x02", archive.Content},
		{"/a", 200, "text/plain", "\xff\xfeh\x00i\x00", archive.Content},
		{"/a.bin", 200, "", "<!DOCTYPE html>", archive.Content},
		{"/a.txt", 200, "application/octet-stream", "words", archive.Content},
		{"/a.html", 200, "text/css", "p{}", archive.Style},
		{"/a", 200, "application/x-javascript", "f()", archive.Style},
		{"/a.CSS?v=1", 200, "text/plain", "p{}", archive.Style},
		{"/a", 200, "application/octet-stream", "wOF2\x00\x01\x00\x00", archive.Style},
		{"/a.html", 200, "text/html", png, archive.Media},
		{"/a.css", 200, "text/plain", png, archive.Media},
		{"/a", 200, "text/plain", "%PDF-1.4\n", archive.Media},
		{"/a", 200, "text/html", noise, archive.Media},
		{"/a", 0, "image/svg+xml", "<svg", archive.Media},
		{"/a.svg", 200, "text/plain", `<?xml version="1.0"?><svg`, archive.Media},
		{"/a", 200, "application/zip", "PK\x03\x04", archive.Media},
	} {
		if got := archive.Route("http://x.example"+test.path, test.status, test.mime, []byte(test.start)); got != test.want {
			t.Errorf("%+v goes to %s", test, got)
		}
	}
}

func TestURLIdentity(t *testing.T) {
	for url, want := range map[string]string{
		"HTTP://Example.COM:80":            "http://example.com/",
		"https://example.com:443?Q=%e9#x":  "https://example.com/?Q=%e9",
		"http://Me@example.com:81/Wiki//.": "http://Me@example.com:81/Wiki//.",
		"http://[::1]:80/":                 "http://[::1]/",
	} {
		if got := archive.NormalURL(url); got != want {
			t.Errorf("NormalURL(%q) = %q, want %q", url, got, want)
		}
	}
	if got, want := archive.URLKey("http://EXAMPLE.com"), "9c17e047f58f9220a7008d4f18152fee4d111d14"; got != want {
		t.Errorf("URLKey = %s, want %s", got, want)
	}
	if got, want := archive.TargetURI("http://bücher.example/a b\r\n\xe9%e9#x"), "http://xn--bcher-kva.example/a%20b%0D%0A%E9%e9"; got != want {
		t.Errorf("TargetURI = %s, want %s", got, want)
	}
}
