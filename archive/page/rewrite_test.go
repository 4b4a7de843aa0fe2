package page

import (
	"bytes"
	"net/http"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"
)

func TestRewrite(t *testing.T) {
	const chinese = "今天天气很好，我们一起去公园散步。"
	tests := []struct{ name, contentType, body, want string }{
		{"only links change", "text/html",
			"<A  HREF = ' a#x&amp;y '\r\nid=1><img src=b srcset='c 1x,d 2x'><a href=#top><a href=mailto:x>",
			"<A  HREF = ' /w/a#x&amp;y '\r\nid=1><img src=/w/b srcset='/w/c 1x,/w/d 2x'><a href=#top><a href=mailto:x>"},
		{"base and forms", "text/html", `<base href="x/" target=_top><form action="y">`, `<base href="/w/x/" target=_top><form action="/w/x/y">`},
		{"guards", "text/html", `<link integrity="sha1-x" rel=stylesheet href=a crossorigin><p integrity=x>`,
			`<link  rel=stylesheet href=/w/a ><p integrity=x>`},
		{"escaped style", "text/html", `<p style="font:&quot;A&quot;;x:url(&quot;a(1)'?b&amp;c&quot;)">`,
			`<p style="font:&quot;A&quot;;x:url(&quot;/w/a\(1\)\&#39;?b&amp;c&quot;)">`},
		{"refresh", "text/html", `<meta http-equiv=refresh content="5;url=a">`, `<meta http-equiv=refresh content="5;url=/w/a">`},
		{"style sheet", "text/css", `@import 'a';p{x:url( b#c )}`, `@import '/w/a';p{x:url( /w/b#c )}`},
		{"true declaration stays", "text/html", in("gbk", `<meta charset=GB2312>`+chinese), in("gbk", `<meta charset=GB2312>`+chinese)},
		{"false declaration", "text/html", in("gbk", `<meta charset=utf-8>`+chinese), in("gbk", `<meta charset=gb18030>`+chinese)},
		{"charset only in the header", "text/html; charset=latin1", "<!doctype html>\n<html><head><title>caf\xe9",
			"<!doctype html>\n<html><head><meta charset=\"windows-1252\"><title>caf\xe9"},
		{"style sheet's charset", "text/css; charset=utf-8", `p{content:"é"}`, `@charset "utf-8";p{content:"é"}`},
		{"UTF-16", "text/html", in("utf-16be", "\uFEFF<a href=a>é"), "\uFEFF<a href=/w/a>é"},
		{"not a page", "image/png", "\x89PNG<a href=a>", "\x89PNG<a href=a>"},
	}
	for _, test := range tests {
		t.Run(test.name, func(t *testing.T) {
			p, err := Read(strings.NewReader(test.body), "http://example.com/", test.contentType)
			if err != nil {
				t.Fatal(err)
			}
			got := p.Rewrite(RewriteOptions{Link: func(l Mention) string { return "/w" + strings.TrimPrefix(l.URL, "http://example.com") }})
			if string(got) != test.want {
				t.Errorf("got  %q\nwant %q", got, test.want)
			}
		})
	}
}

func FuzzRewrite(f *testing.F) {
	f.Add(`<base href=x><meta charset=a http-equiv=refresh content="0;url=b"><p style="x:url('c')" crossorigin>é`, true)
	f.Add(`@charset "gbk";@import "a";p{x:url(\28 b`, false)
	f.Fuzz(func(t *testing.T, body string, isHTML bool) {
		contentType := "text/css"
		if isHTML {
			contentType = "text/html"
		}
		p, err := Read(strings.NewReader(body), testURL, contentType)
		if err != nil {
			t.Fatal(err)
		}
		got := p.Rewrite(RewriteOptions{Link: func(Mention) string { return "TARGET" }, Head: "<hr>"})
		if n := bytes.Count(got, []byte("TARGET")); n < len(p.refs) {
			t.Errorf("%d of %d links rewritten in %q", n, len(p.refs), got)
		}
	})
}

