package crawl_test

import (
	"crypto/rand"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"
)

// blocks are the ways in which a site turns a crawler away.
func blocks() map[string]http.HandlerFunc {
	var requests atomic.Int64
	figure := func() int64 { return requests.Add(1) * 389 % 997 } // never the same twice running
	return map[string]http.HandlerFunc{
		"403": status(http.StatusForbidden),
		"404": func(w http.ResponseWriter, r *http.Request) { http.NotFound(w, r) },
		"redirect": func(w http.ResponseWriter, r *http.Request) {
			http.Redirect(w, r, "/denied?from="+r.URL.Path, http.StatusFound)
		},
		"same text": func(w http.ResponseWriter, r *http.Request) {
			html(w, "Denied: %s at %s. Request 7%s", r.URL, time.Now().Format(time.RFC3339), rand.Text())
		},
		"a timer": func(w http.ResponseWriter, _ *http.Request) {
			html(w, "Closed. Page made in 0.%d seconds", figure())
		},
		"a counter": func(w http.ResponseWriter, _ *http.Request) {
			html(w, "Too many requests. Try again in %d seconds", figure())
		},
		"closed for good": func(w http.ResponseWriter, r *http.Request) {
			http.Redirect(w, r, "/closed?from="+r.URL.Path, http.StatusMovedPermanently)
		},
		"401 and 403": func(w http.ResponseWriter, r *http.Request) {
			w.WriteHeader(http.StatusUnauthorized + 2*int(r.URL.Path[len(r.URL.Path)-1]%2))
		},
		"plain text": func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, "Denied") },
	}
}

// topics returns a site whose first page links to n topics, and after every fifth to
// a picture and to a file that is gone.
func topics(n int) pages {
	board := pages{}
	for i := range n {
		topic := fmt.Sprintf("/topic/%02d", i)
		board["/"] += links(topic)
		if board[topic] = "A good page"; i%5 == 4 {
			board["/"] += links(topic+".png", topic+".gone")
			board[topic+".png"] = picture + topic
		}
	}
	return board
}

// blockAfter serves a board until the crawl has made n requests. Files always get through.
func (w *world) blockAfter(n int, board pages, block http.Handler) {
	w.serve(host, http.HandlerFunc(func(out http.ResponseWriter, r *http.Request) {
		if len(w.requests("")) > n && !strings.Contains(r.URL.Path, ".") {
			block.ServeHTTP(out, r)
		} else {
			board.ServeHTTP(out, r)
		}
	}))
}

func (w *world) goodPages() int {
	return strings.Count(w.run(0, "grep -l --collections content A~good~page out"), "/topic/")
}

// expectGoodLatest checks that the latest version of each of n topics is the real page.
func (w *world) expectGoodLatest(n int) {
	w.Helper()
	last := map[string]string{}
	for _, capture := range w.captures(host + "/topic/") {
		if code, path, _ := strings.Cut(capture, " "); !strings.Contains(path, ".") {
			last[path] = code
		}
	}
	for path, code := range last {
		if code != "200" {
			w.Fatalf("the last capture of %s has status %s", path, code)
		}
	}
	found := w.run(0, "grep -l --latest --collections content A~good~page out")
	if good := strings.Count(found, "/topic/"); good != n {
		w.Fatalf("%d latest versions are good, want %d: %q", good, n, w.captures(host+"/topic/"))
	}
}

func (w *world) expectOnlyGoodPages(n int) {
	w.Helper()
	good := w.goodPages()
	all := slices.DeleteFunc(w.captures(host+"/topic/"), func(c string) bool { return strings.Contains(c, ".") })
	if len(all) != good || good != n {
		w.Fatalf("%d captures are good, want %d and no others: %q", good, n, all)
	}
}

