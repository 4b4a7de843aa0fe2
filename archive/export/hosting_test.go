package export

import (
	"encoding/xml"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"sitewarc/fixtures/handmade"
)

func sitemapOf(t *testing.T, dir, name string) []string {
	t.Helper()
	var sitemap struct {
		Items []struct {
			Location string `xml:"loc"`
		} `xml:",any"`
	}
	must(t, xml.Unmarshal([]byte(readFile(t, dir, name)), &sitemap))
	var urls []string
	for _, item := range sitemap.Items {
		urls = append(urls, item.Location)
	}
	return urls
}

func TestCopyForHosting(t *testing.T) {
	dir, _, report := exported(t, Options{Format: Site, BaseURL: "https://new/old"}, records{
		{URL: "http://www.h/blog/", Body: "<img src=/logo.gif><img src=//cdn/a.gif><a href=view.php?a=1&amp;b=2>"},
		{URL: "http://www.h/blog/index.html", Year: 2009, Body: "another page"},
		{URL: "http://www.h/blog/view.php?a=1&b=2", Body: "<a href=./>"},
		{URL: "http://www.h/blog/gone", Status: 301, Header: "Location: view.php?a=1&b=2\r\n"},
		{URL: "http://www.h/blog/sitemap.xml", Type: "text/xml", Body: "<urlset/>"},
		{URL: "http://www.h/blog/_worker.js", Type: "text/javascript"},
		{URL: "http://www.h/logo.gif", Type: "image/gif"},
		{URL: "http://cdn/a.gif", Type: "image/gif"},
	})
	if got, want := readFile(t, dir, IndexFile),
		"<img src=_hosts/www.h/logo.gif><img src=_hosts/cdn/a.gif><a href=view@a=1&amp;b=2.php.html>"; got != want {
		t.Errorf("the home page, %s, is %s", report.MainPage, got)
	}
	if got := readFile(t, dir, "view@a=1&b=2.php.html"); got != "<a href=index.html>" {
		t.Errorf("a page links home with %s", got)
	}
	if _, err := os.Stat(filepath.Join(dir, "_worker.js")); err == nil {
		t.Error("a host would run the site's _worker.js")
	}
	if urls := sitemapOf(t, dir, SitemapFile); len(urls) != 3 || !slices.Contains(urls, "https://new/old/") ||
		!slices.Contains(urls, "https://new/old/view@a=1&b=2.php.html") {
		t.Errorf("the sitemap has %q", urls)
	}
	rules := strings.Split(readFile(t, dir, RedirectsFile), "\n")
	for _, want := range []string{
		"/blog/ https://new/old/ 301",
		"/blog/view.php a=1 b=2 https://new/old/view@a=1&b=2.php.html 301!",
		"/blog/gone https://new/old/view@a=1&b=2.php.html 301",
		"/logo.gif https://new/old/_hosts/www.h/logo.gif 301",
	} {
		if !slices.Contains(rules, want) {
			t.Errorf("%q is not among %q", want, rules)
		}
	}
}

func TestNoRedirectHidesAFile(t *testing.T) {
	dir, _, _ := exported(t, Options{Format: Site, BaseURL: "https://h/"}, records{
		{URL: "http://h/"}, {URL: "http://h/index.html"}, {URL: "http://h/a.html"}, {URL: "http://h/d/"},
		{URL: "http://h/d", Status: 301, Header: "Location: d/\r\n"},
		{URL: "http://h/sitemap.xml", Type: "text/xml", Body: "<urlset/>"},
		{URL: "http://h/?p=1"},
	})
	if got := readFile(t, dir, RedirectsFile); got != "/ p=1 https://h/index@p=1.html 301!\n" {
		t.Errorf("the redirects are:\n%s", got)
	}
}

func TestMainPage(t *testing.T) {
	in := records{
		{URL: "http://h/", Status: 302, Header: "Location: /wiki/Main_Page\r\n"},
		{URL: "http://h/wiki/A", Body: "a"},
		{URL: "http://h/wiki/Main_Page", Body: "<a href=A>"},
		{URL: "http://ads/", Body: "a frame"},
	}
	for given, want := range map[string]string{"": "<a href=A.html>", "h": "<a href=wiki/A.html>", "https://h/wiki/A": "a", "ads": "a frame"} {
		dir, _, _ := exported(t, Options{Format: Site, BaseURL: "https://new/", MainPage: given}, in)
		if got := readFile(t, dir, IndexFile); got != want {
			t.Errorf("given %q, the home page is %s", given, got)
		}
	}
	o := Options{Format: WACZ, MainPage: "h/absent", Output: filepath.Join(t.TempDir(), "a.wacz")}
	if _, err := Export(t.Context(), handmade.Open(t, handmade.WARC(t, in...)), o); !errors.Is(err, ErrNoMainPage) {
		t.Errorf("got %v", err)
	}
}

func TestLongSitemapIsSplit(t *testing.T) {
	dir := t.TempDir()
	out, err := openFolder(dir)
	must(t, err)
	defer out.Close()
	must(t, (&hosting{baseURL: "https://h/"}).writeSitemap(out, func(yield func(listedPage, error) bool) {
		for range pagesPerSitemap + 1 {
			yield(listedPage{File: "a.html", Timestamp: "20000101000000"}, nil)
		}
	}))
	if got := sitemapOf(t, dir, SitemapFile); !slices.Equal(got, []string{"https://h/_sitemap-1.xml", "https://h/_sitemap-2.xml"}) {
		t.Errorf("the sitemap lists %q", got)
	}
	if got := sitemapOf(t, dir, "_sitemap-2.xml"); !slices.Equal(got, []string{"https://h/a.html"}) {
		t.Errorf("its second part lists %q", got)
	}
}
