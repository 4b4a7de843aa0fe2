package viewer

import (
	"bufio"
	"context"
	"fmt"
	"html"
	"io"
	"net/http"
	"net/http/httptest"
	"net/url"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"sitewarc/archive/fulltext"
	"sitewarc/archive/reader"
	"sitewarc/fixtures/handmade"
)

type rec = handmade.Record

// A visitor asks a Server for pages.
type visitor struct {
	*Server
	t *testing.T
}

func visit(t *testing.T, records ...rec) visitor { return visitPaths(t, handmade.WARC(t, records...)) }

func visitPaths(t *testing.T, paths ...string) visitor {
	for _, name := range []string{"XDG_CACHE_HOME", "HOME", "LocalAppData"} { // where the index of loose files goes
		t.Setenv(name, t.TempDir())
	}
	f, err := reader.Follow(t.Context(), paths...)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(f.Close)
	index := fulltext.NewBackground(paths...)
	index.Patience = time.Hour
	t.Cleanup(index.Close)
	return visitor{New(t.Context(), Options{Archive: f, Index: index, Replay: http.NotFoundHandler(), Hosts: []string{"Archive.example"}}), t}
}

func (v visitor) get(path string, status int) string {
	v.t.Helper()
	reply := httptest.NewRecorder()
	v.ServeHTTP(reply, httptest.NewRequest(http.MethodGet, "http://localhost"+path, nil))
	if reply.Code != status {
		v.t.Fatalf("%s: status %d, want %d\n%s", path, reply.Code, status, reply.Body)
	}
	return reply.Body.String()
}

// finds returns the first group of each match of pattern.
func finds(page, pattern string) (found []string) {
	for _, m := range regexp.MustCompile(pattern).FindAllStringSubmatch(page, -1) {
		found = append(found, html.UnescapeString(m[1]))
	}
	return found
}

const (
	items        = `data-item>([^<]*)`
	nextLink     = `rel="next" href="([^"]*)`
	previousLink = `rel="prev" href="([^"]*)`
)

func (v visitor) expect(path, pattern string, want ...string) {
	v.t.Helper()
	if got := finds(v.get(path, http.StatusOK), pattern); !slices.Equal(got, want) {
		v.t.Errorf("%s: %s finds\n%q, want\n%q", path, pattern, got, want)
	}
}

// walk follows a list to its end, checks the way back, and returns all its items.
func (v visitor) walk(path string) (all []string) {
	v.t.Helper()
	var before []string
	for paths := []string{path}; len(paths) > 0; {
		page := v.get(paths[0], http.StatusOK)
		if before != nil {
			v.expect(finds(page, previousLink)[0], items, before...)
		}
		before, paths = finds(page, items), finds(page, nextLink)
		all = append(all, before...)
	}
	return all
}

func pagesAt(urls ...string) (records []rec) {
	for _, url := range urls {
		records = append(records, rec{URL: url, Body: url})
	}
	return records
}

func TestBrowse(t *testing.T) {
	v := visit(t, pagesAt(
		"http://a.example/", "https://www.a.example/", "http://a.example/?page=2", "http://a.example/Docs/", "http://a.example/docs.html",
		"http://a.example/Docs/Wiki", "http://a.example/Docs/wiki", "http://a.example/Docs/deep/er/%E6%BD%AE.html", "http://a.example/go?to=/x/y",
		"http://a.example/%B3%B1/%E2%80%AEx", "http://sub.a.example:8080/x", "dns:a.example",
	)...)
	v.expect("/browse", items, "a.example", "sub.a.example:8080")
	v.expect("/browse?in=example,a)/", items, "/", "%B3%B1/", "?page=2", "docs.html", "Docs/", "go?to=/x/y")
	v.expect("/browse?in=example,a)/docs/", items, "/", "deep/", "Wiki", "wiki")
	v.expect("/browse?in=example,a)/%25b3%25b1/", items, "%E2%80%AEx") // a reversal of direction stays escaped
	v.expect("/browse?in=example,a)/docs/&q=潮", items, "deep/er/潮.html")
	v.expect("/browse?q=WIKI", items, "a.example/Docs/Wiki", "a.example/Docs/wiki")
	v.expect("/browse?near=http://a.example/docs/deep/lost/x.png", items, "er/")
	v.expect("/browse?in=example,b)/", items)
}

