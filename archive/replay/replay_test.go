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
	replayer := replay.New(f, func(warning string) { t.Error(warning) })
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if strings.Contains(r.Host, ".localhost") {
			replayer.ServeOrigin(w, r)
		} else {
			replayer.ServeHTTP(w, r)
		}
	}))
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
	return c.send(http.MethodGet, path, "", headers...)
}

func (c client) send(method, path, content string, headers ...string) reply {
	request, _ := http.NewRequestWithContext(c.t.Context(), method, "http://"+c.host, strings.NewReader(content))
	request.URL.Opaque = path
	for i := 0; i < len(headers); i += 2 {
		request.Header.Set(headers[i], headers[i+1])
	}
	request.Host = request.Header.Get("Host")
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
		text("http://a.example/wiki", 2001, "2001"), text("http://a.example/wiki", 2002, "2002"),
		text("http://a.example/wiki", 2010, "2010"),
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
	)
	c.get("/web/2004/http://a.example/").
		is(200, `href="/web/2004/http://a.example/b.html#top">`+"\xb3\xb1", `src="/web/20030101000000/http://cdn.example/i.png"`).
		has("Memento-Datetime", "Wed, 01 Jan 2003 00:00:00 GMT").has("Content-Type", "text/html; charset=gb18030")
	c.get("/web/mp_/http://a.example/").is(200, `href="/web/http://a.example/b.html#top"`)
	c.get("/web/2004fr_/http://a.example/").is(200, `href="/web/2004fr_/http://a.example/b.html#top"`)
	c.get("/web/20090101000000/http://a.example/s.css").is(200, "url(/web/20090101000000/http://a.example/i.png)").
		has("Content-Type", "text/css; charset=utf-8")

	raw := c.get("/web/2004id_/http://a.example/").is(200).has("Memento-Datetime", "Wed, 01 Jan 2003 00:00:00 GMT")
	if raw.body != body {
		t.Errorf("id_ gives %q", raw.body)
	}
}

func TestAWindowGetsTheFramePage(t *testing.T) {
	const site = "http://a.example/"
	c := serve(t,
		rec{URL: site, Year: 2001, Body: "one"}, rec{URL: "https://www.a.example/", Year: 2003, Body: "two"},
		rec{URL: site + `?"><i>`, Body: "odd"},
		rec{URL: site + "gone", Status: 404},
		rec{URL: site + "file", Type: "application/zip", Body: "PK",
			Header: "Content-Disposition: attachment; filename=\"a b.zip\"\r\n"},
	)
	for _, window := range [][]string{{"Sec-Fetch-Dest", "document"}, {"Upgrade-Insecure-Requests", "1"}} {
		c.get("/web/2004/"+site, window...).has("Memento-Datetime", "Wed, 01 Jan 2003 00:00:00 GMT").
			is(200, `src="/web/2004mp_/`+site, `earlier" href="/web/20010101000000/`+site, "2 of 2", `href="/run/2004/`+site)
		c.get("/web/2004/"+site+"file", window...).is(200, "PK").has("Content-Disposition", `inline; filename="a b.zip"`)
		c.get("/web/2004/"+site+"gone", window...).is(404, "<iframe", "Saved as 404")
		c.get("/web/2004/"+site+"never", window...).is(404, "<iframe", "Not saved")
	}
	c.get("/web/2004mp_/"+site, "Upgrade-Insecure-Requests", "1").is(200, "two")
	c.get("/web/2004mp_/"+site+"gone").is(404, "Saved as 404 Not Found", "home page")
	c.get("/web/2004mp_/"+site+"gone", "Sec-Fetch-Dest", "image").is(404).has("Content-Length", "0")
	for _, path := range []string{"/web/2000tb_/", "/run/2000/"} {
		if odd := c.get(path+site+`?"><i>`).is(200, "1 of 1"); strings.Contains(odd.body, "<i>") {
			t.Errorf("the bar is not escaped:\n%s", odd.body)
		}
	}
}

