package replay_test

import (
	"net/http"
	"net/url"
	"regexp"
	"strings"
	"testing"

	"sitewarc/fixtures/handmade"
)

var frameSource = regexp.MustCompile(`data-src="http://([^/"]+)`)

// originOf returns the host at which a page under /run/ has its frame.
func (c client) originOf(dateAndURL string) string {
	c.t.Helper()
	m := frameSource.FindStringSubmatch(c.get("/run/" + dateAndURL).body)
	if m == nil {
		c.t.Fatalf("%s has no replay origin", dateAndURL)
	}
	return m[1]
}

// load asks a replay origin for a path, as a browser does for a destination.
func (c client) load(origin, path, destination string, headers ...string) reply {
	return c.get(path, append(headers, "Host", origin, "Sec-Fetch-Dest", destination)...)
}

func TestEachOriginAndDateHasAnOriginOfItsOwn(t *testing.T) {
	urls := []string{
		"http://a-b.example/", "http://a.b.example/", "http://a-.b.example/", "http://a.-b.example/", "http://a_b.example/",
		"https://a-b.example:8443/", "http://[2001:db8::1]/", "http://192.0.2.1:81/",
		"https://" + strings.Repeat("long.", 30) + "example/",
	}
	var records []rec
	for _, url := range urls {
		records = append(records, rec{URL: url, Type: "text/plain", Body: url})
	}
	c, seen := serve(t, records...), map[string]bool{}
	for _, url := range urls {
		for _, date := range []string{"", "2000/", "20000101000000/"} {
			origin := c.originOf(date + url)
			if seen[origin] || regexp.MustCompile(`[^.]{64}`).MatchString(origin) {
				t.Errorf("%s%s has the origin %s", date, url, origin)
			}
			seen[origin] = true
			c.load(origin, "/", "empty").is(200, url)
			c.load(origin, "/?x", "document").is(303).has("Location", "http://"+c.host+"/run/"+date+url+"?x")
			c.get("/run/tb_/http://"+origin+"/").is(200, "1 of 1", `data-address="/run/`+date+"http")
		}
	}
}

func TestReplayOriginsRefuse(t *testing.T) {
	c := serve(t, rec{URL: "http://a.example/", Body: "private"})
	origin := c.originOf("2000/a.example")
	guessed := regexp.MustCompile(`\w+\.localhost`).ReplaceAllString(origin, "aaaaaaaaaa.localhost")
	for _, r := range []reply{
		c.load(guessed, "/", "iframe"), c.load("x."+origin, "/", "iframe"), c.load("a.localhost", "/web/2000/a.example", "iframe"),
		c.load(strings.Replace(origin, "http-", "http-u--40", 1), "/", "iframe"),
		c.load(origin, "/", ""), c.load(origin, "/", "serviceworker"),
	} {
		if strings.Contains(r.is(403).body, "private") {
			t.Error("the refusal holds the page")
		}
	}
	c.get("/run/2000/a.example", "Host", "archive.example:81").
		is(501, "ssh -L 81:127.0.0.1:81 archive.example", "/web/2000/http://a.example")
	c.get("/run/2000/ftp://a.example/").is(501, "http or https")
}

func TestScriptedPages(t *testing.T) {
	const site = "https://a.example/"
	script := func(year int, body string) rec {
		return rec{URL: site + "s.js", Year: year, Type: "text/javascript", Body: body}
	}
	c := serve(t,
		rec{URL: site + "dir/", Year: 2003, Body: `<a href="next"><a href="http://www.a.example/x"><img src="//cdn.example/i.png">`},
		script(2003, "old"), script(2010, "new"),
		rec{URL: site + "pdf", Type: "application/pdf", Body: "%PDF-"},
	)
	origin := c.originOf("2010/" + site)
	c.load(origin, "/dir/", "iframe").
		is(200, "/.sitewarc/shim.js", `href="next"`, `href="http://`+origin+`/x"`,
			`src="http://`+c.originOf("2010/https://cdn.example")+`/i.png"`)
	c.load(origin, "/dir", "iframe").is(302).has("Location", "http://"+origin+"/dir/")
	c.load(origin, "/s.js", "script").is(200, "new")
	c.load(origin, "/s.js", "script", "Referer", "http://"+origin+"/dir/").is(200, "old")
	c.load(origin, "/pdf", "iframe").is(200).has("Content-Disposition", "attachment")
}

