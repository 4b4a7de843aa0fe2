package crawl_test

import (
	"net/http"
	"strings"
	"testing"
	"time"

	"sitewarc/fixtures/forum"
)

const day = 24 * time.Hour

func TestRefresh(t *testing.T) {
	const line = crawl + "--max-empty-pages 1 "
	board := forum.New(3)
	inWorld(t, board, func(w *world) {
		w.run(0, line)
		w.run(0, line)
		w.expectRequests("")

		time.Sleep(30 * day)
		board.Post(1, "A fourth post, with a new avatar.")
		board.Post(4, "A new topic.")
		w.run(0, line+"--refresh")
		w.expectRequests("/images", "/images/avatar3.png")
		w.expectRequests("/styles")
		w.expectRequests("/download")
		w.run(0, "cat out "+home+"/viewtopic.php?t=1&start=2", "A fourth post")
		w.run(0, "cat out "+home+"/viewtopic.php?t=4", "A new topic")
		if r := w.requests("/viewtopic.php?t=2")[0]; r.header.Get("If-None-Match") == "" {
			w.Errorf("the request for %s is not conditional", r.url)
		}
		// One has a validator, and the other only the same payload.
		for _, unchanged := range []string{"/viewtopic.php?t=2&start=2", "/calendar.php?month=2020-07"} {
			w.run(0, "ls --json --from 20260331 out "+home+unchanged, `"status":200`, `"revisit":true`)
			if now, then := w.run(0, "cat --headers out "+home+unchanged), w.run(0, "cat --headers --at 20260301 out "+home+unchanged); now != then {
				w.Errorf("%s replays as\n%s\nwant\n%s", unchanged, now, then)
			}
		}
		w.expectIn(w.written(), "revisits/server-not-modified", "revisits/identical-payload-digest")

		w.run(0, line+"--refresh-all")
		w.expectRequests("/styles", "/styles/board.css", "/styles/board.js", "/styles/colours.css")
		w.expectCaptures(host+"/images/logo", "200 /images/logo.png", "200 /images/logo.png")
		w.run(0, line+"--refresh --no-dedup")
		w.run(0, "ls --json --latest out "+home+"/t/1", `"revisit":false`)
		w.run(0, "verify out")
	})
}

func TestRefreshOnlyWhatIsOld(t *testing.T) {
	inWorld(t, pages{"/": links("/old", "/new"), "/old": "", "/new": ""}, func(w *world) {
		w.run(0, crawl+"--exclude new")
		time.Sleep(20 * day)
		w.run(0, crawl)
		time.Sleep(20 * day)
		w.run(0, crawl+"--refresh --older-than 30d")
		w.expectRequests("", "/robots.txt", "/sitemap.xml", "/", "/old")
		w.run(0, crawl+"--refresh --older-than 30d")
		w.expectRequests("", "/robots.txt", "/sitemap.xml")
	})
}

func TestRefreshAndFailures(t *testing.T) {
	board := pages{"/": links("/a", "/b"), "/a": "", "/b": ""}
	inWorld(t, except(board, "/a", status(http.StatusInternalServerError)), func(w *world) {
		w.run(2, crawl)
		w.serve(host, except(board, "/b", status(http.StatusInternalServerError)))
		w.run(2, crawl+"--refresh")
		w.expectCaptures(host+"/a", "200 /a")
		w.expectCaptures(host+"/b", "200 /b")

		w.run(2, crawl+"--refresh --retry-failed")
		w.expectCaptures(host+"/a", "200 /a", "200 /a")

		w.serve(host, board)
		w.run(0, crawl+"--retry-failed")
		w.expectRequests("", "/robots.txt", "/b")
	})
}

func TestRefreshResumes(t *testing.T) {
	const line = crawl + "--exclude calendar "
	for _, again := range []string{"--refresh", ""} {
		inWorld(t, forum.New(9), func(w *world) {
			w.run(0, line)
			w.interrupt(20, line+"--refresh")
			time.Sleep(day)
			w.run(0, line+again, "going on with the refresh")
			versions := map[string]int{}
			for _, capture := range w.captures(host + "/viewtopic.php") {
				versions[capture]++
			}
			for capture, n := range versions {
				if n != 2 && !strings.Contains(capture, "sid=") {
					w.Errorf("%s has %d captures, want 2", capture, n)
				}
			}
		})
	}
}

func TestOlderThanKeepsWhatTheLastRefreshOwes(t *testing.T) {
	board := pages{"/": links("/a", "/b"), "/a": "", "/b": ""}
	inWorld(t, board, func(w *world) {
		w.run(0, crawl)
		w.serve(host, except(board, "/b", status(http.StatusInternalServerError)))
		w.run(2, crawl+"--refresh")
		w.serve(host, board)
		w.run(0, crawl+"--older-than 30d")
		w.expectRequests("", "/robots.txt", "/sitemap.xml", "/b")
	})
}

func TestNarrowRefreshMakesNothingElseStale(t *testing.T) {
	inWorld(t, pages{"/": links("/a"), "/a": ""}, func(w *world) {
		w.run(0, crawl)
		w.run(0, crawl+"--refresh --depth 0")
		w.run(0, crawl)
		w.expectRequests("", "/robots.txt", "/sitemap.xml")
	})
}
