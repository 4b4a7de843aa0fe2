package crawl_test

import (
	"bytes"
	"context"
	"fmt"
	"net"
	"net/http"
	"os"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/klauspost/compress/gzip"

	"sitewarc/fixtures/forum"
	"sitewarc/fixtures/standin"
)

func TestRecordsWhatCrossedTheWire(t *testing.T) {
	var zipped bytes.Buffer
	z := gzip.NewWriter(&zipped)
	fmt.Fprint(z, links("/next"))
	z.Close()
	const head = "HTTP/1.1 200 Fine\r\nz-last: 1\r\nSet-Cookie: a=1\r\ncontent-TYPE: text/html\r\nset-cookie: b=2\r\nContent-Encoding: gzip\r\n"
	raw := func(w http.ResponseWriter, _ *http.Request) {
		conn, _, _ := http.NewResponseController(w).Hijack()
		defer conn.Close()
		fmt.Fprintf(conn, "%sTransfer-Encoding: chunked\r\n\r\n5\r\n%s\r\n%x\r\n%s\r\n0\r\n\r\n", head, zipped.Bytes()[:5], zipped.Len()-5, zipped.Bytes()[5:])
	}
	inWorld(t, except(pages{"/": links("/raw"), "/next": ""}, "/raw", raw), func(w *world) {
		w.run(0, crawl+"--user-agent Tester")
		w.expectIn(w.written(),
			fmt.Sprintf("%sX-Archive-Orig-Transfer-Encoding: chunked\r\nContent-Length: %d\r\n\r\n%s\r\n\r\n", head, zipped.Len(), zipped.Bytes()),
			"GET /next HTTP/1.1\r\nHost: forum.example\r\nUser-Agent: Tester\r\nAccept: */*\r\nAccept-Encoding: identity\r\n"+
				"Referer: http://forum.example/raw\r\nCookie: a=1; b=2\r\n\r\n")
		w.run(0, "verify out")
	})
}

func TestScope(t *testing.T) {
	board := pages{
		"/robots.txt": "Sitemap: " + home + "/map.xml",
		"/map.xml":    "<urlset><url><loc>" + home + "/board/listed?a&b</loc></url><url><loc>" + home + "/unlinked.pdf</loc></url></urlset>",
		"/board/": `<link rel=stylesheet href="http://cdn.example/a.css"><iframe src="http://cdn.example/frame"></iframe>` +
			links("in", "away", "/outside", "/files/a.pdf", "http://cdn.example/page", "http://cdn.example/full.png", "http://sub.forum.example/board/"),
		"/board/in": "-> moved", "/board/moved": "", "/board/away": "-> /elsewhere", "/board/listed?a&b": "", "/files/a.pdf": "%PDF-",
	}
	inWorld(t, board, func(w *world) {
		w.serve("cdn.example", pages{"/a.css": "a { background: url(b.png) }", "/b.png": "-> c.png", "/c.png": picture, "/full.png": picture,
			"/frame": `<img src="framed.png">` + links("/deeper")})
		const line = "crawl --output out --seed " + home + "/board/ "
		w.run(0, line)
		w.expectRequests("/", "/robots.txt", "/map.xml", "/board/", "/board/in", "/board/moved", "/board/away", "/board/listed?a&b", "/files/a.pdf")
		const cdn = "http://cdn.example/"
		w.expectRequests("http", cdn+"robots.txt", cdn+"a.css", cdn+"b.png", cdn+"c.png", cdn+"full.png", cdn+"frame", cdn+"framed.png")
		w.expectCaptures(host+"/board/", "200 /board/", "302 /board/away", "302 /board/in", "200 /board/listed?a&b", "200 /board/moved")

		w.run(0, line+"--subdomains")
		w.expectCaptures("sub."+host, "404 http://sub.forum.example/board/", "404 http://sub.forum.example/robots.txt")
	})
}

