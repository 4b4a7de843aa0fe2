package export

import (
	"net/url"
	"path"
	"regexp"
	"slices"
	"strings"
	"testing"

	"sitewarc/archive/reader"
)

// follow goes from a file along its first link, as often as there is one, and
// returns the content of the file where that ends.
func follow(t *testing.T, dir, name string) string {
	t.Helper()
	content := readFile(t, dir, name)
	link := regexp.MustCompile(`(?:href=|src=|url\()([^)>]+)`).FindStringSubmatch(content)
	if link == nil {
		return content
	}
	relative, err := url.PathUnescape(link[1])
	must(t, err)
	return follow(t, dir, path.Join(path.Dir(name), relative))
}

func TestSiteRewritesLinks(t *testing.T) {
	dir, _, report := exported(t, Options{Format: Site}, records{
		{URL: "http://h/d/p.php?id=1", Body: `<title>A &lt;b></title><base href="/"><link rel=stylesheet href="s.css?ver=1">` +
			`<link rel=stylesheet href="s.css?ver=2"><a href="moved#x"><a href=Case><a href=https://www.h/case/><a href=loop><a href=away>` +
			`<img src=//cdn/i><img src=lost.png><script src=j></script>`},
		{URL: "http://h/s.css?ver=1", Type: "text/css"},
		{URL: "http://h/s.css?ver=2", Type: "text/plain"},
		{URL: "http://h/moved", Status: 301, Header: "Location: zh%20%23/\r\n"},
		{URL: "http://h/loop", Status: 302, Header: "Location: /loop\r\n"},
		{URL: "http://h/zh%20%23/", Body: gbkPage},
		{URL: "http://h/Case"},
		{URL: "http://cdn/i", Type: "image/svg+xml", Body: "<svg/>"},
		{URL: "http://h/j", Type: "application/x-javascript"},
	})
	want := scriptPolicy + `<title>A &lt;b></title><base href="p@id=1.php.html"><link rel=stylesheet href="../s@ver=1.css">` +
		`<link rel=stylesheet href="../s@ver=2.css"><a href="../zh%20%23/index.html#x"><a href=../Case.html><a href=../Case.html>` +
		`<a href=http://h/loop><a href=http://h/away><img src=../../cdn/i.svg><img src=data:,;><script src=../j.js></script>`
	if got := readFile(t, dir, "h/d/p@id=1.php.html"); got != want {
		t.Errorf("got  %s\nwant %s", got, want)
	}
	if got, want := readFile(t, dir, "h/zh #/index.html"), strings.Replace(gbkPage, "utf-8", "gb18030", 1); got != want {
		t.Errorf("got %q, want %q", got, want)
	}
	if got := readFile(t, dir, MissingFile); got != `{"url":"http://h/lost.png"}`+"\n" || report.Missing != 1 {
		t.Errorf("%d missing: %s", report.Missing, got)
	}
	if index := readFile(t, dir, IndexFile); !regexp.MustCompile(`href="h/d/p@id=1.php.html".*>A &lt;b&gt;</a>.*2000-01-01`).MatchString(index) {
		t.Errorf("the index lacks the page:\n%s", index)
	}
}

func TestSiteGivesEachPageTheRequisitesOfItsDate(t *testing.T) {
	const styled, imports = "<link rel=stylesheet href=a.css>", "@import url(b.css);"
	in := records{
		{URL: "http://h/2001.html", Year: 2001, Body: styled},
		{URL: "http://h/2009.html", Year: 2009, Body: styled},
		{URL: "http://h/2010.html", Year: 2010, Body: "<img src=moved.png>"},
		{URL: "http://h/a.css", Year: 2005, Type: "text/css", Body: imports},
		{URL: "http://h/b.css", Year: 2005, Type: "text/css", Body: "p{x:url(i.png)} @import 'a.css';"},
		{URL: "http://h/moved.png", Year: 2005, Status: 301, Header: "Location: i.png\r\n"},
		{URL: "http://h/i.png", Year: 2000, Type: "image/png", Body: "first"},
		{URL: "http://h/i.png", Year: 2009, Status: 404, Body: "gone"},
		{URL: "http://h/i.png", Year: 2011, Type: "image/png", Body: "second"},
		{URL: "http://h/i.png", Year: 2020, Type: "image/png", Body: "third"},
	}
	want := map[string]string{"http://h/2001.html": "first", "http://h/2009.html": "second", "http://h/2010.html": "second"}
	for _, s := range []reader.Selection{{}, {At: "20101231000000"}, {AllVersions: true}, {Include: []*regexp.Regexp{regexp.MustCompile("html")}}} {
		dir, manifest, _ := exported(t, Options{Format: Site, Selection: s}, in)
		pages := 0
		for _, e := range manifest {
			if picture, isPage := want[e.URL]; isPage {
				if pages++; follow(t, dir, e.File) != picture {
					t.Errorf("with %+v, %s shows the %s picture, want the %s", s, e.URL, follow(t, dir, e.File), picture)
				}
			}
		}
		if pages != len(want) {
			t.Errorf("with %+v, %d pages are exported", s, pages)
		}
	}
}

