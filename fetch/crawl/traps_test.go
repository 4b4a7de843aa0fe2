package crawl_test

import (
	"fmt"
	"maps"
	"net/http"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"sitewarc/cdxj"
	"sitewarc/fixtures/forum"
)

func TestForumTrapsAreCutAndCounted(t *testing.T) {
	inWorld(t, forum.New(3), func(w *world) {
		// The check for blocks would ask again for the pages that are alike.
		w.run(0, crawl+"--no-block-check", "0 failed", "Links cut: ", "parked at /calendar.php?month=* (2)")
		w.expectRequests("/t/", "/t/1")
		w.expectRequests("/d.php", "/d.php?t=a%20b")
		w.expectRequests("/maze", "/maze/", "/maze/x/y/", "/maze/x/y/x/y/", "/maze/x/y/x/y/x/y/")
		w.expectRequests("/go/", "/go/a", "/go/b", "/go/c")
		w.expectRequests("/viewtopic", "/viewtopic.php?t=1", "/viewtopic.php?t=1&start=2", "/viewtopic.php?t=2", "/viewtopic.php?t=2&start=2",
			"/viewtopic.php?t=3", "/viewtopic.php?t=3&start=2")
		for _, skipped := range []string{"/ucp.php", "/posting.php", "/adm"} {
			w.expectRequests(skipped)
		}
		months := len(w.captures(host + "/calendar"))
		if months < 2*36 || months > 2*36+6 {
			w.Errorf("%d months of the calendar are stored, want three years each way", months)
		}
		report := w.report()
		kinds := []string{"empty_pages", "fragments", "redirect_loops", "repeated_segments", "robots", "session_ids", "skip_list"}
		if report.Complete || report.Cut["fragments"] != 24 || !slices.Equal(slices.Sorted(maps.Keys(report.Cut)), kinds) {
			w.Errorf("the report is %+v", report.Run)
		}

		w.run(0, crawl+"--no-skip-list --max-repeats 4 --max-empty-pages 38 --no-block-check")
		w.expectRequests("/maze", "/maze/x/y/x/y/x/y/x/y/")
		w.expectRequests("/ucp.php", "/ucp.php?mode=logout")
		if n := len(w.requests("/calendar")); n != 4 {
			w.Errorf("%d more months were asked for, want two each way", n)
		}
		w.run(0, "verify out")
	})
}

func TestSessionIDsAreIgnoredAndReplay(t *testing.T) {
	board := forum.New(3)
	board.Cookieless = true
	inWorld(t, board, func(w *world) {
		w.run(0, crawl+"--exclude calendar --no-block-check")
		w.expectRequests("/viewtopic.php?t=1", "/viewtopic.php?t=1", "/viewtopic.php?t=1&start=2")
		keys := map[string]bool{}
		for _, capture := range w.captures("") {
			keys[cdxj.Key(home+capture[len("200 "):])] = true
		}
		shown := w.run(0, "cat out "+home+"/") + w.run(0, "cat out "+home+"/viewtopic.php?t=3")
		found := regexp.MustCompile(`"(/(?:viewtopic.php\?t=\d(?:&amp;start=2)?&amp;|download[^"]*|rules.php\?|\?)sid=\w+)"`).FindAllStringSubmatch(shown, -1)
		for _, link := range found {
			if !keys[cdxj.Key(home+strings.ReplaceAll(link[1], "&amp;", "&"))] {
				w.Errorf("replay would not find %s", link[1])
			}
		}
		if len(found) != 7 {
			w.Errorf("found the links %q", found)
		}
		w.run(0, "verify out")
	})
}

func TestRedirectThatSetsACookieIsNoLoop(t *testing.T) {
	board := pages{"/": links("/gate"), "/gate": "let in"}
	gate := func(w http.ResponseWriter, r *http.Request) {
		if _, err := r.Cookie("seen"); err == nil {
			board.ServeHTTP(w, r)
			return
		}
		w.Header().Set("Set-Cookie", "seen=1")
		http.Redirect(w, r, "/gate", http.StatusFound)
	}
	inWorld(t, except(board, "/gate", gate), func(w *world) {
		w.run(0, crawl)
		w.run(0, "cat out "+home+"/gate", "let in")
	})
}