func TestSeedThatRedirects(t *testing.T) {
	inWorld(t, pages{"/": "-> http://www.forum.example/", "/robots.txt": "-> http://www.forum.example/robots.txt"}, func(w *world) {
		w.serve("www."+host, pages{"/": links(home+"/a", "/secret", "/"), "/a": "", "/robots.txt": "User-agent: *\nDisallow: /secret"})
		w.run(0, crawl)
		w.expectCaptures(host+"/a", "200 http://www.forum.example/a")
		w.expectRequests("http://www.forum.example/secret")
		w.run(0, crawl)
		w.expectRequests("")
	})
	inWorld(t, pages{"/": "-> http://other.example/"}, func(w *world) {
		w.run(2, crawl, "the seed redirects out of its scope: to http://other.example/; name that as the seed")
	})
}

func TestSeedSpelledAnotherWayGoesOn(t *testing.T) {
	board := pages{"/": links("a", "b"), "/a": "", "/b": ""}
	inWorld(t, board, func(w *world) {
		w.run(0, crawl+"--max-pages 2")
		w.serve(host, status(http.StatusBadGateway))
		w.serve("www."+host, board)
		w.check(os.Rename(siteDir, "out/www."+host))
		w.run(0, "crawl --output out --seed www."+host)
		w.expectRequests("", "http://www.forum.example/robots.txt", "http://www.forum.example/sitemap.xml", "http://www.forum.example/b")
		w.run(0, "crawl --output out --refresh --seed www."+host, "3 revisits")
		w.run(0, "verify out")
	})
}

func TestLimitsCanBeRaisedWithoutAskingTwice(t *testing.T) {
	chain := pages{
		"/robots.txt": "Sitemap: " + home + "/map.txt", "/map.txt": home + "/c\n",
		"/": links("a") + `<img src="0.png">`, "/a": links("b") + `<img src="1.png"><link rel=stylesheet href="s.css">`, "/b": links("c"), "/c": "",
		"/0.png": picture, "/1.png": picture, "/s.css": "a {}",
	}
	for first, want := range map[string][]string{
		"--depth 0":                       {"/", "/0.png"},
		"--depth 1":                       {"/", "/0.png", "/a", "/1.png", "/s.css"},
		"--max-pages 2 --exclude map":     {"/", "/0.png", "/a", "/1.png", "/s.css"},
		"--include /[ac]$":                {"/", "/0.png", "/a", "/1.png", "/s.css", "/map.txt", "/c"},
		"--exclude /b --exclude 1.png|ap": {"/", "/0.png", "/a", "/s.css"},
		"--collections content":           {"/", "/a", "/b", "/c", "/map.txt"},
	} {
		t.Run(first, func(t *testing.T) {
			inWorld(t, chain, func(w *world) {
				w.run(0, crawl+first)
				w.expectRequests("", append(want, "/robots.txt")...)
				if capped := strings.Contains(first, "max-pages"); w.report().Complete == capped {
					w.Errorf("complete is %t", capped)
				}
				var rest []string
				for path := range chain {
					if !slices.Contains(want, path) {
						rest = append(rest, path)
					}
				}
				w.run(0, crawl)
				w.expectRequests("", rest...)
			})
		})
	}
}

func TestRobots(t *testing.T) {
	const rules = "User-agent: *\nDisallow: /\n\nUser-agent: SiteWarc\nwhat is this\nDisallow: /no\nAllow: /no/but\nCrawl-delay: 7\n"
	inWorld(t, pages{"/robots.txt": rules, "/": links("/no/1", "/no/but", "/yes") + `<img src="/no.png">`}, func(w *world) {
		w.run(0, crawl, "robots.txt asks for 7s between requests", "Links cut: robots 2")
		w.expectRequests("", "/robots.txt", "/sitemap.xml", "/", "/no/but", "/yes")
		w.expectGaps(w.requests("")[1:], 7*time.Second)
		w.expectIn(w.read(siteDir+"/logs/missing.jsonl"), "/no.png")

		w.run(0, crawl+"--ignore-robots --no-block-check")
		w.expectRequests("", "/sitemap.xml", "/no/1", "/no.png")
		w.expectGaps(w.requests(""), time.Second/2)
	})
	inWorld(t, pages{"/robots.txt": "User-agent: *\nDisallow: /"}, func(w *world) {
		w.run(2, crawl, "--ignore-robots fetches it anyway")
		w.expectRequests("", "/robots.txt")
	})
	inWorld(t, except(pages{"/": ""}, "/robots.txt", status(http.StatusInternalServerError)), func(w *world) {
		w.run(1, crawl, "robots.txt is unavailable, which forbids crawling")
		w.expectCaptures("")
		w.run(0, crawl+"--ignore-robots")
		w.expectCaptures("", "200 /")
	})
}