func TestSiteTakesNoOtherFileForAPartialOne(t *testing.T) {
	dir, _, _ := exported(t, Options{Format: Site}, records{
		{URL: "http://h/p.html", Body: "<img src=Logo.gif>"},
		{URL: "http://h/Logo.gif", Type: "image/gif", Header: "Content-Length: 99\r\n", Body: "the start"},
		{URL: "http://h/logo.gif", Type: "image/gif", Body: "another"},
	})
	if got := follow(t, dir, "h/p.html"); got != "the start" {
		t.Errorf("the page shows %q", got)
	}
}

func TestSiteKnowsScriptsAndStylesByTheirUse(t *testing.T) {
	const script = `document.write("<img src=\"lost.gif\">")`
	dir, manifest, report := exported(t, Options{Format: Site}, records{
		{URL: "http://h/a.html", Body: "<script src=j.php></script>"},
		{URL: "http://h/b.html", Body: "<link rel=stylesheet href=s.php>"},
		{URL: "http://h/c.html", Body: "Warning: <img src=/i.gif>"},
		{URL: "http://h/j.php", Body: script},
		{URL: "http://h/s.php", Body: "@import url(t.php);"},
		{URL: "http://h/t.php", Type: "text/plain", Body: "p{x:url(/i.gif)}"},
		{URL: "http://h/i.gif", Type: "image/gif", Body: "picture"},
	})
	for _, e := range manifest {
		if e.URL == "http://h/j.php" && readFile(t, dir, e.File) != script {
			t.Errorf("%s holds %s", e.File, readFile(t, dir, e.File))
		}
	}
	if a, b := readFile(t, dir, "h/a.html"), readFile(t, dir, "h/b.html"); !strings.Contains(a, ".js>") || !strings.HasSuffix(b, ".css>") {
		t.Errorf("the pages are %s and %s", a, b)
	}
	if follow(t, dir, "h/b.html") != "picture" || follow(t, dir, "h/c.html") != "picture" || report.Missing != 0 {
		t.Errorf("a picture is missing: %+v", report)
	}
	if index := readFile(t, dir, IndexFile); strings.Contains(index, ".php") || !strings.Contains(index, "c.html") {
		t.Errorf("the index is:\n%s", index)
	}
}

func TestSiteFindsPathsInThePagesCharset(t *testing.T) {
	const gbk, sjis = "text/html; charset=gbk", "text/html; charset=shift_jis"
	dir, _, _ := exported(t, Options{Format: Site}, records{
		{URL: "http://h/a.html", Type: gbk, Body: "<a href=\xD6\xD0.html>"},
		{URL: "http://h/%E4%B8%AD.html", Status: 404},
		{URL: "http://h/%D6%D0.html", Type: sjis, Body: "<img src=\x95\x5C.gif>"},
		{URL: "http://h/%95%5C.gif", Type: "image/gif", Body: "legacy"},
		{URL: "http://h/b.html", Type: gbk, Body: "<img src=\xCE\xC4.gif>"},
		{URL: "http://h/%CE%C4.gif", Type: "image/gif", Body: "legacy"},
		{URL: "http://h/%E6%96%87.gif", Type: "image/gif", Body: "modern"},
	})
	if a, b := follow(t, dir, "h/a.html"), follow(t, dir, "h/b.html"); a != "legacy" || b != "modern" {
		t.Errorf("got %q and %q", a, b)
	}
}

func TestLongIndexIsSplit(t *testing.T) {
	dir := t.TempDir()
	out, err := openFolder(dir)
	must(t, err)
	defer out.Close()
	must(t, writeIndex(out, IndexFile, listedPage{}, func(yield func(listedPage, error) bool) {
		for range pagesPerIndex + 1 {
			yield(listedPage{File: "h/a.html"}, nil)
		}
	}))
	first, second := readFile(t, dir, IndexFile), readFile(t, dir, "_index-2.html")
	if strings.Count(first, "h/a.html") != pagesPerIndex || strings.Count(second, "h/a.html") != 1 ||
		!strings.Contains(first, `"_index-2.html"`) || !strings.Contains(second, `"index.html"`) {
		t.Errorf("the second page is:\n%s", second)
	}
}

