package wiki_test

import (
	"fmt"
	"net/http"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"sitewarc/fixtures/miniwiki"
	"sitewarc/fixtures/standin"
)

func TestEveryKindOfWikiGivesItsPages(t *testing.T) {
	const parsed = "action=parse"
	for name, test := range map[string]struct {
		route      miniwiki.Route
		old        bool
		restPHP    http.HandlerFunc
		flags, via string
	}{
		"by revision":  {route: miniwiki.ByRevision, via: "/w/rest.php/v1/revision/5/html"},
		"by title":     {route: miniwiki.ByTitle, via: "/w/rest.php/v1/page/Q%26A%3F/html"},
		"own RESTBase": {route: miniwiki.Cached + "/{oldid}", via: "/api/rest_v1/page/html/Q%26A%3F/5"},
		"--host": {
			route: miniwiki.RESTBase, flags: "--host http://rest.example/",
			via: "rest.example/wiki.example/v1/page/html/Q%26A%3F/5",
		},
		"--url": {
			route: miniwiki.ByTitle, flags: "--host http://rest.example -u {{host}}/w/rest.php/v1/page/{title}/html",
			via: "rest.example/w/rest.php/v1/page/Q",
		},
		"old":              {old: true, via: parsed},
		"REST forbidden":   {restPHP: status(http.StatusForbidden), via: parsed},
		"REST broken":      {restPHP: status(http.StatusInternalServerError), via: parsed},
		"a catch-all page": {restPHP: html("<html>Welcome</html>"), via: parsed},
	} {
		t.Run(name, func(t *testing.T) {
			titles := []string{"0", "1", "1000", "1984", "Q&A?", "Z z"}
			inWorld(t, miniwiki.New(titles...), func(w *world) {
				w.Edit("Redirect", "#REDIRECT Z z")
				w.Routes, w.Old, w.farm["rest.example"] = nil, test.old, w.Wiki
				if test.route != "" {
					w.Routes = append(w.Routes, test.route)
				}
				if test.restPHP != nil {
					w.on("rest.php", always, test.restPHP)
				}
				output := w.run(0, dump+all+"--ns 0 --ns 1 "+test.flags)
				want := about(titles...)
				want["Redirect"] = "#REDIRECT Z z"
				w.expectEverywhere(want)
				if strings.Contains(output, parsed) != (test.via == parsed) {
					w.Errorf("the notice does not fit:\n%s", output)
				}
				if !slices.ContainsFunc(w.TakeRequests(), func(r miniwiki.Request) bool { return strings.Contains(r.Host+r.URL, test.via) }) {
					w.Errorf("no page came from %s", test.via)
				}
			})
		})
	}
}

func TestABrokenPageFailsAloneAndIsRetried(t *testing.T) {
	otherRevision := func(out http.ResponseWriter, r *http.Request) {
		out.Header().Set("ETag", `"99/x"`)
		html("<html>Another</html>")(out, r)
	}
	cutShort := func(out http.ResponseWriter, _ *http.Request) {
		conn, _, _ := http.NewResponseController(out).Hijack()
		fmt.Fprint(conn, "HTTP/1.1 200 OK\r\nContent-Type: text/html\r\nETag: \"1/x\"\r\n\r\n<!DOCTYPE html>\n<html>Ab")
		conn.Close()
	}
	for reason, handler := range map[string]http.HandlerFunc{
		"HTTP 500": status(http.StatusInternalServerError), "HTTP 404": status(http.StatusNotFound),
		"another revision": otherRevision, "cut short": cutShort,
		"does not end": func(out http.ResponseWriter, r *http.Request) {
			out.Header().Set("ETag", `"1/x"`)
			html("<!DOCTYPE html>\n<html>Fatal error")(out, r)
		},
	} {
		for _, flags := range []string{"", "--url http://rest.example/w/rest.php/v1/revision/{oldid}/html"} {
			t.Run(reason+flags, func(t *testing.T) {
				inWorld(t, miniwiki.New("A", "B", "C"), func(w *world) {
					w.farm["rest.example"] = w.Wiki
					w.on("/revision/1/", always, handler)
					for range 2 {
						w.run(2, dump+table+flags, "failed: http://wiki.example/wiki/A", reason, "1 failed")
					}
					w.expect("the table", w.inTable("wiki.db"), about("B", "C"))
					if log := w.read("wiki.db.sitewarc/failures.jsonl"); !strings.Contains(log, "/wiki/A") {
						w.Errorf("the log is %q", log)
					}
					w.Intercept = nil
					w.run(0, dump+table+flags, "1 fetched")
					w.expectFiles("*", "wiki.db")
				})
			})
		}
	}
}

