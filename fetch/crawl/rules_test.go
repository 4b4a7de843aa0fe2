package crawl

import (
	"fmt"
	"os"
	"strings"
	"testing"
	"time"

	"golang.org/x/text/encoding/unicode"

	"sitewarc/archive/weburl"
	"sitewarc/fetch/live"
)

func at(target string) weburl.URL {
	u, _ := weburl.Split("http://forum.example" + target)
	return u
}

func TestRobotsRules(t *testing.T) {
	for _, test := range []struct{ name, file, allowed, refused string }{
		{"longest rule", "User-agent: *\nAllow: /a\nDisallow: /a/b\nAllow: /a/b/c", "/a /a/b/c/d /A/b", "/a/b /a/bc"},
		{"tie", "User-agent: *\nDisallow: /a\nAllow: /a", "/a", ""},
		{"wildcards", "User-agent: *\nDisallow: /*.gif$\nDisallow: /a*b*c\nDisallow: /$", "/x.gif?y /acb /x", "/x/y.gif /x.gif.gif /a/b/cd /"},
		{"escapes", "User-agent: *\nDisallow: /ツ\nDisallow: /%62az\nDisallow: /a%2fb\nDisallow: /x%2A", "/a/b /xy", "/%E3%83%84 /baz /a%2Fb /x*"},
		{"own groups merge", "User-agent: *\nDisallow: /\nUser-agent: SITEWARC/2\nDisallow: /a\nUser-agent: x\nUser-agent: sitewarc\nDisallow: /b", "/c", "/a /b"},
		{"empty own group", "User-agent: *\nDisallow: /\nUser-agent: sitewarc", "/a", ""},
		{"another's group", "User-agent: sitewarcher\nDisallow: /\n\nUser-agent: *\nDisallow:", "/a", ""},
		{"bad lines", "Disallow: /a\n<p>\x00\xff\nUser-agent: *\nCrawl-delay: soon\n???\nDisallow: /b # why\n", "/a", "/b"},
		{"as editors save it", "\uFEFFuser-agent : *\r\n\r\n\tDISALLOW:/a\rDisallow: /b", "/c", "/a /b"},
	} {
		rules, err := parseRobots(strings.NewReader(test.file), "sitewarc")
		if err != nil {
			t.Fatal(err)
		}
		for want, targets := range map[bool]string{true: test.allowed, false: test.refused} {
			for target := range strings.FieldsSeq(targets) {
				if rules.allow(at(target)) != want {
					t.Errorf("%s: allow(%s) is %t", test.name, target, !want)
				}
			}
		}
	}
	rules, _ := parseRobots(strings.NewReader("User-agent: x\nCrawl-delay: 9\nUser-agent: *\nCrawl-delay: 1.5"), "sitewarc")
	if rules.delay != 1500*time.Millisecond {
		t.Errorf("the delay is %v", rules.delay)
	}
}

func TestSkipList(t *testing.T) {
	const skipped = `
		/ucp.php?mode=logout /posting.php?mode=quote&f=2&p=9 /viewtopic.php?t=1&view=print /viewforum.php?f=2&sk=a&sd=d /report.php?f=2&p=9
		/index.php?act=Post&CODE=06&f=2&t=1 /index.php?act=Print&client=printer&t=1 /logout/?csrfKey=1 /forum/2-news/?sortby=title
		/login.php?do=logout /newreply.php?do=newreply&p=9 /printthread.php?t=1 /forumdisplay.php?f=2&order=asc
		/threads/tides.1/reply?quote=9 /index.php?threads/tides.1/reply /forums/news.2/?order=title /logout/?t=1
		/t/tides/1/print /latest?order=views /c/news/2?ascending=true /new-topic
		/w/index.php?title=A&action=edit /w/index.php?title=A&printable=yes /w/index.php?title=Special:UserLogout /wiki/Special%3ARandom`
	const followed = `
		/viewtopic.php?f=2&t=1&start=15 /viewtopic.php?t=1&st=0&sk=t&sd=a&start=15 /viewtopic.php?p=9 /memberlist.php?mode=viewprofile&u=2
		/index.php?showtopic=1&st=20 /index.php?act=ST&f=2&t=1 /topic/1-reply/page/2/ /showthread.php?t=1&page=2 /forumdisplay.php?f=2&order=desc&page=2
		/threads/tides.1/page-2 /posts/9/ /t/tides/1?page=2 /t/print/1 /wiki/Print /wiki/Special:AllPages /w/index.php?title=Category:A&pagefrom=B
		/report.php?id=7 /whats-new /index.php?module=post&id=3 /docs/login.html /quote /?act=post&id=3`
	list := newSkipList()
	for want, targets := range map[bool]string{true: skipped, false: followed} {
		for target := range strings.FieldsSeq(targets) {
			if list.matches(at(target)) != want {
				t.Errorf("matches(%s) is %t", target, !want)
			}
		}
	}
}