func TestBlockStopsTheCrawl(t *testing.T) {
	for name, block := range blocks() {
		// The second site runs out of pages before the streak is long.
		for _, n := range []int{60, 20} {
			t.Run(fmt.Sprint(name, n), func(t *testing.T) {
				board := topics(n)
				inWorld(t, board, func(w *world) {
					w.blockAfter(6, board, block)
					w.run(1, crawl, "forum.example is blocking us or has closed", "still queued")
					// The streak, and around it what was under way and the files in between.
					if report := w.report(); report.Complete || report.Failed > 0 || len(w.requests("/topic/")) > 70 {
						w.Errorf("after %d requests, the report is %+v", len(w.requests("/topic/")), report.Run)
					}
					w.run(1, crawl, "is blocking us")
					w.serve(host, board)
					w.run(0, crawl)
					w.expectGoodLatest(n)
				})
			})
		}
	}
}

func TestClosedSiteDoesNotReplaceItsCopy(t *testing.T) {
	for name, block := range blocks() {
		t.Run(name, func(t *testing.T) {
			inWorld(t, topics(12), func(w *world) {
				w.run(0, crawl)
				w.serve(host, block)
				w.run(1, crawl+"--refresh", "is blocking us or has closed")
				w.expectOnlyGoodPages(12)
			})
		})
	}
}

func TestClosedSiteWithANoticeOfItsOwnOnTheHomePage(t *testing.T) {
	board := topics(12)
	board["/"] += strings.Repeat("Welcome to our board, where we talk about the tides. ", 40)
	inWorld(t, board, func(w *world) {
		w.run(0, crawl)
		w.serve(host, http.HandlerFunc(func(out http.ResponseWriter, r *http.Request) {
			if r.URL.Path == "/" {
				html(out, "Thank you for twenty years")
			} else {
				html(out, "Closed")
			}
		}))
		w.run(1, crawl+"--refresh", "is blocking us or has closed")
		w.expectOnlyGoodPages(12)
	})
}

func TestClosedSectionIsNoBlock(t *testing.T) {
	for name, block := range blocks() {
		t.Run(name, func(t *testing.T) {
			inWorld(t, except(topics(40), "/topic/", block), func(w *world) {
				w.run(0, crawl+"--exclude png|gone")
				if got := w.captures(host + "/topic/"); len(got) != 40 {
					w.Errorf("the captures are %q", got)
				}
			})
		})
	}
}

func TestPagesThatBecomeMembersOnlyAreStoredAndListed(t *testing.T) {
	for _, name := range []string{"403", "redirect", "same text"} {
		t.Run(name, func(t *testing.T) {
			board := topics(20)
			inWorld(t, board, func(w *world) {
				w.run(0, crawl)
				w.serve(host, except(board, "/topic/1", blocks()[name]))
				w.run(0, crawl+"--refresh --exclude png|gone", "0 failed", "10 captures may show a refusal")
				w.expectLogged("doubtful", "/topic/", 10)
				w.expectLogged("changes", "/topic/", 10)

				w.serve(host, board)
				time.Sleep(time.Minute)
				w.run(0, crawl+"--retry-failed --exclude png|gone")
				w.expectGoodLatest(20)
				w.expectLogged("doubtful", "", 0)
			})
		})
	}
}

func TestBlockThatPassesCostsNoPage(t *testing.T) {
	for name, block := range blocks() {
		t.Run(name, func(t *testing.T) {
			board := topics(30)
			inWorld(t, board, func(w *world) {
				w.serve(host, http.HandlerFunc(func(out http.ResponseWriter, r *http.Request) {
					if n := len(w.requests("")); 8 < n && n <= 28 {
						block(out, r)
					} else {
						board.ServeHTTP(out, r)
					}
				}))
				w.run(0, crawl+"--collections content --exclude gone", "0 failed")
				w.expectGoodLatest(30)
				w.expectLogged("doubtful", "/topic/", 0)
			})
		})
	}
}

