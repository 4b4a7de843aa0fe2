package wiki_test

import (
	"fmt"
	"net/http"
	"strings"
	"testing"
	"time"

	"sitewarc/fixtures/miniwiki"
)

func TestASiteGetsPagesAsReadersSeeThem(t *testing.T) {
	inWorld(t, miniwiki.New(), func(w *world) {
		w.Edit("A", `<a href="/images/Manual.pdf" class="internal">Manual</a><a href="/images/Other.pdf">Other</a>`)
		w.Edit("Redirect", "#REDIRECT A")
		w.Upload("Manual.pdf", "%PDF-1.4")
		w.run(0, dump+site, "3 downloaded")
		w.expectRequests(miniwiki.View, "/w/index.php?title=Redirect&redirect=no", "/wiki/A")
		w.expect("the site", w.inSite(), texts{"A": "ManualOther", "Redirect": "#REDIRECT A"})
		w.run(0, "cat out http://wiki.example/images/Manual.pdf", "%PDF")
	})
}

func TestPagesThatReadersAreNotShownComeFromTheAPI(t *testing.T) {
	titles := strings.Split("ABCDEFGHIJKLMNOPQRSTUVWXYZ", "")
	for name, handler := range map[string]http.HandlerFunc{
		"a firewall": status(http.StatusForbidden), "a broken skin": status(http.StatusInternalServerError),
		"a challenge": html("<html>Are you human?</html>"),
	} {
		t.Run(name, func(t *testing.T) {
			inWorld(t, miniwiki.New(titles...), func(w *world) {
				w.Intercept = func(kind miniwiki.Kind, out http.ResponseWriter, r *http.Request) bool {
					if kind == miniwiki.View {
						handler(out, r)
					}
					return kind == miniwiki.View
				}
				w.run(0, dump+site+"--workers 1", "26 fetched", "without the skin")
				w.run(0, "cat out http://wiki.example/wiki/Z", ">Z</h1>", "About Z")
			})
		})
	}
}

func TestAStaleCacheIsNotTakenForThePage(t *testing.T) {
	inWorld(t, miniwiki.New("A"), func(w *world) {
		w.Edit("A", "Edited")
		w.on("/wiki/A", always, html(`<html>"wgCurRevisionId":1, About A</html>`))
		w.run(0, dump+site)
		w.expect("the site", w.inSite(), texts{"A": "Edited"})
	})
}

func TestWhatWasTakenDownStaysOut(t *testing.T) {
	inWorld(t, miniwiki.New("A", "B"), func(w *world) {
		w.Edit("C", `<img src="/images/a.png">`)
		w.Upload("a.png", "\x89PNG")
		w.run(0, dump+site)
		w.run(0, "remove out/wiki.example http://wiki.example/wiki/A --yes")
		w.run(0, "remove out/wiki.example http://wiki.example/wiki/B --collections content --yes")
		w.run(0, "remove out/wiki.example --collections media --yes")
		w.Edit("A", "Edited")
		w.Rerender("B", "About B, rendered anew")
		w.Rerender("C", `<img src="/images/a.png">C`)
		w.run(0, dump+site+files, "1 downloaded")
		w.expect("the site", w.inSite(), texts{"C": "C"})
		w.run(1, "cat out http://wiki.example/images/a.png")
		w.expectFiles("files/*")
	})
}

func TestAPrivateWikiIsReadWithItsCookies(t *testing.T) {
	const secret = "0123456789abcdefghij"
	inWorld(t, miniwiki.New(), func(w *world) {
		w.Edit("A", `<img src="/images/a.png">Secret`)
		w.Upload("a.png", "\x89PNG")
		w.Intercept = func(_ miniwiki.Kind, out http.ResponseWriter, r *http.Request) bool {
			refused := r.Header.Get("Cookie") != "session="+secret || r.Header.Get("X-Key") != "key"+secret
			if refused {
				miniwiki.WriteError(out, "readapidenied")
			}
			return refused
		}
		w.run(1, dump+all, "the wiki is private", "--cookies")
		w.write("cookies.txt", "wiki.example\tFALSE\t/\tFALSE\t0\tsession\t"+secret+"\n")
		line := dump + all + history + files + "--cookies cookies.txt --header X-Key:key" + secret
		output := w.run(0, line, "look before you publish", "1 upload listed, 1 fetched")
		w.expectEverywhere(texts{"A": "Secret"})
		if strings.Contains(output+w.everythingIn("out"), secret) {
			w.Error("a credential was written")
		}
		w.run(1, "release out --output releases", "pages of wiki.example that were saved with a login")
	})
}

func TestAilingWikis(t *testing.T) {
	const notice = "<br />\n<b>Notice</b>:  Undefined index: {\"a\":1} and {\"b in <b>/w/Foo.php</b><br />\n"
	inWorld(t, miniwiki.New("A", "B", "C", "D"), func(w *world) {
		w.Intercept = func(kind miniwiki.Kind, out http.ResponseWriter, _ *http.Request) bool {
			if kind == miniwiki.API {
				fmt.Fprint(out, notice)
			}
			return false
		}
		w.run(0, dump+table+history, "4 revisions listed", "4 pages listed, 4 fetched")
		w.on("gapcontinue", always, html(notice+`{"warnings":{"query":{"*":"Hm"}},"query":{"pages":{"1":{"title":"D`+notice))
		w.run(1, dump+table, "not JSON from MediaWiki's API")

		w.on("maxlag=5", always, html(`{"error":{"code":"maxlag","lag":90,"type":"wikibase-queryservice"}}`))
		start := time.Now()
		w.run(0, dump+table, "4 pages listed")
		if took := time.Since(start) - time.Minute; took > 3*time.Second {
			w.Errorf("the query service's lag held the run for %v", took)
		}
		w.on("siteinfo", 1, html(`{"error":{"code":"maxlag","lag":90,"type":"db"}}`))
		w.run(0, dump+table, "paused for 5s", "maxlag")
	})
}

func TestTheRootIsSavedOnlyIfItLeadsToTheWiki(t *testing.T) {
	const siteInfo = `{"query":{"general":{"server":"http://wiki.example","scriptpath":"/mw","articlepath":"/wiki/$1",
		"mainpage":"A"},"namespaces":{"0":{"id":0,"*":""}}}}`
	for root, exit := range map[string]int{`<link rel="EditURI" href="/mw/api.php?action=rsd">`: 0, "Another site": 1} {
		inWorld(t, miniwiki.New("A"), func(w *world) {
			w.Intercept = func(_ miniwiki.Kind, out http.ResponseWriter, r *http.Request) bool {
				r.URL.Path = strings.Replace(r.URL.Path, "/mw/", "/w/", 1)
				switch {
				case r.FormValue("meta") == "siteinfo":
					html(siteInfo)(out, r)
				case r.URL.Path == "/":
					html(root)(out, r)
				default:
					return false
				}
				return true
			}
			w.run(0, "wiki --api-url http://wiki.example/mw/api.php "+site, "1 fetched")
			w.run(exit, "cat out http://wiki.example/")
		})
	}
}