func TestSkipListIsDocumented(t *testing.T) {
	manual, err := os.ReadFile("../../docs/crawling.md")
	if err != nil {
		t.Fatal(err)
	}
	if !strings.Contains(string(manual), skipRules) {
		t.Error("docs/crawling.md does not show skiplist.txt as it is")
	}
}

func TestWithoutSession(t *testing.T) {
	const id = "0123456789abcdef0123456789abcdef"
	for link, want := range map[string]string{
		"/viewtopic.php?t=1&sid=" + id:              "/viewtopic.php?t=1",
		"/index.php?PHPSESSID=" + id[:26]:           "/index.php",
		"/showthread.php?s=" + id + "&t=1":          "/showthread.php?t=1",
		"/a.jsp;jsessionid=" + id + "?t=1":          "/a.jsp?t=1",
		"/article.php?sid=12345&mode=threaded":      "/article.php?sid=12345&mode=threaded",
		"/talk.php?session_id=opening-keynote-2019": "/talk.php?session_id=opening-keynote-2019",
		"/thumb.jpg?s=" + id:                        "/thumb.jpg?s=" + id,
	} {
		if got := withoutSession(at(link)); got != at(want) {
			t.Errorf("%s becomes %s, want %s", link, got, want)
		}
	}
}

func TestReadCookies(t *testing.T) {
	const clean = "# Netscape HTTP Cookie File\n\n#HttpOnly_.forum.example\tTRUE\t/\tTRUE\t0\tsid\ta=b c\n" +
		"forum.example\tFALSE\t/board\tFALSE\t99999999999\tempty\t\nforum.example\tFALSE\t/\tFALSE\t1\texpired\tx\n"
	utf16, _ := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(clean)
	for name, file := range map[string]string{
		"clean": clean, "BOM": "\uFEFF" + clean, "UTF-16": utf16, "CRLF": strings.ReplaceAll(clean, "\n", "\r\n"),
		"pasted": strings.ReplaceAll(clean, "\t", "    "), "no expiry": strings.ReplaceAll(clean, "\t0\t", "\t\t"),
	} {
		cookies, err := live.ReadCookies(strings.NewReader(file))
		var got strings.Builder
		for _, c := range cookies {
			fmt.Fprintln(&got, c.Domain, c.Path, c.Secure, c.Name, c.Value)
		}
		if want := ".forum.example / true sid a=b c\nforum.example /board false empty \n"; got.String() != want || err != nil {
			t.Errorf("%s: got %q and %v, want %q", name, &got, err, want)
		}
	}
	if c, err := live.ReadCookies(strings.NewReader("forum.example\tFALSE\t/\tFALSE\t0\tmy board\t1")); err != nil || c[0].Name != "my board" {
		t.Errorf("a name with a space gives %v and %v", c, err)
	}
	for file, want := range map[string]string{`[{"value": "secret"}]`: "it is JSON", "#\nsid=secret; a=b": "line 2 is not a cookie"} {
		if _, err := live.ReadCookies(strings.NewReader(file)); err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "secret") {
			t.Errorf("%q gives %v, want %q", file, err, want)
		}
	}
}

// No cost builds up along a thread, so its length cannot matter.
func TestStepsThroughAThreadAreFree(t *testing.T) {
	page := task{url: at("/viewtopic.php?t=7&start=0")}
	for start := 15; start < 1000; start += 15 {
		next := task{url: at(fmt.Sprint("/viewtopic.php?t=7&start=", start))}
		shown, _ := lookOf(fmt.Append(nil, "Post ", start), nil)
		next.Empty, next.From = newStepper(page, shown).to(next.url)
		if page = next; next.Empty != 0 || next.From == (look{}) {
			t.Fatalf("the trail to %s is %+v", next.url, next.trail)
		}
	}
}