func (w *world) expectGaps(requests []request, want time.Duration) {
	w.Helper()
	for i, r := range requests[1:] {
		if gap := r.at.Sub(requests[i].at).Round(time.Millisecond); gap != want {
			w.Errorf("%s came %v after the request before, want %v", r.url, gap, want)
		}
	}
}

func TestServerTroubleIsNeverStored(t *testing.T) {
	good := pages{"/": links("/429", "/500", "/503", "/broken", "/gone"), "/429": "", "/500": "", "/503": "", "/broken": ""}
	var board http.Handler = good
	for _, code := range []int{http.StatusTooManyRequests, http.StatusInternalServerError, http.StatusServiceUnavailable} {
		var tries atomic.Int32
		board = except(board, fmt.Sprint("/", code), func(w http.ResponseWriter, r *http.Request) {
			if tries.Add(1) <= 2 {
				status(code)(w, r)
			} else {
				good.ServeHTTP(w, r)
			}
		})
	}
	inWorld(t, except(board, "/broken", status(http.StatusBadGateway)), func(w *world) {
		w.run(2, crawl, "failed: "+home+"/broken: HTTP 502", "1 failed")
		w.expectCaptures("", "200 /", "200 /429", "200 /500", "200 /503", "404 /gone", "404 /robots.txt")
		w.serve(host, good)
		w.run(0, crawl+"--retry-failed")
		w.expectRequests("", "/robots.txt", "/broken")
	})
}

func TestDeadThirdPartiesStallNothing(t *testing.T) {
	board := pages{"/": `<img src="http://silent.example/a.png"><img src="http://refusing.example:81/b.png"><img src="http://busy.example/c.png">` + links("/1"),
		"/1": links("/2"), "/2": links("/3"), "/3": ""}
	inWorld(t, board, func(w *world) {
		w.serve("silent.example", http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) { <-r.Context().Done() }))
		w.serve("busy.example", status(http.StatusTooManyRequests))
		dial := w.dial
		w.dial = func(ctx context.Context, network, address string) (net.Conn, error) {
			if strings.HasSuffix(address, ":81") {
				return nil, standin.Refused()
			}
			return dial(ctx, network, address)
		}
		w.run(0, crawl, "0 failed, 3 missing")
		w.expectGaps(w.requests("/"), time.Second/2)
		w.expectIn(w.read(siteDir+"/logs/missing.jsonl"), "silent.example/a.png", "refusing.example:81/b.png", "busy.example/c.png")
	})
}

func TestInterruptedCrawlLosesNothing(t *testing.T) {
	const line = crawl + "--exclude calendar"
	var want []string
	inWorld(t, forum.New(4), func(w *world) {
		w.run(0, line)
		want = w.captures("")
	})
	inWorld(t, forum.New(4), func(w *world) {
		for _, n := range []int{1, 3, 9, 14} {
			w.interrupt(n, line)
		}
		w.run(0, line)
		// Which pages show session ids, and which redirects set a cookie, depends on when cookies were lost.
		varies := func(capture string) bool {
			return strings.Contains(capture, "sid=0000") || strings.Contains(capture, "/go/")
		}
		if got, want := slices.DeleteFunc(w.captures(""), varies), slices.DeleteFunc(want, varies); !slices.Equal(got, want) {
			w.Fatalf("the captures are\n%q, want\n%q", got, want)
		}
		w.run(0, "verify out")
	})
}

