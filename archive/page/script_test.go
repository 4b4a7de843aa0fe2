package page

import (
	"errors"
	"fmt"
	"reflect"
	"slices"
	"strings"
	"testing"
)

// describe writes links as "kind source url flags|...".
func describe(links []Link) string {
	var parts []string
	for _, l := range links {
		part := fmt.Sprint(l.Kind, " ", []string{"markup", "data", "handler", "script"}[l.From], " ",
			strings.TrimPrefix(strings.TrimPrefix(l.URL, "http://example.com"), "/dir/"))
		if l.NoFollow {
			part += " nofollow"
		}
		if l.Action {
			part += " action"
		}
		parts = append(parts, part)
	}
	return strings.Join(parts, "|")
}

func TestLinksBeyondMarkup(t *testing.T) {
	tests := []struct{ name, contentType, body, want string }{
		{"previews", "text/html", `<meta property="og:image" content="/a"><meta name=twitter:image content=b>
			<meta property=og:image:width content=300><meta name=description content=c.png>`, "requisite data /a|requisite data b"},
		{"data attributes", "text/html", `<div data-bg="a.JPG?w=3" data-a-very-long-name-for-the-large-file=//cdn.test/b.webp
			data-style="url('c.png')" data-caption="see d.png" data-json='{"u":"e.png"}' data-url="f.php?g.png" data-t="{n}.png"
			data-host="http://h.gif">`, "requisite data a.JPG?w=3|requisite data http://cdn.test/b.webp|requisite data c.png"},
		{"srcdoc", "text/html", `<base href=/x/><iframe srcdoc="<img src=&quot;a?b&amp;amp;c&quot;><iframe srcdoc='<base href=y/><a href=d>'>">
			</iframe><a href=e>`, "navigation markup /x/e|requisite markup /x/a?b&c|navigation markup /x/y/d"},
		{"handlers", "text/html", `<td onclick="location.href='a'" onmouseover="swap('menu','','b.gif',1)"
			ONDBLCLICK="popup(&quot;c.php?d=1&amp;e&quot;, 'width=3')"><p onclick="window.open('f g'); go('\/h\u0069')">`,
			"navigation handler a|requisite handler b.gif|navigation handler c.php?d=1&e|navigation handler f%20g|navigation handler /hi"},
		{"not URLs in handlers", "text/html", `<p onclick="location='a.php?id='+id; f(x+'.html', '.gif', 'menu.item', 'example.com', '/');
			location='#top'; s.replace('x', /'b.html'/); alert('See c.html') // 'd.html'">`, ""},
		{"javascript: links", "text/html", `<a href="JavaScript:void(show('a%20b', %22c.html%22))"><a href="javascript:void(0)">`,
			"navigation handler c.html"},
		{"links to be careful with", "text/html", `<a rel="external NoFollow" href=a><a href=b data-method=delete>
			<a href=c onclick="return confirm('Sure?')"><a href=d data-method=get>`,
			"navigation markup a nofollow|navigation markup b action|navigation markup c action|navigation markup d"},
		{"import map and inline module", "text/html", `<script type=importmap>{"imports": {"lib": "./a.js", "x/": "/x/"},
			"scopes": {"/s/": {"lib": "./b.js"}}}</script><script type=module>import "lib"; import y from "x/y/z.js"; import "none"
			new Worker("w.js")</script><script type=text/template>import "./no.js"</script>`,
			"requisite script a.js|requisite script b.js|requisite script /x/y/z.js|requisite script w.js"},
		{"module", "text/javascript", "import{a}from'./a.js';export*from\"../b.js\";import d,* as e from 'bare';x=/[\"'`]/g;y=x/2;" +
			"import(`./c.js`);import(`./${n}.js`);import('./d'+n);new URL('e.wasm',import.meta.url);new URL('/no',location);" +
			"/* import './no.js' */Array.from('./no');s=\"import './no.js'\";importScripts('f.js','g.js');f('h.js');import'./i.js'",
			"requisite script a.js|requisite script /b.js|requisite script c.js|requisite script e.wasm|" +
				"requisite script f.js|requisite script g.js|requisite script i.js"},
		{"script with errors", "application/x-javascript", "\uFEFF@ 1x 'open\nimport './a.js'", "requisite script a.js"},
		{"manifest", "application/manifest+json", `{"start_url": "/?app", "icons": [{"src": "a.png"}, 7],
			"shortcuts": [{"url": "b", "icons": [{"src": "c.png"}]}]}`,
			"navigation script /?app|navigation script b|requisite script a.png|requisite script c.png"},
		{"other JSON", "application/json", `{"icons": [{"src": "a.png"}]}`, ""},
	}
	for _, test := range tests {
		t.Run(test.name, func(t *testing.T) {
			links, err := Links(strings.NewReader(test.body), testURL, test.contentType)
			if got := describe(links); err != nil || got != test.want {
				t.Errorf("got  %s, %v\nwant %s", got, err, test.want)
			}
		})
	}
}

