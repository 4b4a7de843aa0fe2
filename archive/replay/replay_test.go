package replay_test

import (
	"bytes"
	"compress/gzip"
	"crypto/rand"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"strings"
	"testing"
	"unicode/utf8"

	"sitewarc/archive/reader"
	"sitewarc/archive/replay"
	"sitewarc/archive/weburl"
	"sitewarc/fixtures/handmade"
)

type rec = handmade.Record

type client struct {
	t    testing.TB
	host string
}

func serve(t testing.TB, records ...rec) client { return serveFile(t, handmade.WARC(t, records...)) }

func serveFile(t testing.TB, path string) client {
	f, err := reader.Follow(t.Context(), path)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(f.Close)
	server := httptest.NewServer(replay.Handler{Archive: f})
	t.Cleanup(server.Close)
	return client{t, server.Listener.Addr().String()}
}

type reply struct {
	t      testing.TB
	status int
	header http.Header
	body   string
	err    error
}

// get sends path as it is spelled, with headers given as name, value, and so on.
func (c client) get(path string, headers ...string) reply {
	request, _ := http.NewRequestWithContext(c.t.Context(), http.MethodGet, "http://"+c.host, nil)
	request.URL.Opaque = path
	for i := 0; i < len(headers); i += 2 {
		request.Header.Set(headers[i], headers[i+1])
	}
	resp, err := http.DefaultTransport.RoundTrip(request)
	if err != nil {
		return reply{t: c.t, err: err}
	}
	defer resp.Body.Close()
	body, err := io.ReadAll(resp.Body)
	return reply{c.t, resp.StatusCode, resp.Header, string(body), err}
}

func (r reply) is(status int, texts ...string) reply {
	r.t.Helper()
	if r.err != nil || r.status != status {
		r.t.Fatalf("status %d, error %v, want %d\n%s", r.status, r.err, status, r.body)
	}
	for _, text := range texts {
		if !strings.Contains(r.body, text) {
			r.t.Errorf("%q is not in\n%s", text, r.body)
		}
	}
	return r
}

func (r reply) has(name, want string) reply {
	r.t.Helper()
	if got := r.header.Get(name); got != want {
		r.t.Errorf("%s is %q, want %q", name, got, want)
	}
	return r
}

func TestNearestCapture(t *testing.T) {
	text := func(url string, year int, body string) rec {
		return rec{URL: url, Year: year, Type: "text/plain", Body: body}
	}
	c := serve(t,
		text("http://a.example/wiki", 2001, "2001"), text("http://a.example/wiki", 2002, "2002"), text("http://a.example/wiki", 2010, "2010"),
		text("http://a.example/Wiki", 2005, "capital"),
		text("http://a.example/a%2Fb//c|d?q=%B3%B1&z", 2001, "odd"),
		text("http://a.example/%E6%BD%AE", 2001, "tide"),
	)
	for path, want := range map[string]string{
		"/web/20050101000000/http://a.example/wiki":          "2002",
		"/web/20080101000000/http://a.example/wiki":          "2010",
		"/web/20010101000000/http://a.example/Wiki":          "capital",
		"/web/20050101000000/https://www.a.example/WIKI/":    "capital",
		"/web/2001/http://a.example/wiki":                    "2001", // though 2002 is nearer to its end
		"/web/http://a.example/wiki":                         "2010",
		"/web/2002im_/a.example/wiki":                        "2002",
		"/web/2002/http:/a.example/wiki":                     "2002",
		"/web/2002/http://a.example/a%2Fb//c|d?q=%B3%B1&z":   "odd",
		"/web/2002/http://a.example/a%2Fb//c%7Cd?q=%B3%B1&z": "odd",
		"/web/2002/http://a.example/潮":                       "tide",
	} {
		if got := c.get(path).is(200).body; got != want {
			t.Errorf("%s gives %q, want %q", path, got, want)
		}
	}
	c.get("/web/2002/http://a.example/<b>").is(404, "Not in this archive", "&lt;b&gt;").has("Memento-Datetime", "")
	c.get("/web/200213/http://a.example/").is(400, "is not a date")
	c.get("/web/2002/").is(400, "/web/&lt;timestamp&gt;/&lt;url&gt;")
	c.get("/web/2002/http://a.example/"+strings.Repeat("x", weburl.MaxSize)).is(400, "64 KiB")
}

