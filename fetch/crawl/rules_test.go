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
				if allowed := rules.disallows(at(target)) == ""; allowed != want {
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

func TestBuiltInRules(t *testing.T) {
	rules, err := parseRules(builtInRules, "any site")
	if err != nil {
		t.Fatal(err)
	}
	const pages = `/login /register /2014/05/logout/ /new-topic /cpu/register /wiki/Login /search.php /feed/ /signup /?do=index /quote
		/report.php?id=7 /whats-new /index.php?module=post&id=3 /docs/login.html /?act=post&id=3 /?form=sonnet`
	for software, test := range map[string]struct{ skipped, followed string }{
		"": {"/logout.php /?action=print", pages},
		"WordPress": {
			"/wp-json/wp/v2/posts/1 /blog/wp-json/ /2014/05/a/feed/ /a/embed/ /a/?replytocom=1 /wp-admin/ /wp-login.php /?feed=rss2&p=1",
			"/2014/05/login/ /2014/05/register/ /2014/05/logout/ /new-topic/ /feed/ /?feed=rss2 /?p=1 /a/comment-page-2/ /feed/cats/",
		},
		"DokuWiki": {
			"/doku.php?id=a&do=media&ns=b /doku.php?id=a&do=index /doku.php?id=a&rev=1 /_export/raw/a /a?idx=b",
			"/doku.php?id=login /doku.php?id=start&do=index /doku.php?id=start&idx=b /lib/exe/detail.php?id=a&media=b.png /doku.php?do=sitemap",
		},
		"phpBB": {
			"/ucp.php?mode=logout /posting.php?mode=quote&p=9 /viewtopic.php?t=1&view=print /viewforum.php?f=2&sk=a&sd=d /report.php?f=2&p=9",
			"/viewtopic.php?t=1&st=0&sk=t&sd=a&start=15 /viewtopic.php?p=9 /memberlist.php?mode=viewprofile&u=2",
		},
		"Simple Machines": {
			"/index.php?action=post;quote=9;topic=1.0 /index.php?topic=1.0;prev_next=next /index.php?board=1.0;sort=subject /index.php?wap2",
			"/index.php?topic=1.15 /index.php?topic=1.msg9 /index.php?action=profile;u=2 /index.php?action=dlattach;topic=1.0;attach=2",
		},
		"Woltlab": {
			"/index.php?form=PostAdd&threadID=1 /index.php?thread/1-tides/&action=firstNew /index.php?login/ /thread-add/2/ /board/2-a/?sortField=x",
			"/index.php?page=Thread&threadID=1&pageNo=2 /index.php?thread/1-login/ /cpu/register",
		},
		"Invision":  {"/index.php?act=Post&CODE=06&f=2&t=1 /forum/2-news/?sortby=title", "/index.php?showtopic=1&st=20 /index.php?act=ST&f=2&t=1"},
		"vBulletin": {"/newreply.php?p=9 /printthread.php?t=1 /forumdisplay.php?f=2&order=asc", "/forumdisplay.php?f=2&order=desc&page=2"},
		"XenForo":   {"/threads/tides.1/reply?quote=9 /index.php?threads/tides.1/reply /login/", "/threads/tides.1/page-2 /cpu/register"},
		"Discourse": {"/t/tides/1/print /latest?order=views /new-topic", "/t/tides/1?page=2 /t/print/1 /t/new-topic/1"},
		"MediaWiki": {
			"/w/index.php?title=A&action=edit /w/index.php?title=Special:UserLogout /wiki/Special%3ARandom /wiki/Special:Log/a/b",
			"/wiki/Login /wiki/Print /wiki/Special:AllPages /w/index.php?title=Category:A&pagefrom=B",
		},
	} {
		for want, targets := range map[bool]string{true: test.skipped, false: test.followed} {
			for target := range strings.FieldsSeq(targets) {
				if rule := rules.skips(targetOf(at(target), "/"), []string{software}); (rule != "") != want {
					t.Errorf("on a page of %q, %s is skipped by %q", software, target, rule)
				}
			}
		}
	}
}

func TestRulesAreDocumented(t *testing.T) {
	manual, err := os.ReadFile("../../docs/crawl-rules.md")
	if err != nil {
		t.Fatal(err)
	}
	for _, set := range Rules(nil).withBuiltIn()[1:] {
		if !strings.Contains(string(manual), set.name) {
			t.Errorf("docs/crawl-rules.md does not name %s", set.name)
		}
	}
}

func TestReadRules(t *testing.T) {
	const clean = "# Ours\n?sort  +/keep/me # why\n\n[Club]\nif-page made by Club\nprint/*\n"
	want, err := ReadRules(strings.NewReader(clean))
	if err != nil || len(want) != 2 || len(want[0].skips) != 2 {
		t.Fatalf("got %+v and %v", want, err)
	}
	utf16, _ := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(clean)
	for _, file := range []string{"\uFEFF" + clean, utf16, strings.ReplaceAll(clean, "\n", " \r\n"), strings.ReplaceAll(clean, "\n", "\r")} {
		if got, err := ReadRules(strings.NewReader(file)); err != nil || got.key() != want.key() {
			t.Errorf("%q gives %+v and %v", file, got, err)
		}
	}
	_, err = ReadRules(strings.NewReader("http://a.example/b\n^/print/.*$\nfine\n*.gif\n?\ncaf\xe9"))
	for _, part := range []string{"line 1: ", "line 2: ", "line 4: ", "line 5: ", "line 6: "} {
		if err == nil || !strings.Contains(err.Error(), part) || strings.Contains(err.Error(), "line 3") {
			t.Errorf("the error is %v, want %q in it", err, part)
		}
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
		"/index.php?PHPSESSID=" + id + ";topic=1.0": "/index.php?topic=1.0",
		"/index.php?t=1&sid=REDACTED":               "/index.php?t=1",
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
