package page

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"sitewarc/archive/weburl"
)

const testURL = "http://example.com/dir/page.html"

// in returns s in the given charset.
func in(charset, s string) string { return labelled(charset).encode(s) }

func TestLinks(t *testing.T) {
	tests := []struct{ name, contentType, body, want string }{
		{"kinds", "text/html",
			`<a href=a><img src="b"><IFRAME SRC='c'></iframe><frame src=d><meta http-equiv=Refresh content="0; URL='e'">`,
			"navigation a|requisite b|frame c|frame d|refresh e"},
		{"link relations", "text/html",
			`<link rel="alternate stylesheet" href=a><link href=b rel="Shortcut Icon"><link rel=canonical href=c>
			<link rel=next href=d><link rel=alternate href=e><link rel=preconnect href=f><form action=g><link rel=search href=h>`,
			"requisite a|requisite b|navigation c|navigation d|navigation e|navigation h"},
		{"applets", "text/html", `<applet code=a archive=b></applet><applet codebase=c code=d></applet>`, "requisite a|requisite b"},
		{"media", "text/html",
			`<body background=a><video poster=b><source src=c></video><embed src=d><object data=e><param name=movie value=f>
			<param name=quality value=high><img data-src=g><svg><use xlink:href="h#i"/><image href="j"/></svg>`,
			"requisite a|requisite b|requisite c|requisite d|requisite e|requisite f|requisite g|requisite h|requisite j"},
		{"srcset", "text/html", `<img srcset=" a, b,c 2x,d 3x , data:image/gif;base64,AA 4x">`,
			"requisite a|requisite b,c|requisite d"},
		{"the first base counts everywhere", "text/html", `<a href=a><base href="../x/"><base href=/y/><a href=b>`,
			"navigation /x/a|navigation /x/b"},
		{"fragments and repeats", "text/html", `<a href="t#c1"><a href="t#c2"><a href="#top"><a href="">`, "navigation t"},
		{"other schemes", "text/html", `<a href="mailto:a@b"><a href=" javascript:x()"><img src="data:,x"><a href="http://[">`, ""},
		{"not markup", "text/html", `<!-- <img src=a> --><script>"<img src=b>"</script><textarea><img src=c></textarea>`, ""},
		{"fallback content", "text/html", `<noscript><img src=a></noscript><noframes><a href=b></noframes>`,
			"requisite a|navigation b"},
		{"character references", "text/html", `<a href="a?b=1&amp;c=2&copy=3&#38;d#e">`, "navigation a?b=1&c=2&copy=3&d"},
		{"white space", "text/html", "<a href=\"\n d.php?t=a b \"><a href='x\ny\\z'>", "navigation d.php?t=a%20b|navigation xy/z"},
		{"escapes stay", "text/html", `<a href="caf%e9/%2520/100%?w=%EA%ee">`, "navigation caf%e9/%2520/100%?w=%EA%ee"},
		{"hosts", "text/html", `<a href="//u:p@例え.JP:80"><a href="HTTPS://B.com:8443/../a">`,
			"navigation http://xn--r8jz45g.jp/|navigation https://b.com:8443/a"},
		{"path in UTF-8, query in the page's charset", "text/html; charset=gb2312", in("gbk", `<a href="中?q=中文&amp;r">`),
			"navigation %E4%B8%AD?q=%D6%D0%CE%C4&r"},
		{"query beyond the charset", "text/html; charset=latin1", `<a href="?q=&eacute;&#20013;">`,
			"navigation page.html?q=%E9%26%2320013%3B"},
		{"UTF-16", "text/html", in("utf-16le", "\uFEFF<a href='?q=é'>"), "navigation page.html?q=%C3%A9"},
		{"inline styles", "text/html", `<style>@import "a"; p{background:URL( b )}</style><p style="x:url(&quot;c&quot;)">url(d)`,
			"requisite a|requisite b|requisite c"},
		{"style sheet", "text/css", `@namespace s url(no); @import /**/ url('a') screen; /* url(no) */
			p{content:"no";src:url(b\).woff?#iefix) format("no");fill:url(#no);x:image-set("c" 1x type("no"), url(\64 ) 2x);y:url(e f)}`,
			"requisite a|requisite b).woff?|requisite c|requisite d|requisite e%20f"},
		{"trail byte like a backslash", "text/css; charset=shift_jis", in("sjis", `p{font:"表";background:url("a")}`), "requisite a"},
		{"sniffed", "", `<html><img src=a>`, "requisite a"},
		{"plain text", "text/plain", `<html><img src=a>`, ""},
		{"image labelled as HTML", "text/html", "GIF89a\x00\x00<img src=a>", ""},
		{"URL past the limit", "text/html", `<a href="` + strings.Repeat("x", weburl.MaxSize) + `"><a href=a>`, "navigation a"},
	}
	for _, test := range tests {
		t.Run(test.name, func(t *testing.T) {
			links, err := Links(strings.NewReader(test.body), testURL, test.contentType)
			if err != nil {
				t.Fatal(err)
			}
			var got []string
			for _, l := range links {
				short := strings.TrimPrefix(strings.TrimPrefix(l.URL, "http://example.com"), "/dir/")
				got = append(got, fmt.Sprint(l.Kind, " ", short))
			}
			if got := strings.Join(got, "|"); got != test.want {
				t.Errorf("got  %s\nwant %s", got, test.want)
			}
		})
	}
}

