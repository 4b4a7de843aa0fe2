package scope_test

import (
	"strings"
	"testing"
	"unicode/utf16"

	"sitewarc/archive/layout"
	"sitewarc/fetch/scope"
)

func TestParseSeed(t *testing.T) {
	for text, want := range map[string][2]string{
		"http://hi.baidu.com/xxxx/":   {"http://hi.baidu.com/xxxx/", "hi.baidu.com_xxxx"},
		"Example.COM":                 {"http://example.com/", "example.com"},
		"example.com/Blog/*":          {"http://example.com/Blog/", "example.com_blog"},
		"localhost:8080/a?b=1#c":      {"http://localhost:8080/a?b=1", "localhost_8080_a"},
		"https://u:p@example.com:443": {"https://example.com/", "example.com"},
		"bücher.example":              {"http://xn--bcher-kva.example/", "xn--bcher-kva.example"},
		"example.com/a:b/%2e%2e%2fx.": {"http://example.com/a:b/%2e%2e%2fx.", "example.com_a-b_.._x"},
		"con.example":                 {"http://con.example/", "_con.example"},
		"static":                      {"http://static/", "_static"},
		"[::1]:81":                    {"http://[::1]:81/", "1-_81"},
	} {
		seed, err := scope.ParseSeed(text)
		if got := [2]string{seed.String(), layout.SiteID(seed.URL)}; got != want || err != nil {
			t.Errorf("%q gives %q, %v; want %q", text, got, err, want)
		}
	}
	for _, text := range []string{
		"", "http://", "http:/example.com", "ftp://example.com/", "mailto:a@example.com", "two words", "example.com:99999", "/only/a/path",
		"*.example.com", "https://web.archive.org/web/2005/http://example.com/", "example.com/" + strings.Repeat("x", 70_000),
	} {
		if seed, err := scope.ParseSeed(text); err == nil {
			t.Errorf("%.50q gives %v", text, seed)
		}
	}
}

func TestSiteIDsStayShortAndApart(t *testing.T) {
	seen := map[string]bool{}
	long := "example.com/" + strings.Repeat("x", 300)
	for _, text := range []string{long + "a", long + "b", "example.com/中文", "example.com/日本", "example.com/%D6%D0", "example.com/%CE%C4"} {
		seed, _ := scope.ParseSeed(text)
		id := layout.SiteID(seed.URL)
		if len(id) > 80 || seen[id] || !strings.HasPrefix(id, "example.com_") {
			t.Errorf("%.50q gives %q", text, id)
		}
		seen[id] = true
	}
}

func TestReadSeeds(t *testing.T) {
	const clean = "# sites\na.example\n\n  http://b.example/x/#top \t# why\n"
	wide := []byte{0xff, 0xfe}
	for _, unit := range utf16.Encode([]rune(clean)) {
		wide = append(wide, byte(unit), byte(unit>>8))
	}
	for name, text := range map[string]string{
		"clean": clean, "CRLF": strings.ReplaceAll(clean, "\n", "\r\n"), "CR": strings.ReplaceAll(clean, "\n", "\r"),
		"BOM": "\ufeff" + clean, "UTF-16": string(wide), "pasted": "\"a.example\"\u00a0\n\u200bb.example/x/",
		"table":              "url,note\na.example,\"two\nlines, too\"\n,\nhttp://b.example/x/,old\n",
		"table with a title": "Sites to save;\n;\nNote;URL\nx, y;a.example\n\"z\";\"b.example/x/\"\n",
		"table with tabs":    "\"Seed\"\tnote\na.example\t\nb.example/x/\twhy\n",
		"padded":             "a.example,,\n,,\nb.example/x/,,\n",
	} {
		seeds, err := scope.ReadSeeds(strings.NewReader(text))
		if err != nil || len(seeds) != 2 || seeds[0].String() != "http://a.example/" || seeds[1].String() != "http://b.example/x/" {
			t.Errorf("%s: %v, %v", name, seeds, err)
		}
	}
	for text, want := range map[string]string{
		"a.example\r\n\r\na.example/ b.example/": "line 3", "# none\n": "no URL",
		"http://a.example/blog,old":                  "line 1: it may be a URL with a note",
		"b.example\nhttp://a.example/blog/;old":      "line 2: it may be a URL with a note",
		"ftp://a.example\nb.example\nsites\n":        "path/\nline 3",
		"# list\nurl,note\na.example/1,2.html,old\n": "line 3: it has more cells",
		"url,note\na.example,\"open\nb.example,x\n":  "line 2",
	} {
		if _, err := scope.ReadSeeds(strings.NewReader(text)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q: %v, want %q", text, err, want)
		}
	}
}

func TestSeedsKeepTheirOwnCommas(t *testing.T) {
	const want = "http://a.example/0,1518.html?t=1;all"
	for _, text := range []string{want + "\nb.example", "url\n" + want, `"` + want + `"`, "url,note\n\"" + want + "\",old"} {
		if seeds, err := scope.ReadSeeds(strings.NewReader(text)); err != nil || seeds[0].String() != want {
			t.Errorf("%q gives %v, %v", text, seeds, err)
		}
	}
}