func TestWhatOtherOriginsMayRead(t *testing.T) {
	const api = "https://api.example/"
	allowing := func(path, contentType, origin string) rec {
		return rec{URL: api + path, Type: contentType, Body: "<p>", Header: "Access-Control-Allow-Origin: " + origin + "\r\n"}
	}
	c := serve(t,
		allowing("all", "application/json", "*"), allowing("ours", "application/json", "https://a.example"),
		allowing("theirs", "application/json", "https://b.example"), allowing("page", "text/html", "*"),
		rec{URL: api + "silent", Type: "text/javascript", Body: "1"},
	)
	asker, origin := "http://"+c.originOf("2000/https://a.example"), c.originOf("2000/"+api)
	for request, want := range map[string]string{
		"/all empty": asker, "/ours empty": asker, "/silent script": asker, "/silent font": asker,
		"/theirs empty": "", "/page empty": "", "/page script": "", "/silent empty": "", "/silent image": "",
	} {
		path, destination, _ := strings.Cut(request, " ")
		if got := c.load(origin, path, destination, "Origin", asker).is(200).header.Get("Access-Control-Allow-Origin"); got != want {
			t.Errorf("%s is shared with %q", request, got)
		}
	}
}

func TestFuzzyMatching(t *testing.T) {
	var records []rec
	for _, path := range []string{
		"/list?page=1&_=1712", "/topic?t=1", "/poll?t=1712000000000", "/plain", "/k?token=REDACTED",
		"/a.js?v=1", "/i.jpg", "/i.jpg?id=1", "/search.html",
	} {
		records = append(records, rec{URL: "http://a.example" + path, Type: "text/plain", Body: path})
	}
	c := serve(t, records...)
	origin := c.originOf("2000/a.example")
	for asked, want := range map[string]string{
		"/list?_=99&page=1": "/list?page=1&_=1712", "/list?page=1": "/list?page=1&_=1712",
		"/list?page=2&_=1712": "", "/LIST?page=1": "",
		"/topic?t=2": "", "/topic": "", "/poll?t=1812000000000": "/poll?t=1712000000000",
		"/plain?0.123456789": "/plain", "/plain?utm_source=x": "/plain", "/plain?id=1712000000": "",
		"/a.js": "/a.js?v=1", "/a.js?abc": "/a.js?v=1", "/i.jpg?id=2": "", "/search.html?q=tides": "/search.html",
		"/k?token=abc": "/k?token=REDACTED", "/k?other=abc": "",
	} {
		r := c.load(origin, asked, "empty")
		if want == "" && r.status != 404 || want != "" && (r.body != want || r.header.Get("Sitewarc-Fuzzy") != "true") {
			t.Errorf("%s gives %d %.40q, want %q", asked, r.status, r.body, want)
		}
	}
	c.get("/web/2000/a.example/list?page=1").is(404)
}

func TestPOSTIsLookedUpByItsBody(t *testing.T) {
	const target, form = "http://a.example/post", "application/x-www-form-urlencoded"
	var records []string
	for _, id := range []string{"1", "2"} {
		records = append(records,
			handmade.Text("request", "q"+id, target, "POST /post HTTP/1.1\r\nContent-Type: "+form+"\r\n\r\nid="+id,
				"Content-Type: application/http"),
			handmade.Text("response", id, target, "HTTP/1.1 200 OK\r\n\r\nreply "+id,
				"Content-Type: application/http", "WARC-Concurrent-To: <urn:test:q"+id+">"))
	}
	c := serveFile(t, handmade.File(t, records...))
	post := func(id string, headers ...string) reply {
		return c.send(http.MethodPost, "/web/2000/"+target, url.Values{"id": {id}}.Encode(), append(headers, "Content-Type", form)...)
	}
	post("1").is(200, "reply 1")
	c.get(post("2", "Sec-Fetch-Dest", "iframe").is(303).header.Get("Location")).is(200, "reply 2")
	post("3").is(404, "This form cannot be sent")
	c.get("/web/2000/" + target).is(404)
}