func TestRewriting(t *testing.T) {
	const body = "<body><a href=\"b.html#top\">\xb3\xb1\xcf\xab</a><img src=\"//cdn.example/i.png\">"
	c := serve(t,
		rec{URL: "http://a.example/", Year: 2001, Type: "text/html; charset=gbk", Body: body},
		rec{URL: "http://a.example/", Year: 2003, Type: "text/html; charset=gbk", Body: body, Revisit: true},
		rec{URL: "http://a.example/s.css", Year: 2001, Type: "text/plain", Body: "p { background: url(i.png) }"},
		rec{URL: `http://a.example/?"><i>潮`, Year: 2001, Body: "<body>plain"},
	)
	c.get("/web/2004/http://a.example/").
		is(200, `href="/web/20030101000000/http://a.example/b.html#top">`+"\xb3\xb1", `src="/web/20030101000000/http://cdn.example/i.png"`,
			`class="step earlier" href="/web/20010101000000/http://a.example/"`, "2 of 2").
		has("Memento-Datetime", "Wed, 01 Jan 2003 00:00:00 GMT").has("Content-Type", "text/html; charset=gb18030")
	c.get("/web/20090101000000/http://a.example/s.css").is(200, "url(/web/20090101000000/http://a.example/i.png)").has("Content-Type", "text/css; charset=utf-8")

	raw := c.get("/web/2004id_/http://a.example/").is(200).has("Memento-Datetime", "Wed, 01 Jan 2003 00:00:00 GMT")
	if raw.body != body {
		t.Errorf("id_ gives %q", raw.body)
	}
	if framed := c.get("/web/2004/http://a.example/", "Sec-Fetch-Dest", "frame").is(200); strings.Contains(framed.body, "sitewarc-bar") {
		t.Error("a page in a frame has a bar")
	}
	odd := c.get(`/web/2001/http://a.example/?"><i>潮`).is(200, "sitewarc-bar")
	if strings.Contains(odd.body, "<i>") || utf8.RuneCountInString(odd.body) != len(odd.body) {
		t.Errorf("the bar is not escaped ASCII:\n%s", odd.body)
	}
}

func TestRange(t *testing.T) {
	body := strings.Repeat("0123456789", 10_000)
	var coded bytes.Buffer
	z := gzip.NewWriter(&coded)
	_, _ = io.WriteString(z, body)
	z.Close()
	c := serve(t,
		rec{URL: "http://a.example/plain", Type: "video/mp4", Body: body},
		rec{URL: "http://a.example/coded", Type: "video/mp4", Header: "Content-Encoding: gzip\r\n", Body: coded.String()},
		rec{URL: "http://a.example/gone", Status: 404, Body: "<p>gone"},
	)
	for _, path := range []string{"/web/2000id_/http://a.example/plain", "/web/2000id_/http://a.example/coded", "/web/2000/http://a.example/coded"} {
		for span, want := range map[string]string{"bytes=2-4": "234", "bytes=99997-": "789", "bytes=-2": "89", "bytes=70005-70006": "56"} {
			if got := c.get(path, "Range", span).is(206).has("Content-Encoding", "").body; got != want {
				t.Errorf("%s, %s: %q, want %q", path, span, got, want)
			}
		}
		c.get(path, "Range", "bytes=100000-").is(416).has("Content-Range", "bytes */100000")
		if whole := c.get(path, "Range", "bytes=5-6,1-2").is(200); whole.body != body {
			t.Errorf("%s: several ranges give %d bytes, want all", path, len(whole.body))
		}
	}
	const plain = "/web/2000id_/http://a.example/plain"
	c.get(plain, "If-None-Match", c.get(plain).header.Get("ETag")).is(304)
	c.get("/web/2000id_/http://a.example/gone", "Range", "bytes=0-1").is(404, "<p>gone")
}