func TestBrowsePagesThroughEverythingOnce(t *testing.T) {
	var records []rec
	var names, files []string
	for i := range 2*rowsPerPage + 30 {
		name := fmt.Sprintf("%03d", i)
		file := name
		if i%3 == 1 {
			name += "/"
			file += "/inner"
		}
		names, files = append(names, name), append(files, file)
		records = append(records, rec{URL: "http://a.example/" + file}, rec{URL: "http://a.example/" + file, Year: 2001})
	}
	v := visit(t, records...)
	if got := v.walk("/browse?in=example,a)/"); !slices.Equal(got, names) {
		t.Errorf("the pages list %q", got)
	}
	if got := v.walk("/browse?in=example,a)/&q=example"); !slices.Equal(got, files) {
		t.Errorf("the filter's pages list %q", got)
	}
}

func TestBrowseGoesByURLsNotKeys(t *testing.T) {
	const site = "http://a.example/"
	v := visit(t, append(pagesAt(
		site+"docs/", site+"docs/?page=2", site+"docs/a", site+"docs/b", site+"post/", site+"post/?reply=1",
		site+"wiki/AC/", site+"wiki/AC%2FDC", site+"wiki/GNU%2FLinux/Kernel", site+"wiki//odd/../Path",
	), rec{URL: site + "docs", Status: 301}, rec{URL: site + "post", Status: 301}, rec{URL: site + "docs/a", Year: 2009})...)
	v.expect("/browse?in=example,a)/", items, "docs", "docs/", "post", "post/", "post/?reply=1", "wiki/")
	v.expect("/browse?in=example,a)/", `(?s)>docs/</a>.*?>(\d+ URLs)`, "4 URLs")
	v.expect("/browse?in=example,a)/", `(?s)>docs/</a>.*?"num quiet">(\d+)`, "5")
	v.expect("/browse?in=example,a)/docs/", items, "/", "a", "b", "?page=2")
	v.expect("/browse?in=example,a)/wiki/", items, "AC/", "AC%2FDC", "GNU%2FLinux/", "/odd/../Path")
	v.expect("/browse?in=example,a)/wiki/gnu%252flinux/", items, "Kernel")
	v.expect("/browse?in=example,a)/wiki/gnu%252flinux/", `<h1>([^<]*)`, "GNU%2FLinux")
	v.expect("/timeline?url="+url.QueryEscape(site+"wiki/AC%2FDC"), `/browse\?in=[^>]*>([^<]*)`, "a.example", "wiki")
	v.expect("/browse?q=ac/dc", items, "a.example/wiki/AC%2FDC")
}

func TestBrowseKeepsEscapedSlashesOutOfFolders(t *testing.T) {
	const site = "http://a.example/"
	v := visit(t, pagesAt(
		site+"AC/Adapter", site+"AC%2FDC", site+"AC/Power", site+"AC%2FDC/Albums", site+"AC/DC/Motor", site+"AC%252FAC?to=%2F",
		site+"AC/x%2Fy;jsessionid=0123456789abcdef0123456789abcdef",
	)...)
	v.expect("/browse?in=example,a)/", items, "AC%252FAC?to=%2F", "AC%2FDC", "AC%2FDC/", "AC/")
	v.expect("/browse?in=example,a)/ac/", items, "Adapter", "DC/", "Power", "x%2Fy")
	v.expect("/browse?in=example,a)/ac/dc/", items, "Motor")
	v.expect("/browse?in=example,a)/ac%252fdc/", items, "Albums")
	const found = `class="where"><span>http://a.example/([^<]*)`
	v.expect("/search?q=albums&in=example,a)/ac%252fdc/", found, "AC%2FDC/Albums")
	v.expect("/search?q=albums&in=example,a)/ac/", found)
}

