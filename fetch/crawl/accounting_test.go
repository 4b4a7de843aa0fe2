package crawl_test

import (
	"context"
	"fmt"
	"maps"
	"net"
	"net/http"
	"strconv"
	"strings"
	"testing"
	"time"

	"sitewarc/archive/page"
	"sitewarc/fixtures/standin"
)

func TestWhatIsLeftOutIsListedAndCanBeAllowed(t *testing.T) {
	board := pages{
		"/robots.txt": "User-agent: *\nDisallow: /private",
		"/":           links("/login", "/cpu/register", "/private", "/print/1", "/?action=print", "http://other.example/"),
		"/login":      "", "/cpu/register": "", "/private": "", "/print/1": "", "/?action=print": "",
	}
	inWorld(t, board, func(w *world) {
		const line = crawl + "--rules rules.txt "
		w.write("rules.txt", "print/*\n")
		w.run(0, line, "Links cut: robots 1, scope 1, skip list 2.")
		w.expectRequests("", "/robots.txt", "/sitemap.xml", "/", "/login", "/cpu/register")
		w.expectIn(w.read(siteDir+"/logs/cut.jsonl"),
			`{"url":"http://forum.example/print/1","referrer":"http://forum.example/","kind":"skip_list","rule":"your rules: print/*"}`)

		w.run(0, line+"--allow /pri")
		w.expectRequests("/p", "/private", "/print/1")
		w.expectLogged("cut", "", 1)

		time.Sleep(day)
		w.run(0, "update out")
		w.expectCaptures(host+"/pri", "200 /print/1", "200 /print/1", "200 /private", "200 /private")
		w.expectLogged("cut", "", 1)
	})
}

func TestAParkedSeriesGoesOnWhenAllowed(t *testing.T) {
	inWorld(t, except(pages{"/": links("/week/1")}, "/week/", func(w http.ResponseWriter, r *http.Request) {
		n, _ := strconv.Atoi(strings.TrimPrefix(r.URL.Path, "/week/"))
		html(w, "Nothing in week %d %s", n, links(fmt.Sprint("/week/", min(n+1, 9))))
	}), func(w *world) {
		w.run(0, crawl+"--max-empty-pages 2", "parked at /week/* (1)")
		if w.expectLogged("cut", "/week/4", 1); w.report().Complete {
			w.Error("it looks complete")
		}
		w.run(0, crawl+"--max-empty-pages 2 --allow week")
		if w.expectCaptures(host+"/week/9", "200 /week/9"); !w.report().Complete {
			w.Error("it looks incomplete")
		}
	})
}

func TestARefreshListsItsChanges(t *testing.T) {
	long := strings.Repeat("The tide came in. ", 20)
	before := pages{"/": links("/same", "/token", "/edited", "/emptied", "/deleted"),
		"/same": long, "/token": long + "<input value=1>", "/edited": long, "/emptied": long, "/deleted": long}
	inWorld(t, before, func(w *world) {
		w.run(0, crawl)
		after := maps.Clone(before)
		maps.Copy(after, pages{"/token": long + "<input value=2>", "/edited": long + links("/new"), "/emptied": "", "/new": ""})
		delete(after, "/deleted")
		w.serve(host, after)
		w.run(0, crawl+"--refresh", "1 new, 1 changed, 1 gone, 1 that lost most of their text")
		w.expectIn(w.read(siteDir+"/logs/changes.jsonl"),
			`/new","kind":"new"`, `/edited","kind":"changed"`, `/deleted","kind":"gone"`, `/emptied","kind":"shrunk"`)
	})
}

func TestLinksToPostsAreNotDoubtful(t *testing.T) {
	board := pages{"/thread": ""}
	for post := range 5 {
		board["/"] += links(fmt.Sprint("/posts/", post), fmt.Sprint("/view?p=", post))
		board[fmt.Sprint("/posts/", post)] = fmt.Sprint("-> /thread#post-", post)
	}
	inWorld(t, except(board, "/view", func(w http.ResponseWriter, _ *http.Request) {
		html(w, `<link rel=canonical href="/view?t=1">A topic`)
	}), func(w *world) {
		w.run(0, crawl)
		w.expectLogged("doubtful", "", 0)
		if n := len(w.requests("/posts/")) + len(w.requests("/view?p")); n != 10 {
			w.Errorf("the posts took %d requests", n)
		}
	})
}

func TestADeadTwinCostsNoPage(t *testing.T) {
	const www, secure = "http://www." + host, "https://" + host
	board := pages{
		"/robots.txt": "Sitemap: " + secure + "/map.xml",
		"/map.xml":    "<urlset><url><loc>" + www + "/a</loc></url><url><loc>" + secure + "/b</loc></url></urlset>",
		"/":           links("/old"), "/old": "-> " + www + "/c", "/a": "", "/b": "", "/c": "",
	}
	inWorld(t, board, func(w *world) {
		dial := w.dial
		w.dial = func(ctx context.Context, network, address string) (net.Conn, error) {
			if address != host+":80" {
				return nil, standin.Refused()
			}
			return dial(ctx, network, address)
		}
		w.run(0, crawl, "0 failed")
		w.expectCaptures("", "200 /", "200 /a", "200 /b", "200 /c", "200 /map.xml", "302 /old", "200 /robots.txt")
	})
}