func TestWhatParsoidCannotRenderIsParsed(t *testing.T) {
	for title, handler := range map[string]http.HandlerFunc{
		"Site.css": status(http.StatusInternalServerError),
		"Huge":     status(http.StatusRequestEntityTooLarge),
		"Odd":      html("Dummy output. Parsoid does not support this content model."),
	} {
		inWorld(t, miniwiki.New(title, "Y", "Z"), func(w *world) {
			w.on("/revision/1/", always, handler)
			w.run(0, dump+table)
			w.expect("the table", w.inTable("wiki.db"), about(title, "Y", "Z"))
			if got := w.query("wiki.db", `SELECT group_concat(title) FROM data WHERE body LIKE '%<div>%'`); got != title {
				w.Errorf("action=parse gave %s, want %s", got, title)
			}
		})
	}
}

func TestPagesThatChangeDuringARun(t *testing.T) {
	inWorld(t, miniwiki.New("A", "B", "C"), func(w *world) {
		w.on("/revision/", 1, func(out http.ResponseWriter, _ *http.Request) {
			w.Edit("B", "Edited")
			w.Delete("C")
			out.WriteHeader(http.StatusBadGateway)
		})
		w.run(0, dump+all)
		w.expectEverywhere(texts{"A": "About A", "B": "Edited"})
	})
}

func TestTheAPIsErrorsComeWithStatus200(t *testing.T) {
	apiError := func(code, retryAfter string) http.HandlerFunc {
		return func(out http.ResponseWriter, _ *http.Request) {
			out.Header().Set("Retry-After", retryAfter)
			miniwiki.WriteError(out, code)
		}
	}
	inWorld(t, miniwiki.New("A", "B", "C", "D"), func(w *world) {
		const lags, wait = 8, 40 * time.Second // more than there are attempts
		w.on("gapcontinue", lags, apiError("maxlag", "40"))
		w.run(0, dump+table, "4 fetched", "maxlag")
		requests, seen := w.TakeRequests(), 0
		for i, r := range requests {
			if r.Kind == miniwiki.API && !strings.Contains(r.URL, "maxlag=5") {
				w.Errorf("%s does not send maxlag", r.URL)
			}
			if strings.Contains(r.URL, "gapcontinue") && seen < lags {
				seen++
				if requests[i+1].Start.Sub(r.End) < wait {
					w.Errorf("%s came %v after a maxlag", requests[i+1].URL, requests[i+1].Start.Sub(r.End))
				}
			}
		}

		w.on("gapcontinue", 2, apiError("internal_api_error_DBQueryError", ""))
		w.run(0, dump+table, "4 pages listed")
		w.on("gapcontinue", always, apiError("badcontinue", ""))
		w.run(1, dump+table, "API error badcontinue", "Incomplete")
		w.on("gapcontinue", always, html(`{"message":"Back soon"}`))
		w.run(1, dump+table, "not JSON from MediaWiki's API", "Incomplete")
		w.on("gapcontinue", always, html(`{"continue":{"gapcontinue":"D"}}`))
		w.run(1, dump+table, "does not advance")
		w.on("gapcontinue", always, html(`{"warnings":{}}`))
		w.run(1, dump+table, "neither the rest of the listing nor its end")
		w.on("allpages", always, apiError("maxlag", "600"))
		w.run(1, dump+table, "gave up after 6h")
	})
}