func TestBrowseDropsNoURLThatSharesAKey(t *testing.T) {
	const n = 2*rowsPerPage + 30
	var records []rec
	var want []string
	for i := range n {
		// The first kind of session ID makes no other page. The second does, but is not in the key.
		unknown := fmt.Sprintf("b.cfm?cfid=%03d&cftoken=1", i)
		want = append(want, unknown)
		records = append(records, rec{URL: fmt.Sprintf("http://a.example/a.php?t=1&PHPSESSID=%032d", i)},
			rec{URL: "http://a.example/" + unknown, Year: 2000 + (n-i)%7}, rec{URL: "http://a.example/" + unknown, Year: 2010})
	}
	v := visit(t, records...)
	if got := v.walk("/browse?in=example,a)/"); !slices.Equal(got, append([]string{"a.php?t=1"}, want...)) {
		t.Errorf("the pages list %q", got)
	}
	captures := append([]string{fmt.Sprint(n)}, slices.Repeat([]string{"2"}, rowsPerPage-1)...)
	v.expect("/browse?in=example,a)/", `<td class="num">(\d+)`, captures...)
	v.expect("/timeline?url="+url.QueryEscape("a.example/"+want[0]), `(more in this folder)`, "more in this folder")
}

func TestTimeline(t *testing.T) {
	const page = "http://a.example/p"
	v := visit(t,
		rec{URL: page, Year: 2001, Body: "one"}, rec{URL: page, Year: 2002, Status: 404}, rec{URL: page, Year: 2003, Body: "one", Revisit: true},
		rec{URL: "https://a.example/p", Year: 2004, Body: "two"}, rec{URL: page, Year: 2005, Body: "lost", Revisit: true},
		rec{URL: "http://a.example/P", Year: 2006},
	)
	v.expect("/timeline?url=a.example/p", `<tr class="(\w+)`, "new", "other", "same", "new", "new")
	v.expect("/timeline?url=a.example/p&only=changes", `a=(\d{4})\d+&amp;b=`, "2001", "2004")
	v.expect("/timeline?url=a.example/p&from=2004", items, "1 Jan 2004 ", "1 Jan 2005 ")
	v.expect("/timeline?url=a.example/p", `(cannot be read)`, "cannot be read")
	v.expect("/timeline?url=a.example/p", `similar URL: <a [^>]*>([^<]*)`, "http://a.example/P")
	v.get("/timeline?url=a.example/q", http.StatusNotFound)
	v.get("/timeline", http.StatusBadRequest)
}

func TestTimelinePages(t *testing.T) {
	var records []rec
	var want []string
	for year := 1800; year < 2020; year++ {
		records, want = append(records, rec{URL: "http://a.example/", Year: year}), append(want, fmt.Sprintf("1 Jan %d ", year))
	}
	if got := visit(t, records...).walk("/timeline?url=a.example"); !slices.Equal(got, want) {
		t.Errorf("the pages list %q", got)
	}
}