func TestAPageHasOneFileWhateverItsSpelling(t *testing.T) {
	const session = "sid=0123456789abcdef0123456789abcdef"
	in := records{
		{URL: "http://s.test/", Year: 2021, Body: "<a href=prices.html>"},
		{URL: "http://s.test/prices.html", Year: 2008, Body: "old prices"},
		{URL: "https://www.s.test:443/prices.html", Year: 2020, Body: "<img src=http://s.test/logo.gif>"},
		{URL: "http://s.test/prices.html", Year: 2021, Status: 301, Header: "Location: https://www.s.test/prices.html\r\n"},
		{URL: "http://s.test/logo.gif", Year: 2008, Type: "image/gif", Body: "old logo"},
		{URL: "https://s.test/logo.gif", Year: 2019, Type: "image/gif", Body: "new logo"},
		{URL: "http://s.test/logo.gif", Year: 2020, Status: 301, Header: "Location: https://s.test/logo.gif\r\n"},
		{URL: "http://s.test/t.php?t=1", Year: 2008},
		{URL: "http://s.test/t.php?t=1&" + session, Year: 2009},
		{URL: "http://www.only/", Year: 2009},
	}
	dir, manifest, _ := exported(t, Options{Format: Site}, in)
	var files []string
	for _, e := range manifest {
		files = append(files, e.File)
	}
	want := []string{"s.test/index.html", "s.test/logo.gif", "s.test/prices.html", "s.test/t@t=1.php.html", "www.only/index.html"}
	if got := follow(t, dir, "s.test/index.html"); got != "new logo" || !slices.Equal(files, want) {
		t.Errorf("the home page leads to %q, and the files are %q", got, files)
	}
	if _, manifest, _ = exported(t, Options{Format: Tree, Selection: reader.Selection{AllVersions: true}}, in); len(manifest) != len(in) {
		t.Errorf("%d files for %d captures", len(manifest), len(in))
	}
}

func TestDownloadsKeepAUsableName(t *testing.T) {
	const binary = "\x00\x01\x02"
	for url, test := range map[string]struct{ disposition, want string }{
		"d/file.php?id=1": {`attachment; filename="tides.zip"`, "d/file@id=1.php/tides.zip"},
		"d/2":             {`attachment; filename*=UTF-8''%E4%B8%AD.zip`, "d/2/中.zip"},
		"d/3/":            {`attachment; filename=my tides.tar.gz`, "d/3/my tides.tar.gz"},
		"d/4":             {`attachment; filename="../../aux.zip"`, "d/4/aux_.zip"},
		"d/5":             {`attachment; filename="shell.php"`, "d/5/shell.php.bin"},
		"d/6":             {`attachment; filename=".."`, "d/6"},
		"a.zip":           {`attachment; filename=a.zip`, "a.zip"},
		"SETUP.EX_":       {"", "SETUP.EX_"},
		"vmlinuz":         {"", "vmlinuz"},
		".htaccess":       {"", ".htaccess.bin"},
	} {
		_, manifest, _ := exported(t, Options{Format: Site}, records{
			{URL: "http://h/" + url, Type: "application/octet-stream", Header: "Content-Disposition: " + test.disposition + "\r\n", Body: binary},
		})
		if got := manifest[0].File; got != "h/"+test.want {
			t.Errorf("%s is named %s, want %s", url, got, test.want)
		}
	}
}

func TestFormsAndUnsavedLinks(t *testing.T) {
	in := records{
		{URL: "http://h/", Body: `<form action=/search><form action=/login><a href=/lost#x><img src=i.gif srcset="big.gif 2x">`},
		{URL: "http://h/search"},
		{URL: "http://h/i.gif", Type: "image/gif"},
	}
	for toWayback, link := range map[bool]string{false: "http://h/lost#x", true: waybackPrefix + "20000101000000/http://h/lost#x"} {
		dir, _, report := exported(t, Options{Format: Site, LinkToWayback: toWayback}, in)
		got := readFile(t, dir, "h/index.html")
		if !strings.HasPrefix(got, `<form action=search.html><form action=http://h/login><a href=`+link+`><img src=i.gif`) ||
			strings.Contains(got, "2x") || report.Missing != 0 {
			t.Errorf("got %s, %+v", got, report)
		}
	}
}

func TestSiteRootLeadsToTheMainPage(t *testing.T) {
	dir, _, _ := exported(t, Options{Format: Site}, records{
		{URL: "http://h/", Status: 301, Header: "Location: /wiki/Main_Page\r\n"},
		{URL: "http://h/wiki/A"},
		{URL: "http://h/wiki/Main_Page", Body: "<title>Welcome</title>"},
		{URL: "http://own/", Status: 301, Header: "Location: /a\r\n"},
		{URL: "http://own/a", Type: "text/plain"},
		{URL: "http://own/index.html", Body: "its own"},
	})
	if got := readFile(t, dir, "h", IndexFile); !strings.Contains(got, `content="0; url=wiki/Main_Page.html"`) {
		t.Errorf("the host's index is %s", got)
	}
	if got := readFile(t, dir, IndexFile); !strings.Contains(got, `Start at <a href="h/wiki/Main_Page.html" dir="auto">Welcome<`) {
		t.Errorf("the index is %s", got)
	}
	if got := readFile(t, dir, "own", IndexFile); got != "its own" {
		t.Errorf("a page became %s", got)
	}
}

func TestSiteCountsThePagesThatScriptsBuild(t *testing.T) {
	_, _, report := exported(t, Options{Format: Site}, records{
		{URL: "http://h/", Body: `<div id=app></div><script src=app.js></script>`},
		{URL: "http://h/text", Body: `<script src=app.js></script>` + strings.Repeat("Some words. ", 20)},
	})
	if report.NeedScripts != 1 {
		t.Errorf("the report is %+v", report)
	}
}