func TestAPagesPropertiesMayComeInParts(t *testing.T) {
	inWorld(t, miniwiki.New("A"), func(w *world) {
		w.on("allpages", always, func(out http.ResponseWriter, r *http.Request) {
			reply := `{"continue":{"rvcontinue":"1"},
				"query":{"pages":{"1":{"pageid":1,"title":"A","touched":"1999-01-01T00:00:01Z"}}}}`
			if r.FormValue("rvcontinue") != "" {
				reply = `{"query":{"pages":{"1":{"pageid":1,"title":"A",
					"revisions":[{"revid":1,"userhidden":"","comment":""}]}}}}`
			}
			fmt.Fprint(out, reply)
		})
		w.run(0, dump+table, "1 page listed, 1 fetched")
		got := w.query("wiki.db", `SELECT concat_ws(' ', quote(user_name), quote(comment), touched) FROM data, sitewarc_touched`)
		if got != "NULL '' 915148801" {
			w.Errorf("the row has %s", got)
		}
	})
}

func TestAnOutageFailsNoPage(t *testing.T) {
	titles := strings.Split("ABCDEFGHIJKLMNOPQRST", "")
	inWorld(t, miniwiki.New(titles...), func(w *world) {
		w.on("/revision/5/", 1, func(http.ResponseWriter, *http.Request) { w.network.Fail(time.Hour, standin.NoSuchHost()) })
		w.run(0, dump+table, "20 fetched")
	})
}

func TestFindingAWiki(t *testing.T) {
	inWorld(t, miniwiki.New("A", "B", "Talk:A", "Talk:B"), func(w *world) {
		w.run(0, "wiki --seed wiki.example/wiki/A --domain pages -d tree -t B", "1 fetched")
		w.run(0, "wiki --seed wiki.example --domain pages -d tree --ns 1 --startTitle Talk:B", "1 fetched")
		w.expectFiles("tree/*/*/*", filepath.FromSlash("tree/pages/B/2"), filepath.FromSlash("tree/pages/Talk%3AB/4"))

		w.run(1, "wiki --seed blog.example "+table, "does not look like a MediaWiki site")
		w.run(1, "wiki --api-url wiki.example/wiki/A "+table, "not JSON", "--seed")
		w.run(1, dump+table+"--ns 7", "has no namespace 7; it has [0 1]")
		w.on("api.php", always, http.RedirectHandler("http://10.0.0.1/w/api.php", http.StatusFound).ServeHTTP)
		w.run(1, dump+table, "--allow-private")
		w.Intercept, w.Private = nil, true
		w.run(1, "wiki --seed wiki.example/wiki/A "+all, "the wiki is private")
		w.expectFiles("*", "tree")

		w.Private = false
		w.run(1, dump+table+"--host http://wrong.example", "gives none of the pages", "check --host")
	})
}

func TestCredentialsGoOnlyToTheirHost(t *testing.T) {
	inWorld(t, miniwiki.New("A"), func(w *world) {
		rest := miniwiki.New("A")
		rest.Routes, w.farm["rest.example"] = []miniwiki.Route{miniwiki.RESTBase}, rest
		output := w.run(0, "wiki --api-url http://ann:open-sesame@wiki.example/w/api.php "+
			"--host http://rest.example -n -a Mine/1 --json "+all)
		for _, r := range w.TakeRequests() {
			if r.Header.Get("Authorization") == "" {
				w.Errorf("%s has no credentials", r.URL)
			}
		}
		h := rest.TakeRequests()[0].Header
		if h.Get("Authorization") != "" || h.Get("Cache-Control") != "no-cache" || h.Get("User-Agent") != "Mine/1" {
			w.Errorf("RESTBase got %v", h)
		}
		output += w.read("out/" + host + "/state/state.sqlite")
		if strings.Contains(output, "open-sesame") {
			w.Error("the password was written")
		}
	})
}