func TestDiff(t *testing.T) {
	const page, marks, verdict = "http://a.example/", `<mark>([^<]*)`, `class="empty">([^<]*)`
	v := visit(t,
		rec{URL: page, Year: 2001, Type: "text/html; charset=gbk", Body: "<p>\xb3\xb1\xcf\xab low water"},
		rec{URL: page, Year: 2002, Body: "<p>潮水 high water"},
		rec{URL: page, Year: 2003, Body: "<p id=x>潮水 high water"},
		rec{URL: page, Year: 2004, Type: "application/zip", Body: "PK\x03\x04"},
		rec{URL: page, Year: 2005, Type: "text/plain", Body: strings.Repeat("\n", maxDiffLines+1)},
	)
	diff := func(a, b int) string { return fmt.Sprintf("/diff?url=%s&a=%d-01-01&b=%d0101", page, a, b) }
	v.expect(diff(2001, 2002), marks, "汐 low", "水 high")
	v.expect("/diff?url=a.example&b=200201", marks, "汐 low", "水 high")
	v.expect(diff(2002, 2003)+"&of=source", marks, " id=x")
	v.expect(diff(2002, 2003), verdict, "The text is the same. Only the markup or the encoding differs.")
	v.expect(diff(2002, 2002), verdict, "These two captures are identical.")
	v.expect(diff(2002, 2004), verdict, "These captures differ, but they are not both text.")
	v.expect(diff(2002, 2005), verdict, "These captures differ, but one is past the limit for comparing: 4 MiB or 20,000 lines.")
	v.get("/diff?url=a.example&a=soon", http.StatusBadRequest)
}

func TestDiffComparesRedirects(t *testing.T) {
	const page, verdict = "http://a.example/p", `class="empty">([^<]*)`
	moved := func(year, status int, to string) rec {
		return rec{URL: page, Year: year, Status: status, Header: "Location: " + to + "\r\n"}
	}
	v := visit(t, moved(2001, 301, "/a"), moved(2002, 302, "/b"), moved(2003, 302, "/c"), moved(2004, 302, "http://a.example/c"),
		moved(2005, 301, "https://a.example/p"), rec{URL: "https://a.example/p", Year: 2005, Body: "here"})
	diff := func(a, b int) string { return fmt.Sprintf("/diff?url=%s&a=%d0101&b=%d0101", page, a, b) }
	v.expect(diff(2001, 2002), verdict,
		"The status differs: 301 against 302. They also redirect to different places.", "The body is the same.")
	v.expect(diff(2001, 2002), `Redirects to <a[^>]*>([^<]*)`, "http://a.example/a", "http://a.example/b")
	v.expect(diff(2002, 2003), verdict, "They redirect to different places.", "The body is the same.")
	v.expect(diff(2003, 2004), verdict, "These two captures are identical.")

	// The last two are of one second.
	refs := finds(v.get("/timeline?url="+page, http.StatusOK), `name="a" value="([^"]*)`)
	v.expect("/diff?"+url.Values{"url": {page}, "a": refs[4:5], "b": refs[5:]}.Encode(), verdict, "The status differs: 301 against 200.")
}

func TestWordSearch(t *testing.T) {
	const links = `<h2><a href="([^"]*)`
	v := visit(t,
		rec{URL: "http://a.example/Rock%20Pools/1", Year: 2001, Body: "<title>Pools</title><p>Mussels cling.<p>A starfish waits."},
		rec{URL: "http://a.example/Rock%20Pools/1", Year: 2002, Body: "<p>Closed."},
		rec{URL: "https://www.a.example/b", Body: "<p>A starfish alone, in C++."},
	)
	v.expect("/search?q=starfish+mussels", links, "/web/20010101000000/http://a.example/Rock%20Pools/1#mark=Mussels&mark=starfish")
	v.expect("/search?q=%22starfish+alone%22", links, "/web/20000101000000/https://www.a.example/b#mark=starfish+alone")
	v.expect("/search?q=starfish&in=example,a)/rock%2520pools/", items, "Pools")
	v.expect("/search?q=starfish&in=example,a)/", `(2 results)`, "2 results")
	v.expect("/search?q=%2B%2B", `href="([^"]*)">look for the exact`, "/search?for=pattern&q=%2B%2B")
	v.get("/search?q="+strings.Repeat("x", 1<<16), http.StatusBadRequest)
}