// A sitemap that proves not to exist leaves no new reply in place of the block's.
func TestBlockThatPassesOverAMissingSitemapEnds(t *testing.T) {
	board, block := topics(5), blocks()["redirect"]
	inWorld(t, board, func(w *world) {
		w.serve(host, http.HandlerFunc(func(out http.ResponseWriter, r *http.Request) {
			asked := len(w.requests(r.URL.Path))
			switch isBlocked := r.URL.Path == "/sitemap.xml" || strings.HasPrefix(r.URL.Path, "/topic/"); {
			case isBlocked && asked == 1:
				block(out, r)
			case asked > 50: // which ends a run that would go on for ever
				out.WriteHeader(http.StatusInternalServerError)
			default:
				board.ServeHTTP(out, r)
			}
		}))
		w.run(0, crawl+"--collections content --exclude gone")
		w.expectGoodLatest(5)
		if asked := len(w.requests("/sitemap.xml")); asked > 5 {
			w.Errorf("the sitemap was asked for %d times", asked)
		}
	})
}

func TestChallengeIsAFailure(t *testing.T) {
	board := topics(20)
	challenging := http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		switch {
		case strings.HasSuffix(r.URL.Path, "0"):
			w.Header().Set("Cf-Mitigated", "challenge")
			w.WriteHeader(http.StatusForbidden)
		case strings.HasSuffix(r.URL.Path, "5"):
			html(w, `Making sure you're not a bot<script id="anubis_challenge"></script>`)
		default:
			board.ServeHTTP(w, r)
		}
	})
	inWorld(t, challenging, func(w *world) {
		w.run(2, crawl, "4 failed", "Cloudflare asks for a browser", "Anubis asks for a browser")
		w.expectOnlyGoodPages(16)
		w.serve(host, board)
		w.run(0, crawl+"--retry-failed")
		w.expectOnlyGoodPages(20)
	})
}

func TestOnePageUnderManyURLsMayChange(t *testing.T) {
	board := topics(40)
	showing := func(text string) http.Handler {
		return except(board, "/topic/1", func(w http.ResponseWriter, _ *http.Request) { html(w, "%s", text) })
	}
	inWorld(t, showing("A post"), func(w *world) {
		w.run(0, crawl)
		w.serve(host, showing("A post, and a reply"))
		w.run(0, crawl+"--refresh")
		w.run(0, "cat out "+home+"/topic/19", "a reply")
	})
}

func TestBlockThatSparesTheSeedStopsEveryRun(t *testing.T) {
	board := topics(60)
	inWorld(t, board, func(w *world) {
		w.run(0, crawl+"--max-pages 10")
		w.serve(host, except(board, "/topic/", blocks()["403"]))
		w.run(1, crawl, "is blocking us")
		w.run(1, crawl, "is blocking us")
		w.serve(host, board)
		w.run(0, crawl)
		w.expectGoodLatest(60)
	})
}

func TestGateThatSetsACookieIsNoBlock(t *testing.T) {
	for _, gated := range []string{"/", "/topic/"} {
		board := topics(60)
		gate := except(board, gated, func(w http.ResponseWriter, r *http.Request) {
			if _, err := r.Cookie("seen"); err != nil && !strings.Contains(r.URL.Path, ".") {
				http.Redirect(w, r, "/gate?to="+r.URL.Path, http.StatusFound)
				return
			}
			board.ServeHTTP(w, r)
		})
		inWorld(t, except(gate, "/gate", func(w http.ResponseWriter, r *http.Request) {
			http.SetCookie(w, &http.Cookie{Name: "seen", Value: "1"})
			http.Redirect(w, r, r.FormValue("to"), http.StatusFound)
		}), func(w *world) {
			w.run(0, crawl+"--max-pages 10")
			w.run(0, crawl)
			w.run(0, crawl+"--refresh")
			if good := w.goodPages(); good != 120 {
				w.Errorf("%d captures are good, want two of each topic", good)
			}
		})
	}
}

