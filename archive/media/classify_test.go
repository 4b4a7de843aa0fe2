package media_test

import (
	"slices"
	"strings"
	"testing"

	"sitewarc/archive/media"
)

func TestOneTypeGivesFormatAndFileType(t *testing.T) {
	const png, zip, noise = "\x89PNG\r\n\x1a\n\x00\x00\x00\rIHDR", "PK\x03\x04\x14\x00", "\x01\x02\x03\x93\x04\x00\x05\xfe\x06"
	const docx = "application/vnd.openxmlformats-officedocument.wordprocessingml.document"
	prose := strings.Repeat("words ", 20)
	for _, test := range []struct {
		path, contentType, start string
		want                     string
		format                   media.Format
		extension                string
	}{
		{"/a.png", "text/html; charset=gbk", "<html>", "text/html", media.HTML, ".html"},
		{"/a", "", "<!doctype html>", "text/html", media.HTML, ".html"},
		{"/a", "text/plain", "<html>", "text/plain", media.Plain, ""},
		{"/a", "text/html", prose + "\x00", "text/html", media.HTML, ".html"},
		{"/a", "application/octet-stream", "BMW " + prose, "text/plain", media.Plain, ""},
		{"/a", "text/plain; charset=utf-16le", "h\x00i\x00", "text/plain", media.Plain, ""},
		{"/a.CSS?v=1", "text/plain", "p{}", "text/css", media.CSS, ".css"},
		{"/a.css", "text/html", "p{}", "text/html", media.CSS, ".css"},
		{"/a.css", "text/html", "<h1>Not found", "text/html", media.HTML, ".html"},
		{"/a", "application/x-javascript", "f()", "application/x-javascript", media.Plain, ".js"},
		{"/a.svg", "", `<?xml version="1.0"?><svg`, "image/svg+xml", media.XML, ".svg"},
		{"/a", "text/html", png, "image/png", media.Binary, ".png"},
		{"/a", "image/pjpeg", png, "image/pjpeg", media.Binary, ".png"},
		{"/a", "text/html", noise, media.Unknown, media.Binary, ""},
		{"/a.eot", "text/plain", noise, "application/vnd.ms-fontobject", media.Binary, ""},
		{"/a", "application/zip", zip, "application/zip", media.Binary, ".zip"},
		{"/a.docx", docx, zip, docx, media.Binary, ""},
		{"/a.jar", "application/octet-stream", zip, "application/zip", media.Binary, ""},
		{"/a", "video/mpeg", noise, "video/mpeg", media.Binary, ""},
	} {
		url, start := "http://x.example"+test.path, []byte(test.start)
		got, format := media.TypeOf(url, test.contentType, start), media.FormatOf(url, test.contentType, start)
		extension := slices.Concat(media.ExtensionsOf(media.TypeOnDisk(format, test.contentType, start)), []string{""})[0]
		if got != test.want || format != test.format || extension != test.extension {
			t.Errorf("%+v gives %s, format %d and %q", test, got, format, extension)
		}
	}
}
