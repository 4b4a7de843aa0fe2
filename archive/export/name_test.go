package export

import (
	"maps"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
	"unicode/utf8"

	"golang.org/x/text/unicode/norm"
	"pgregory.net/rapid"

	"sitewarc/archive/reader"
	"sitewarc/archive/weburl"
	"sitewarc/cdxj"
)

// awkwardPaths are those that other tools lose, merge or let out of the folder.
func awkwardPaths() []string {
	query := "/q?" + strings.Repeat("x", 399)
	return []string{
		"/", "/index.html", "/blog", "/blog/", "/index.php", "/index.php/forum", "/Case", "/case", query + "a", query + "b",
		"/" + strings.Repeat("%E0%B8%81", 100), "/aux.html", "/end.", "/end", "/caf%E9", "/caf%25E9", "/caf%C3%A9", "/cafe%CC%81",
		"/%2e%2e/x", "/../../x", "/a%2Fb", "/a/b", "/a//b", "/a%5C..%5Cb", "/x%00%0A%1B", strings.Repeat("/deep", 500),
	}
}

// planned returns the names that a plan gives to URLs added in this order.
func planned(t rapid.TB, urls []string) map[string]string {
	p := newPlan("", &captureCodec{})
	defer p.sorter.Close()
	for _, url := range urls {
		u, _ := weburl.Split(url)
		c := reader.Capture{Line: cdxj.Line{Key: cdxj.Key(url), Timestamp: "20000101000000", URL: url}}
		if err := p.add(wishOf(c, nameOf(u), url)); err != nil {
			t.Fatal(err)
		}
	}
	names := map[string]string{}
	for f, err := range p.files() {
		if err != nil {
			t.Fatal(err)
		}
		names[f.URL] = f.name
	}
	return names
}

func TestNamesAreTheSitesOwn(t *testing.T) {
	want := map[string]string{
		"https://example.com/":                    "example.com/index.html",
		"http://example.com:8080/wiki/Main_Page":  "example.com_8080/wiki/Main_Page",
		"http://example.com/s.css?ver=1":          "example.com/s@ver=1.css",
		"http://example.com/%E4%B8%AD%20x/a.html": "example.com/中 x/a.html",
		"http://example.com/caf%e9":               "example.com/caf%E9",
		"http://example.com/aux.html":             "example.com/aux_.html",
		"http://example.com/~ann/.plan":           "example.com/~ann/.plan",
		"http://example.com/blog":                 "example.com/blog~",
		"http://example.com/blog/":                "example.com/blog/index.html",
		"http://index.html/":                      "%69ndex.html/index.html",
	}
	for url, got := range planned(t, slices.Collect(maps.Keys(want))) {
		if likeTag.ReplaceAllString(got, "~") != want[url] {
			t.Errorf("%s is named %s, want %s", url, got, want[url])
		}
	}
}

func TestEveryURLGetsItsOwnPortableName(t *testing.T) {
	unportable := regexp.MustCompile(`(?i)[\x00-\x1f\x7f\\:*?"<>|]|[. ]$|^(con|prn|aux|nul|com\d|lpt\d)(\.|$)`)
	pieces := rapid.SampledFrom([]string{
		"/", "/", "a", "A", ".", "..", "%2e", "%2F", "%20", "?", "@", "index.html", ".html", "nul", "%C3%A9", "e%CC%81", "%E9", "%",
		":", "*", "~0123456789abcdef", strings.Repeat("x", 118),
	})
	urls := rapid.Custom(func(t *rapid.T) string {
		origin := rapid.SampledFrom([]string{"http://h", "https://h", "http://h:81", "http://h_81", "http://..", "http://[::1]"}).Draw(t, "origin")
		return origin + "/" + strings.Join(rapid.SliceOfN(pieces, 0, 5).Draw(t, "path"), "")
	})
	rapid.Check(t, func(t *rapid.T) {
		all := rapid.SliceOfN(urls, 0, 60).Draw(t, "urls")
		for _, p := range awkwardPaths() {
			all = append(all, "http://h"+p)
		}
		all = slices.Compact(slices.Sorted(slices.Values(all)))
		names := planned(t, all)
		if len(names) != len(all) || !maps.Equal(names, planned(t, rapid.Permutation(all).Draw(t, "order"))) {
			t.Fatal("a URL is lost, or the names depend on the order")
		}
		files, folders := map[string]string{}, map[string]bool{}
		for url, name := range names {
			if !filepath.IsLocal(name) || path.Clean(name) != name || len(name) > 768 || !utf8.ValidString(name) {
				t.Fatalf("%s is named %q", url, name)
			}
			for segment := range strings.SplitSeq(name, "/") {
				if len(segment) > 200 || unportable.MatchString(segment) {
					t.Fatalf("%s has %q in its name", url, segment)
				}
			}
			onMacOS := norm.NFC.String(strings.ToLower(name))
			if other, taken := files[onMacOS]; taken {
				t.Fatalf("%s and %s share %q", url, other, name)
			}
			files[onMacOS] = url
			for dir := path.Dir(onMacOS); dir != "."; dir = path.Dir(dir) {
				folders[dir] = true
			}
		}
		for name, url := range files {
			if folders[name] {
				t.Fatalf("%s is named as the folder %q", url, name)
			}
		}
	})
}