// Whatever a URL holds and wherever it is put, the finder reads it back.
func TestRewrittenLinksReadBack(t *testing.T) {
	const body = `<a href=x><a href='x'><img srcset="x 2x" style=x:url(x)><p style='x:url("x")'><style>@import 'x';p{x:url(x)}</style>`
	rapid.Check(t, func(t *rapid.T) {
		url := "http://example.com/" + pieces("a", "(", ")", "'", "&amp;", "&", ",a", ";", "=", "%22").Draw(t, "path")
		p, err := Read(strings.NewReader(body), testURL, "text/html")
		if err != nil {
			t.Fatal(err)
		}
		rewritten := p.Rewrite(RewriteOptions{Link: func(Mention) string { return url }})
		links, err := Links(bytes.NewReader(rewritten), testURL, "text/html")
		if want := []Link{{URL: url, Kind: Navigation}, {URL: url, Kind: Requisite}}; err != nil || !slices.Equal(links, want) {
			t.Fatalf("%s has links %v, %v", rewritten, links, err)
		}
	})
}

func TestRewriteOffersWhatIsStored(t *testing.T) {
	for _, test := range []struct{ name, body, want string }{
		{"candidates", `<img src=a srcset="no 1x, b 2x, no2 3x">`, `<img src=/w/a srcset="/w/b 2x, ">`},
		{"no candidate", `<img srcset=no src=a><img src=no srcset="no, no2 2x">`, `<img  src=/w/a><img src=/w/no srcset="">`},
		{"picture", `<picture><source srcset="no" type=image/avif><source srcset="b"><img src=a></picture>`,
			`<picture><source  type=image/avif><source srcset="/w/b"><img src=/w/a></picture>`},
		{"only a candidate", `<img src=no srcset="b 2x"><picture><source srcset=c media=print><img src=no></picture><img src=no>`,
			`<img src=/w/b srcset="/w/b 2x"><picture><source srcset=/w/c media=print><img src=/w/c></picture><img src=/w/no>`},
		{"data", `<p data-a=a.png data-b=no.png data-src=no onclick="f('a.png')">`,
			`<p data-a=/w/a.png data-b=no.png data-src=/w/no onclick="f('a.png')">`},
		{"policy", `<meta content="default-src a.test" HTTP-EQUIV="Content-Security-Policy">`, `<meta content="default-src a.test" >`},
		{"srcdoc", `<iframe srcdoc='<img src="a?b&amp;amp;c">&eacute;' id=x></iframe><iframe srcdoc="<p>">`,
			`<iframe srcdoc="&lt;img src=&#34;/w/a?b&amp;amp;c&#34;&gt;&#233;" id=x></iframe><iframe srcdoc="<p>">`},
		{"forms", `<form action=a><button formaction=b formmethod=POST></form><form method=post action=c><button formaction=d>`,
			`<form action=/w/a><button formaction=b formmethod=POST></form><form method=post action=c><button formaction=d>`},
	} {
		t.Run(test.name, func(t *testing.T) {
			p, err := Read(strings.NewReader(test.body), "http://example.com/", "text/html")
			if err != nil {
				t.Fatal(err)
			}
			got := p.Rewrite(RewriteOptions{
				Stored: func(m Mention) bool { return !strings.Contains(m.URL, "/no") },
				Link: func(m Mention) string {
					if m.Method == http.MethodPost {
						return ""
					}
					return "/w" + strings.TrimPrefix(m.URL, "http://example.com")
				},
			})
			if string(got) != test.want {
				t.Errorf("got  %s\nwant %s", got, test.want)
			}
		})
	}
}

func TestHeadComesBeforeScripts(t *testing.T) {
	p, err := Read(strings.NewReader(`<!doctype html><head><script src=a></script><p>`), testURL, "text/html")
	if err != nil {
		t.Fatal(err)
	}
	got := p.Rewrite(RewriteOptions{Head: "HEAD", Link: func(Mention) string { return "" }})
	if want := `<!doctype html><head>HEAD<script src=a></script><p>`; string(got) != want {
		t.Errorf("got %s", got)
	}
}