func TestWordSearchPagesThroughEverythingOnce(t *testing.T) {
	var records []rec
	var want []string
	for i := range 2*resultsPerPage + 5 {
		want = append(want, fmt.Sprintf("p%02d", i))
		records = append(records, rec{URL: "http://a.example/" + want[i], Body: "<title>" + want[i] + "</title>tide"})
	}
	if got := visit(t, records...).walk("/search?q=tide"); !slices.Equal(slices.Sorted(slices.Values(got)), want) {
		t.Errorf("the pages list %q", got)
	}
}

// everyPage is a search in which each capture matches, with its URL.
func everyPage(Query) (Search, error) {
	return func(_ context.Context, _ *reader.Reader, captures reader.Captures,
		found func(reader.Capture, Match) error, _ func(reader.Capture, error),
	) error {
		for c, err := range captures {
			if err == nil {
				err = found(c, Match{c.URL, [][2]int{{0, len(c.URL)}}})
			}
			if err != nil {
				return err
			}
		}
		return nil
	}, nil
}

func TestPatternSearchPagesThroughEverythingOnce(t *testing.T) {
	var records []rec
	var latest, all []string
	for i := range resultsPerPage + 5 {
		url := fmt.Sprintf("http://a.example/%02d", i)
		for version := range 4 {
			title := fmt.Sprint(i, "v", version)
			records, all = append(records, rec{URL: url, Year: 2000 + 2*version, Body: "<title>" + title + "</title>"}), append(all, title)
			records = append(records, rec{URL: url, Year: 2001 + 2*version, Body: "<title>" + title + "</title>", Revisit: true})
		}
		latest = append(latest, all[len(all)-1])
	}
	v := visit(t, append(records, rec{URL: "http://b.example/"})...)
	v.opts.Compile = everyPage
	if got := v.walk("/search?for=pattern&q=x&in=example,a)/"); !slices.Equal(got, latest) {
		t.Errorf("the latest versions are %q", got)
	}
	if got := v.walk("/search?for=pattern&q=x&in=example,a)/&all=on"); !slices.Equal(got, all) {
		t.Errorf("all versions are %q", got)
	}
}

func TestPatternSearchSendsAResultBeforeItEnds(t *testing.T) {
	v := visit(t, pagesAt("http://a.example/")...)
	v.opts.Compile = func(Query) (Search, error) {
		return func(ctx context.Context, r *reader.Reader, captures reader.Captures,
			found func(reader.Capture, Match) error, failed func(reader.Capture, error),
		) error {
			search, _ := everyPage(Query{})
			_ = search(ctx, r, captures, found, failed)
			<-ctx.Done() // until the client leaves
			return ctx.Err()
		}, nil
	}
	server := httptest.NewServer(v)
	defer server.Close()
	resp, err := http.Get(server.URL + "/search?for=pattern&q=x")
	if err != nil {
		t.Fatal(err)
	}
	defer resp.Body.Close()
	for lines := bufio.NewScanner(resp.Body); lines.Scan(); {
		if strings.Contains(lines.Text(), "<mark>http://a.example/</mark>") {
			return
		}
	}
	t.Error("no result came")
}

func TestArchivedTextStaysText(t *testing.T) {
	const markup = `"'><injected>`
	page := "http://a.example/" + markup + "/" + markup
	v := visit(t,
		rec{URL: page, Type: "text/" + markup, Body: markup},
		rec{URL: page, Year: 2001, Body: "<title>" + markup + "</title>" + html.EscapeString(markup)},
	)
	v.opts.Compile = everyPage
	for _, path := range []string{
		"/browse?in=example,a)/", "/browse?q=" + url.QueryEscape(markup), "/browse?near=" + url.QueryEscape(page),
		"/timeline?url=" + url.QueryEscape(page), "/diff?url=" + url.QueryEscape(page), "/search?for=pattern&all=on&q=" + url.QueryEscape(page),
		"/search?q=injected", "/search?q=injected&in=" + url.QueryEscape("example,a)/"+markup+"/"),
	} {
		if got := v.get(path, http.StatusOK); strings.Contains(got, "<injected") || !strings.Contains(got, "&lt;injected&gt;") {
			t.Errorf("%s:\n%s", path, got)
		}
	}
}