func TestEndlessRedirectsEnd(t *testing.T) {
	onward := func(w http.ResponseWriter, r *http.Request) { http.Redirect(w, r, r.URL.Path+"o", http.StatusFound) }
	inWorld(t, except(pages{"/": links("/go")}, "/go", onward), func(w *world) {
		w.run(0, crawl, "redirect loops 1")
	})
}

// With a limit of two, any of these would be cut if it were taken for a calendar.
func TestLongSeriesPass(t *testing.T) {
	const length = 40
	for name, series := range map[string]struct {
		target string
		text   func(n int) string
	}{
		"readings":           {"/day/%d", func(n int) string { return fmt.Sprintf("Rain: %d.%d mm", n*7%23, n%10) }},
		"readings by date":   {"/weather/2019-03?day=%d", func(n int) string { return fmt.Sprintf("Highest %d, lowest %d", 100+n*7%23, 90-n) }},
		"thread with a date": {"/threads/calendar-of-1900-01.7/page-%d", func(n int) string { return strings.Map(spell, fmt.Sprint("post", n)) }},
		"list of links":      {"/list/%d", func(n int) string { return links(fmt.Sprint("/item?id=", 1000+3*n)) }},
		"gallery":            {"/photo?id=%d", func(n int) string { return fmt.Sprintf(`<img src="/%d.png">`, n) }},
	} {
		t.Run(name, func(t *testing.T) {
			first := fmt.Sprintf(series.target, 0)
			prefix := strings.TrimSuffix(first, "0")
			inWorld(t, except(pages{"/": links(first)}, prefix, func(w http.ResponseWriter, r *http.Request) {
				n, _ := strconv.Atoi(strings.TrimPrefix(r.RequestURI, prefix))
				html(w, "%s %s", series.text(n), links(fmt.Sprintf(series.target, min(n+1, length-1))))
			}), func(w *world) {
				w.run(0, crawl+"--max-empty-pages 2 --collections content")
				if n := len(w.captures(host + prefix)); n != length || !w.report().Complete {
					w.Errorf("%d pages are stored, want %d; complete is %t", n, length, w.report().Complete)
				}
			})
		})
	}
}

func TestChinesePagesWithDigitsAreNotEmpty(t *testing.T) {
	inWorld(t, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		n, _ := strconv.Atoi(r.URL.Query().Get("n"))
		html(w, `<meta charset=utf-8><p>第%d章%s</p>%s`, n, strings.Repeat(string(rune('潮'+n)), 9), links(fmt.Sprint("/?n=", min(n+1, 50))))
	}), func(w *world) {
		w.run(0, crawl)
		w.expectRequests("/?n=50", "/?n=50")
	})
}

func TestCalendarWithDaysAndMonthsEnds(t *testing.T) {
	calendar := func(w http.ResponseWriter, r *http.Request) {
		if month, err := time.Parse("/events/2006/01", r.URL.Path); err == nil {
			html(w, "All of %s %s", month.Format("January 2006"), links(month.AddDate(0, 1, 0).Format("/events/2006/01"), month.Format("/events/2006/01/02")))
			return
		}
		day, _ := time.Parse("/events/2006/01/02", r.URL.Path)
		html(w, "Nothing on %s %s", day.Format("Monday 2 January"), links(day.AddDate(0, 0, 1).Format("/events/2006/01/02"), day.Format("/events/2006/01")))
	}
	inWorld(t, except(pages{"/": links("/events/2020/01")}, "/events", calendar), func(w *world) {
		w.run(0, crawl+"--max-empty-pages 5 --max-pages 200", "a series that looks endless is parked")
		if w.report().Capped {
			w.Error("only --max-pages ended it")
		}
	})
}