func TestTheUsualSitemapAndFeedsAreRead(t *testing.T) {
	board := pages{
		"/sitemap.xml": "<urlset><url><loc>" + home + "/a</loc></url></urlset>",
		"/":            `<link rel=alternate type=application/rss+xml href=/rss.xml>` + links("/atom.xml"),
		"/rss.xml":     `<?xml version="1.0"?><rss><channel><item><link>` + home + `/b</link></item></channel></rss>`,
		"/atom.xml":    `<feed xmlns="http://www.w3.org/2005/Atom"><entry><link href="/c"/></entry></feed>`,
		"/a":           "", "/b": "", "/c": "",
	}
	inWorld(t, board, func(w *world) {
		w.run(0, crawl)
		w.expectRequests("", "/robots.txt", "/sitemap.xml", "/", "/rss.xml", "/atom.xml", "/a", "/b", "/c")
	})
}

func TestPagesPastALimitAreListed(t *testing.T) {
	const deep = 100_000
	board := pages{
		"/":         links("/deep.xml", "/long.xml", "/many", "/wide"),
		"/deep.xml": "<urlset>" + strings.Repeat("<a>", deep) + "<loc>/a</loc>",
		"/long.xml": "<urlset><loc>/b</loc><loc>" + strings.Repeat("x", 3<<20),
		"/many":     strings.Repeat("<a href=/c>", page.MaxLinks+1),
		"/a":        "", "/b": "", "/c": "",
	}
	var wide strings.Builder
	for i := range 5000 {
		fmt.Fprintf(&wide, "<a href=/out/%d>", i)
	}
	board["/wide"] = wide.String() + links("/last")
	inWorld(t, board, func(w *world) {
		w.run(0, crawl+"--exclude /out/", "limit of 2 MiB", "limit of 250,000 links", "Incomplete: not all the links of 2 pages")
		for _, path := range []string{"/a", "/b", "/c", "/last"} {
			w.expectRequests(path, path)
		}
		w.expectLogged("cut", "/out/", 5000)
	})
}

func TestAShellFailsWithoutABrowser(t *testing.T) {
	inWorld(t, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path == "/" {
			html(w, `<div id=app></div><script type=module src=/app.js></script>`)
			return
		}
		w.Header().Set("Content-Type", "text/javascript")
		fmt.Fprint(w, `import("./lazy.js")`)
	}), func(w *world) {
		w.run(2, crawl+"--browser-path absent", "it needs a browser", "install Chromium or Chrome")
		w.expectCaptures("", "200 /", "200 /app.js", "200 /lazy.js", "200 /robots.txt")
		w.run(0, crawl+"--browser never", "0 failed")
	})
}

func TestEndlessAndDrippedRepliesHoldNothingBack(t *testing.T) {
	sending := func(contentType string, size int, total int) http.HandlerFunc {
		return func(w http.ResponseWriter, r *http.Request) {
			w.Header().Set("Content-Type", contentType)
			if total > 0 {
				w.Header().Set("Content-Length", strconv.Itoa(total))
			}
			for sent := 0; r.Context().Err() == nil && (total == 0 || sent < total); sent += size {
				if _, err := w.Write(make([]byte, size)); err != nil || http.NewResponseController(w).Flush() != nil {
					return
				}
				time.Sleep(time.Second)
			}
		}
	}
	board := except(pages{"/": `<audio src=/radio></audio>` + links("/drip", "/big.zip", "/a"), "/a": ""}, "/radio", sending("audio/mpeg", 16_000, 0))
	board = except(except(board, "/drip", sending("text/html", 1, 0)), "/big.zip", sending("application/zip", 2000, 600_000))
	inWorld(t, board, func(w *world) {
		w.run(0, crawl, "only its start is stored", "/big.zip is taking long")
		if n := strings.Count(w.written(), "WARC-Truncated: time\r\n"); n != 2 {
			w.Errorf("%d records are truncated, want the radio and the drip", n)
		}
		if size := len(w.run(0, "cat out "+home+"/big.zip")); size != 600_000 {
			w.Errorf("%d bytes of the download are stored", size)
		}
		time.Sleep(time.Minute) // for the handlers' last writes
	})
}

func TestABodyThatIsAlwaysShortIsKept(t *testing.T) {
	inWorld(t, except(pages{"/": links("/short"), "/next": ""}, "/short", func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Length", strconv.Itoa(len(links("/next"))+3))
		html(w, "%s", links("/next"))
	}), func(w *world) {
		w.run(0, crawl, "always ends before its announced length")
		w.expectCaptures(host+"/next", "200 /next")
		w.expectIn(w.written(), "WARC-Truncated: disconnect\r\n")
	})
}

// Many servers close a connection after a few requests, and do not say so.
func TestClosedConnectionsDoNotLowerTheRate(t *testing.T) {
	board := numbered("/topic/", 8)
	inWorld(t, except(board, "/topic/", func(w http.ResponseWriter, r *http.Request) {
		conn, _, _ := http.NewResponseController(w).Hijack()
		defer conn.Close()
		fmt.Fprintf(conn, "HTTP/1.1 200 OK\r\nContent-Length: %d\r\n\r\n%s", len(r.URL.Path), r.URL.Path)
	}), func(w *world) {
		w.run(0, crawl)
		w.expectGaps(w.requests(""), time.Second/2)
	})
}

func TestASeedThatIsGoneIsAFailure(t *testing.T) {
	inWorld(t, pages{}, func(w *world) {
		w.run(2, crawl+"--quiet", "the seed answers HTTP 404")
		w.expectCaptures("", "404 /", "404 /robots.txt")
		w.serve(host, pages{"/": ""})
		w.run(0, crawl+"--retry-failed")
		w.serve(host, pages{})
		w.run(2, "update --quiet out", "the seed answers HTTP 404")
	})
}