func TestRedirectsStayInsideAndEnd(t *testing.T) {
	moved := func(url, to string, year int) rec {
		return rec{URL: url, Year: year, Status: 301, Header: "Location: " + to + "\r\n"}
	}
	c := serve(t,
		moved("http://a.example/old", "../new#part", 2001),
		moved("http://a.example/dir", "dir/", 2001), rec{URL: "http://a.example/dir/", Year: 2005},
		moved("http://a.example/self", "/self", 2001), rec{URL: "http://a.example/self", Year: 2005, Body: "at last"},
		moved("http://a.example/", "https://a.example/", 2001),
		moved("http://a.example/app", "tel:1", 2001),
	)
	c.get("/web/2001/http://a.example/old").is(301).has("Location", "/web/20010101000000/http://a.example/new#part")
	c.get("/web/2001id_/http://a.example/old").is(301).
		has("Location", "/web/20010101000000id_/http://a.example/new#part").has("X-Archive-Orig-Location", "../new#part")
	c.get("/web/2001/http://a.example/dir").is(301).has("Location", "/web/20050101000000/http://a.example/dir/")
	c.get("/web/2001/http://a.example/self").is(200, "at last")
	c.get("/web/2001/http://a.example/").is(404, "Only a redirect was saved")
	c.get("/web/2001/http://a.example/app").is(301).has("Location", "")
}

func TestPolicy(t *testing.T) {
	const site = "http://a.example/"
	c := serve(t,
		rec{URL: site, Header: "Set-Cookie: a=1\r\nAccess-Control-Allow-Origin: *\r\nRefresh: 0\r\n", Body: "<p>"},
		rec{URL: site + "frames", Body: `<frameset><frame src=a>`},
		rec{URL: site + "refresh", Body: `<iframe src=a></iframe><meta HTTP-EQUIV = 're&#102;resh' content=0>`},
		rec{URL: site + "pdf", Type: "application/pdf", Body: "%PDF-"},
		rec{URL: site + "list", Type: "application/pdf;a=,text/html", Body: "<p>"},
	)
	for _, test := range []struct {
		path, destination string
		scripts, sandbox  bool
	}{
		{"/" + site, "document", false, true},
		{"/" + site, "iframe", false, false},
		{"id_/" + site, "document", false, true},
		{"if_/" + site, "iframe", true, true},
		{"if_/" + site, "document", false, true},
		{"if_/" + site, "", false, true},
		{"/" + site + "frames", "document", false, false},
		{"/" + site + "refresh", "document", false, true},
		{"/" + site + "pdf", "document", false, false},
		{"/" + site + "list", "document", false, true},
	} {
		r := c.get("/web/2000"+test.path, "Sec-Fetch-Dest", test.destination).is(200).
			has("Set-Cookie", "").has("Access-Control-Allow-Origin", "").has("Refresh", "")
		policy := r.header.Get("Content-Security-Policy")
		says := func(text string) bool { return strings.Contains(policy, text) }
		if !says("default-src "+c.host+"/web/ ") || !says("connect-src 'none'") || says("allow-scripts") && says("allow-same-origin") ||
			says("script-src 'none'") == test.scripts || says("sandbox") != test.sandbox {
			t.Errorf("%+v: %s", test, policy)
		}
	}
}