func TestGuards(t *testing.T) {
	server := httptest.NewServer(visit(t, pagesAt("http://a.example/")...))
	defer server.Close()
	for _, test := range []struct {
		method, path, host, site, destination string
		status                                int
	}{
		{"GET", "/browse", "localhost:9", "", "", 200},
		{"GET", "/browse", "[::1]:8080", "", "", 200},
		{"GET", "/browse", "archive.EXAMPLE", "", "", 200},
		{"GET", "/browse", "rebound.example", "", "", 403},
		{"GET", "/web/2000/a.example", "localhost.rebound.example", "", "", 403},
		{"GET", "/browse", "192.0.2.1", "", "", 403},
		{"GET", "/browse", "localhost:1;script-src", "", "", 403},
		{"POST", "/browse", "localhost", "", "", 405},
		{"GET", "/browse", "localhost", "cross-site", "document", 200},
		{"GET", "/browse", "localhost", "cross-site", "image", 403},
		{"GET", "/browse", "localhost", "same-site", "iframe", 403},
		{"GET", "/problems?site=/", "localhost", "", "", 404},
		{"GET", "/assets/base.css", "localhost", "same-origin", "style", 200},
	} {
		request, _ := http.NewRequestWithContext(t.Context(), test.method, server.URL+test.path, nil)
		request.Host = test.host
		request.Header.Set("Sec-Fetch-Site", test.site)
		request.Header.Set("Sec-Fetch-Dest", test.destination)
		resp, err := server.Client().Do(request)
		if err != nil {
			t.Fatal(err)
		}
		body, _ := io.ReadAll(resp.Body)
		resp.Body.Close()
		if resp.StatusCode != test.status {
			t.Errorf("%+v: status %d\n%s", test, resp.StatusCode, body)
		}
	}
}

func TestSummaryCountsChangesNotRevisits(t *testing.T) {
	const site = "http://a.example/"
	r, err := reader.Open(t.Context(), handmade.WARC(t,
		rec{URL: site, Year: 2001, Body: "one"}, rec{URL: site, Year: 2002, Status: http.StatusNotFound, Body: "gone"},
		rec{URL: site, Year: 2003, Body: "one"}, rec{URL: site, Year: 2004, Body: "two"},
		rec{URL: site + "Copy", Year: 2001, Body: "two"}, rec{URL: site + "copy", Year: 2002, Body: "two"},
		rec{URL: "metadata://gnu.org/software/wget/warc/wget.log"},
	))
	if err != nil {
		t.Fatal(err)
	}
	defer r.Close()
	got, err := summarize(t.Context(), r, r.All())
	if err != nil {
		t.Fatal(err)
	}
	if want := (tally{New: 4, Same: 1, Other: 1}); got.Chart.Total != want || got.URLs != 3 {
		t.Errorf("%d URLs with %+v, want 3 with %+v", got.URLs, got.Chart.Total, want)
	}
}

func TestHomePageIsWhereTheRootLeads(t *testing.T) {
	const site = "http://a.example/"
	moved := func(from, to string) rec {
		return rec{URL: site + from, Status: 301, Header: "Location: " + to + "\r\n"}
	}
	for want, records := range map[string][]rec{
		"wiki/Main": {moved("", "/w/"), moved("w/", "/wiki/Main")},
		"wiki/A":    {moved("", "/unsaved")},
		"":          {moved("", "/wiki/Main"), {URL: site, Year: 2001}},
	} {
		r := handmade.Open(t, handmade.WARC(t, append(records, pagesAt(site+"wiki/A", site+"wiki/Main")...)...))
		if got, err := summarize(t.Context(), r, r.All()); err != nil || got.Home.URL != site+want {
			t.Errorf("the home page is of %+v (%v), want /%s", got, err, want)
		}
	}
}