func TestAPageHasOneHistory(t *testing.T) {
	const plain, secure = "http://s.test/prices", "https://www.s.test/prices"
	c := serve(t,
		rec{URL: plain, Year: 2008, Body: "2008"}, rec{URL: secure, Year: 2020, Body: "2020"},
		rec{URL: plain, Year: 2021, Status: 301, Header: "Location: " + secure + "\r\n"}, rec{URL: secure, Year: 2022, Body: "2022"},
		rec{URL: plain, Year: 2024, Body: "plain"}, rec{URL: secure, Year: 2024, Body: "secure"},
	)
	for path, want := range map[string]string{
		"2019/" + plain: "2020", "2009/" + secure: "2008", "2021/" + plain: "2022",
		"2019/s.test/prices?PHPSESSID=" + strings.Repeat("a", 32): "2020",
		"2024/" + plain: "plain", "2024/" + secure: "secure",
	} {
		c.get("/web/"+path).is(200, want)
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
	spans := map[string]string{"bytes=2-4": "234", "bytes=99997-": "789", "bytes=-2": "89", "bytes=70005-70006": "56"}
	for _, path := range []string{"/web/2000id_/a.example/plain", "/web/2000id_/a.example/coded", "/web/2000/a.example/coded"} {
		for span, want := range spans {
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
		moved("http://a.example/a", "b", 2005), rec{URL: "http://a.example/a", Year: 1999, Body: "first"},
		moved("http://a.example/b", "a", 2010), rec{URL: "http://a.example/b", Year: 2005, Body: "second"},
		moved("http://a.example/x", "y", 2001), moved("http://a.example/y", "x", 2002), moved("http://a.example/w", "x", 2002),
	)
	c.get("/web/2001/http://a.example/old").is(301).has("Location", "/web/2001/http://a.example/new#part")
	c.get("/web/2001id_/http://a.example/old").is(301).
		has("Location", "/web/20010101000000id_/http://a.example/new#part").has("X-Archive-Orig-Location", "../new#part")
	c.get("/web/2001/http://a.example/dir").is(301).has("Location", "/web/2001/http://a.example/dir/")
	c.get("/web/2001/http://a.example/self").is(200, "at last")
	c.get("/web/2001/http://a.example/").is(404, "Only a redirect was saved")
	c.get("/web/2001/http://a.example/app").is(301, "Saved as 301").has("Location", "")
	c.get("/web/2009/http://a.example/a").is(301).has("Location", "/web/2009/http://a.example/b")
	c.get("/web/2009/http://a.example/b").is(200, "second")
	c.get("/web/2009/http://a.example/w").is(301).has("Location", "/web/2009/http://a.example/x")
	c.get("/web/2009/http://a.example/x").is(404, "Only a redirect was saved")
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
		sandbox           bool
	}{
		{"/" + site, "iframe", true},
		{"/" + site, "", true},
		{"id_/" + site, "document", true},
		{"id_/" + site + "frames", "document", true},
		{"fr_/" + site + "refresh", "frame", false},
		{"fr_/" + site + "refresh", "", true},
		{"fr_/" + site, "", false},
		{"mp_/" + site + "frames", "iframe", false},
		{"mp_/" + site + "refresh", "iframe", true},
		{"mp_/" + site + "pdf", "iframe", false},
		{"mp_/" + site + "list", "iframe", true},
	} {
		r := c.get("/web/2000"+test.path, "Sec-Fetch-Dest", test.destination).is(200).
			has("Set-Cookie", "").has("Access-Control-Allow-Origin", "").has("Refresh", "")
		policy := r.header.Get("Content-Security-Policy")
		says := func(text string) bool { return strings.Contains(policy, text) }
		if !says("default-src "+c.host+"/web/ ") || !says("connect-src 'none'") || says("allow-scripts") ||
			!says("script-src 'none'") || says("sandbox") != test.sandbox {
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
	serve(t, rec{URL: "http://a.example/", Body: "lost", Revisit: true}).
		get("/web/2000/http://a.example/").is(500, "its original is not in these files")
}

func BenchmarkReplay(b *testing.B) {
	page := strings.Repeat(`<p>Some words, and <a href="/a/link.html">a link</a> among them.`, 400)
	c := serve(b, rec{URL: "http://a.example/", Body: page})
	for name, date := range map[string]string{"rewritten": "2000", "identical": "2000id_"} {
		b.Run(name, func(b *testing.B) {
			for b.Loop() {
				c.get("/web/" + date + "/http://a.example/").is(200)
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
	c.get("/web/2000/http://a.example/j", "Sec-Fetch-Dest", "script").is(200, script).
		has("Content-Type", "text/javascript; charset=gbk")
	c.get("/web/2000/http://a.example/s", "Accept", "text/css,*/*").is(200, "url(/web/").
		has("Content-Type", "text/css; charset=utf-8")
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

// Clients that have stopped reading must not keep others from a large page.
func TestSlowClientsHoldUpNoOthers(t *testing.T) {
	c := serve(t, rec{URL: "http://a.example/", Body: strings.Repeat("<p>"+strings.Repeat("word ", 2000), 800) + "the end"})
	for range 2 {
		resp, err := http.Get("http://" + c.host + "/web/2000/a.example")
		if err != nil {
			t.Fatal(err)
		}
		defer resp.Body.Close()
	}
	c.get("/web/2000/a.example").is(200, "the end")
}