func summarize(t *testing.T, body, contentType string) Summary {
	t.Helper()
	s, err := Summarize(strings.NewReader(body), testURL, contentType)
	if err != nil {
		t.Fatal(err)
	}
	return s
}

func TestWorkersOfAScriptFile(t *testing.T) {
	s := summarize(t, `new Worker("a.js", {}); navigator.serviceWorker.register("/b.js"); new Worker(new URL("c.js", import.meta.url))`,
		"text/javascript")
	if !slices.Equal(s.Workers, []string{"a.js", "/b.js"}) || describe(s.Links) != "requisite script c.js" {
		t.Errorf("got workers %q and links %s", s.Workers, describe(s.Links))
	}
}

func TestMeta(t *testing.T) {
	for body, want := range map[string]Meta{
		`<meta name=ROBOTS content="NoIndex,follow"><meta name=generator content="A &amp; B"><meta content=C name=generator>`: {
			NoIndex: true, Generators: []string{"A & B", "C"},
		},
		`<meta name=robots content=none><meta name=robots content=noarchive>`: {NoIndex: true, NoFollow: true},
		`<link rel=canonical href="a?b&amp;c">`:                               {Canonical: "a?b&c"},
		`<meta name=keywords content=nofollow>`:                               {},
	} {
		if got := summarize(t, body, "text/html").Meta; !reflect.DeepEqual(got, want) {
			t.Errorf("%s gives %+v", body, got)
		}
	}
}

func TestNeedsScripts(t *testing.T) {
	prose := strings.Repeat("Some words to read. ", 5)
	for body, want := range map[string]bool{
		`<title>` + prose + `</title><div id=app>Loading…</div><script src=a.js></script>`:                   true,
		`<noscript><meta http-equiv=refresh content="0;url=a">` + prose + `</noscript><script type=module>x`: true,
		`<script src=a.js></script><p>` + prose:                                                              false,
		`<p>Short.<script type=application/ld+json>{}</script>`:                                              false,
		`<script>x()</script><frameset><frame src=a></frameset>`:                                             false,
		`<script>x()</script><meta http-equiv=refresh content="0;url=a">`:                                    false,
	} {
		if got := summarize(t, body, "text/html").NeedsScripts; got != want {
			t.Errorf("%s gives %t", body, got)
		}
	}
}

func TestLinkLimits(t *testing.T) {
	nested := "<img src=a>"
	for range maxSrcdocDepth + 1 {
		nested = `<iframe srcdoc="` + escapeAttribute([]byte(nested)) + `">`
	}
	for _, test := range []struct {
		contentType, body string
		want              error
	}{
		{"text/css", "p{x:url(first)" + strings.Repeat("url(a)", MaxLinks), ErrTooManyLinks},
		{"text/html", `<img src=/dir/first><base href=/` + strings.Repeat("x", 30_000) + "/>" + strings.Repeat("<img src=a>", 10_000),
			ErrLinksTooLong},
		{"text/html", "<img src=first>" + nested, ErrTooDeep},
	} {
		links, err := Links(strings.NewReader(test.body), testURL, test.contentType)
		if !errors.Is(err, test.want) || !IsCut(err) || len(links) == 0 || describe(links[:1]) != "requisite markup first" {
			t.Errorf("got %d links and %v, want the first and %v", len(links), err, test.want)
		}
	}
}