func TestWaybackCapturesAreNotSeen(t *testing.T) {
	inWorld(t, pages{"/": "today"}, func(w *world) {
		w.serve("archive.example", standin.New(standin.Capture{URL: home + "/", Timestamp: "20100101000000", Body: []byte("<h1> </h1>today")}))
		w.run(0, "dump --source http://archive.example --output out --seed "+home+"/")
		w.run(0, crawl, "2 downloaded, 0 revisits")
		w.run(0, "ls "+siteDir, "20100101000000  200", "20260301")
	})
}

func TestWaybackCopyDoesNotSupplyALiveRequisite(t *testing.T) {
	const image = "http://cdn.example/a.png"
	const page = `<img src="` + image + `">`
	inWorld(t, pages{"/": page}, func(w *world) {
		w.serve("cdn.example", status(http.StatusInternalServerError))
		w.run(0, crawl)
		w.serve("archive.example", standin.New(
			standin.Capture{URL: home + "/", Timestamp: "20100101000000", Type: "text/html", Body: []byte(page)},
			standin.Capture{URL: image, Timestamp: "20100101000000", Type: "image/png", Body: []byte(picture)}))
		w.run(0, "dump --source http://archive.example --output out --requisites --seed "+home+"/")
		w.serve("cdn.example", pages{"/a.png": picture})
		w.run(0, crawl+"--retry-failed")
		w.expectRequests(image, image)
	})
}

// The URLs here were worked out by MediaWiki's own startup script.
func TestMediaWikiScripts(t *testing.T) {
	const (
		startup = "/w/load.php?lang=en&modules=startup"
		head    = `<script>RLSTATE={"site.styles":"ready"};RLPAGEMODULES=[%s];</script><script async src="` + startup + `"></script>`
		script  = `baseModules=["jquery"],x;reqBase={"lang":"en"};maxQueryLength:80,mw.loader.addSource({"local":"/w/load.php"});mw.loader.register([` +
			`["site","cegdc",[1]],["site.styles","vwwei",[],2],["jquery","p9z7x"],["polyfill","1xwex",[],null,null,"return true"],` + "\n" +
			`["mw.a","tkov3!",[3,5]],["mw.b","omaiv"],["user","1tdkc",[],0],["zone.with.a.rather.long.name","13b1w"]]);`
	)
	wiki := pages{"/": fmt.Sprintf(head, `"site","mw.a"`) + links("/other"), "/other": fmt.Sprintf(head, `"user","zone.with.a.rather.long.name","mw.a","unknown"`)}
	inWorld(t, except(wiki, "/w/", func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Type", "text/javascript")
		fmt.Fprint(w, script)
	}), func(w *world) {
		w.run(0, crawl+"--browser never")
		w.expectRequests("/w/", startup,
			"/w/load.php?lang=en&modules=jquery%2Csite%7Cmw.a%2Cb&version=1vr1p",
			"/w/load.php?lang=en&modules=user&version=232cy",
			"/w/load.php?lang=en&modules=jquery%7Cmw.a%2Cb&version=ui57b",
			"/w/load.php?lang=en&modules=zone.with.a.rather.long.name&version=pbfw2",
		)
	})
}

func TestLeadsThatAreEasyToMiss(t *testing.T) {
	board := pages{"/map.txt": home + "/listed", "/listed": "", "/next": ""}
	inWorld(t, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		switch r.URL.Path {
		case "/robots.txt": // under PHP's default type
			html(w, "Sitemap: %s/map.txt\n", home)
		case "/":
			w.Header().Set("Refresh", "0; url=/next")
			html(w, "Moved")
		default:
			board.ServeHTTP(w, r)
		}
	}), func(w *world) {
		w.run(0, crawl)
		w.expectRequests("", "/robots.txt", "/", "/next", "/map.txt", "/listed")
	})
}

func TestSeedThatIsAFileSuggestsItsFolder(t *testing.T) {
	inWorld(t, pages{"/forum/index.php": links("viewforum.php?f=1")}, func(w *world) {
		w.run(0, "crawl --output out --seed "+home+"/forum/index.php", "use --seed "+home+"/forum/\n")
	})
}