func TestDamageNeverPassesForAWholePayload(t *testing.T) {
	var body strings.Builder
	for range 10_000 {
		body.WriteString(rand.Text())
	}
	for _, contentType := range []string{"text/html", "video/mp4"} {
		path := handmade.WARC(t, rec{URL: "http://a.example/", Type: contentType, Body: body.String()})
		c := serveFile(t, path)
		warc, err := os.ReadFile(path)
		if err != nil {
			t.Fatal(err)
		}
		warc[len(warc)-6] ^= 1 // in gzip's checksum
		if err := os.WriteFile(path, warc, 0o666); err != nil {
			t.Fatal(err)
		}
		for _, mode := range []string{"", "id_"} {
			if r := c.get("/web/2000" + mode + "/http://a.example/"); r.err == nil && r.status != http.StatusInternalServerError {
				t.Errorf("%s, %q: status %d and %d bytes", contentType, mode, r.status, len(r.body))
			}
		}
	}
	serve(t, rec{URL: "http://a.example/", Body: "lost", Revisit: true}).get("/web/2000/http://a.example/").is(500, "its original is not in these files")
}

func BenchmarkReplay(b *testing.B) {
	page := strings.Repeat(`<p>Some words, and <a href="/a/link.html">a link</a> among them.`, 400)
	c := serve(b, rec{URL: "http://a.example/", Body: page})
	for name, path := range map[string]string{"rewritten": "/web/2000/http://a.example/", "identical": "/web/2000id_/http://a.example/"} {
		b.Run(name, func(b *testing.B) {
			for b.Loop() {
				c.get(path).is(200)
			}
		})
	}
}

func TestAWholeCaptureIsPreferred(t *testing.T) {
	const url = "http://a.example/f"
	c := serve(t,
		rec{URL: url, Year: 2001, Type: "text/plain", Body: "whole"},
		rec{URL: url, Year: 2002, Type: "text/plain", Status: 206, Body: "ho"},
		rec{URL: url, Year: 2003, Type: "text/plain", Header: "Content-Length: 5\r\n", Body: "wh"},
		rec{URL: url, Year: 2004, Type: "text/plain", Header: "Content-Length: 5\r\n"},
	)
	for _, date := range []string{"", "2002/", "2003id_/", "20030101000001/"} {
		c.get("/web/"+date+url).is(200, "whole")
	}
	c.get("/web/20020101000000/"+url, "Sec-Fetch-Dest", "video").is(200, "whole")
	c.get("/web/20020101000000/"+url).is(206, "ho")
	c.get("/web/20030101000000/"+url).is(200).has("Content-Length", "2").has("Sitewarc-Truncated", "true")
}

func TestUseOverrulesADefaultType(t *testing.T) {
	const script = `<!--` + "\n" + `document.write("<img src=\"i.gif\">")`
	c := serve(t,
		rec{URL: "http://a.example/j", Type: "text/html; charset=gbk", Body: script},
		rec{URL: "http://a.example/s", Body: "p{x:url(i.gif)}"},
		rec{URL: "http://a.example/page", Body: "<!-- note --><html>"},
	)
	c.get("/web/2000if_/http://a.example/j", "Sec-Fetch-Dest", "script").is(200, script).has("Content-Type", "text/javascript; charset=gbk")
	c.get("/web/2000/http://a.example/s", "Accept", "text/css,*/*").is(200, "url(/web/").has("Content-Type", "text/css; charset=utf-8")
	c.get("/web/2000/http://a.example/page", "Sec-Fetch-Dest", "script").has("Content-Type", "text/html; charset=utf-8")
}

func TestLinksFindPathsInThePagesCharset(t *testing.T) {
	c := serve(t,
		rec{URL: "http://a.example/", Type: "text/html; charset=gbk", Body: "<img src=\xD6\xD0.gif><img src=\xCE\xC4.gif>"},
		rec{URL: "http://a.example/%E4%B8%AD.gif", Status: 404},
		rec{URL: "http://a.example/%D6%D0.gif", Type: "image/gif"},
	)
	c.get("/web/2000/http://a.example/").is(200, "/%D6%D0.gif>", "/%E6%96%87.gif>")
}