func TestStyleSheetSentAsPlainText(t *testing.T) {
	links, err := Links(strings.NewReader("p{x:url(a)}"), "http://example.com/s.css?v=1", "text/plain")
	if want := []Link{{URL: "http://example.com/a", Kind: Requisite}}; err != nil || !slices.Equal(links, want) {
		t.Errorf("got %v, %v; want %v", links, err, want)
	}
}

type endless struct{}

func (endless) Read(p []byte) (int, error) {
	return copy(p, strings.Repeat("x", min(len(p), 4096))), nil
}

func TestPageLimit(t *testing.T) {
	if _, err := Links(endless{}, testURL, "text/html"); !errors.Is(err, ErrTooLarge) {
		t.Errorf("got %v, want ErrTooLarge", err)
	}
	if _, err := Links(endless{}, testURL, "video/mp4"); err != nil {
		t.Errorf("a video was read for links: %v", err)
	}
}

func TestResolve(t *testing.T) {
	for _, test := range [][3]string{
		{testURL, "../\xD6\xD0?\xCE\xC4#x", "http://example.com/%D6%D0?%CE%C4"},
		{testURL, "", testURL},
		{testURL + "?a", "./?b", "http://example.com/dir/?b"},
		{"", "HTTP://Example.com:80", "http://example.com/"},
		{"", "http://example.com/中 文", "http://example.com/%E4%B8%AD%20%E6%96%87"},
		{"", "example.com/a", ""},
		{testURL, "ftp://example.com/", ""},
	} {
		if got, err := weburl.Resolve(test[0], test[1]); got != test[2] || (err != nil) != (got == "") {
			t.Errorf("Resolve(%q, %q) = %q, %v; want %q", test[0], test[1], got, err, test[2])
		}
	}
}

// pieces generates strings made of the given pieces.
func pieces(p ...string) *rapid.Generator[string] {
	return rapid.Map(rapid.SliceOfN(rapid.SampledFrom(p), 0, 14), func(s []string) string { return strings.Join(s, "") })
}

func BenchmarkLinks(b *testing.B) {
	row := `<tr class="row"><td><a href="./viewtopic.php?t=%d&amp;start=20" class="title">A topic of some length</a></td>` +
		`<td><img src="/images/icon.gif" alt=""> Posted by somebody, some time ago, with a summary of the post.</td></tr>`
	var page strings.Builder
	for i := range 100 {
		fmt.Fprintf(&page, row, i)
	}
	b.SetBytes(int64(page.Len()))
	for b.Loop() {
		if _, err := Links(strings.NewReader(page.String()), testURL, "text/html; charset=utf-8"); err != nil {
			b.Fatal(err)
		}
	}
}