// numbered returns a site whose first page links to n pages, named by a prefix and their number.
func numbered(prefix string, n int) pages {
	board := pages{}
	for i := range n {
		board["/"] += links(fmt.Sprint(prefix, i))
		board[fmt.Sprint(prefix, i)] = ""
	}
	return board
}

func TestMoveToOtherURLsIsNoBlock(t *testing.T) {
	for _, place := range []string{"/index.php?topic=", "/forum/viewtopic.php?t="} {
		inWorld(t, numbered("/viewtopic.php?t=", 40), func(w *world) {
			w.run(0, crawl)
			moved := numbered(place, 40)
			moved["/"] = ""
			w.serve(host, except(moved, "/viewtopic.php", func(out http.ResponseWriter, r *http.Request) {
				http.Redirect(out, r, place+r.FormValue("t"), http.StatusMovedPermanently)
			}))
			w.run(0, crawl+"--refresh")
			if n := len(w.requests(place)); n != 40 {
				w.Errorf("%d topics were asked for at %s", n, place)
			}
		})
	}
}

func TestLoginOnTheSameScriptIsNoMove(t *testing.T) {
	wiki := numbered("/index.php?title=P", 10)
	wiki["/"] += `<meta name=generator content="MediaWiki 1.39">`
	inWorld(t, wiki, func(w *world) {
		w.run(0, crawl)
		w.serve(host, except(wiki, "/index.php", func(out http.ResponseWriter, r *http.Request) {
			http.Redirect(out, r, "/index.php?title=Special:UserLogin&returnto="+r.FormValue("title"), http.StatusFound)
		}))
		w.run(0, crawl+"--refresh", "10 gone", "10 captures may show a refusal")
	})
}

func TestDeletionOfTheLastGoodPageIsNoBlock(t *testing.T) {
	board := numbered("/topic/", 30)
	for i := 15; i < 30; i++ {
		delete(board, fmt.Sprint("/topic/", i))
	}
	inWorld(t, board, func(w *world) {
		w.run(0, crawl+"--max-pages 16 --workers 1")
		w.serve(host, except(board, "/topic/14", blocks()["404"]))
		w.run(0, crawl)
	})
}

func TestCookieForEachPageIsNoGate(t *testing.T) {
	board := numbered("/topic/", 60)
	board["/"], board["/go"] = links("/go")+board["/"], "-> /topic/1"
	inWorld(t, except(board, "/topic/", func(w http.ResponseWriter, r *http.Request) {
		http.SetCookie(w, &http.Cookie{Name: "read" + strings.TrimPrefix(r.URL.Path, "/topic/"), Value: "1", Path: "/"})
		board.ServeHTTP(w, r)
	}), func(w *world) {
		if w.run(0, crawl); len(w.requests("/go")) > 2 {
			w.Errorf("the redirect took %d requests", len(w.requests("/go")))
		}
	})
}

func TestRefusedSeed(t *testing.T) {
	inWorld(t, status(http.StatusForbidden), func(w *world) {
		w.run(1, crawl, "the seed gives HTTP 403", "--no-block-check")
		w.expectCaptures("", "403 /robots.txt")
		w.run(0, crawl+"--no-block-check")
		w.expectCaptures("", "403 /", "403 /robots.txt")
	})
}

func TestMoveToWWWIsNoBlock(t *testing.T) {
	board := numbered("/?t=", 40)
	inWorld(t, board, func(w *world) {
		w.run(0, crawl)
		w.serve("www."+host, board)
		w.serve(host, http.HandlerFunc(func(out http.ResponseWriter, r *http.Request) {
			http.Redirect(out, r, "http://www."+host+r.RequestURI, http.StatusMovedPermanently)
		}))
		w.run(0, crawl+"--refresh")
		if n := len(w.requests("http://www." + host + "/?t=")); n != 40 {
			w.Errorf("%d topics were asked for at the new place", n)
		}
	})
}
