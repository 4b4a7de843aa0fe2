package cmd_test

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"io/fs"
	"net/http"
	"net/http/httptest"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"sitewarc/archive/layout"
	"sitewarc/cmd"
	"sitewarc/fixtures/handmade"
	"sitewarc/fixtures/sample"
	"sitewarc/fixtures/standin"
)

// A servedArchive is a `sitewarc serve` that runs until the test ends.
type servedArchive struct {
	t   *testing.T
	url string
}

func startServe(t *testing.T, path string) servedArchive {
	for _, name := range []string{"XDG_CACHE_HOME", "HOME", "LocalAppData"} { // where a copy's search index goes
		t.Setenv(name, t.TempDir())
	}
	announced, stdout := io.Pipe()
	exited := make(chan int)
	go func() {
		code := cmd.Run(t.Context(), []string{"serve", path, "--listen", "127.0.0.1:0", "--json"},
			cmd.Env{Stdout: stdout, Stderr: t.Output()})
		stdout.Close()
		exited <- code
	}()
	t.Cleanup(func() {
		if code := <-exited; code != 130 {
			t.Errorf("serve exited with %d", code)
		}
	})
	var listening struct{ URL string }
	if err := json.NewDecoder(announced).Decode(&listening); err != nil {
		t.Fatal(err)
	}
	return servedArchive{t, strings.TrimSuffix(listening.URL, "/")}
}

// shows asks for a page until it holds all the texts, since some come in the background.
func (s servedArchive) shows(path string, texts ...string) {
	s.t.Helper()
	for deadline := time.Now().Add(time.Minute); ; time.Sleep(50 * time.Millisecond) {
		resp, err := http.Get(s.url + path)
		if err != nil {
			s.t.Fatal(err)
		}
		page, _ := io.ReadAll(resp.Body)
		resp.Body.Close()
		lacking := ""
		for _, text := range texts {
			if !strings.Contains(string(page), text) {
				lacking = text
			}
		}
		if lacking == "" {
			return
		} else if time.Now().After(deadline) {
			s.t.Fatalf("%s lacks %q:\n%s", path, lacking, page)
		}
	}
}

func runQuietly(ctx context.Context, args ...string) int {
	return cmd.Run(ctx, args, cmd.Env{Stdout: io.Discard, Stderr: io.Discard})
}

// describeFiles returns a text that changes if anything below root does.
func describeFiles(t *testing.T, root string) string {
	var text strings.Builder
	err := filepath.WalkDir(root, func(path string, entry fs.DirEntry, err error) error {
		if err != nil {
			return err
		}
		info, err := entry.Info()
		if err == nil {
			fmt.Fprintln(&text, path, info.Size(), info.ModTime())
		}
		return err
	})
	if err != nil {
		t.Fatal(err)
	}
	return text.String()
}

func TestServeShowsASiteAndChangesNoCapture(t *testing.T) {
	archive := standin.New(append(sample.Captures(), standin.Capture{
		URL: sample.Seed + "lost.html", Timestamp: "20100101000000", Status: http.StatusOK, Type: "text/html",
		Body: []byte(`<img src="lost.png">`),
	})...)
	source := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if strings.HasSuffix(r.URL.Path, "robots.txt") {
			w.WriteHeader(http.StatusForbidden)
			return
		}
		archive.ServeHTTP(w, r)
	}))
	defer source.Close()
	out := t.TempDir()
	code := runQuietly(t.Context(),
		"--source", source.URL, "--seed", sample.Seed, "--requisites", "--no-tree", "--retries", "0", "--output", out)
	if code != 2 {
		t.Fatalf("dump exited with %d", code)
	}
	before, site := describeFiles(t, out), url.QueryEscape(filepath.Join(out, "lanternbay.example"))

	s := startServe(t, out)
	s.shows("/", "Incomplete", "2006–2018", "Saved by revisits",
		`Failed captures</a><td class="num bad">8`, `Missing requisites</a><td class="num warn">1`)
	s.shows("/problems?site="+site, "robots.txt", "403", "--retry-failed")
	s.shows("/problems?kind=missing&site="+site, "lost.png", "lost.html")
	s.shows("/search?q="+url.QueryEscape("潮汐")+"&for=pattern", sample.GBKPage, "<mark>潮汐</mark>", "1 result")
	s.shows("/search?q=AUTUMN+GALE&for=pattern", "Nothing was found")
	s.shows("/search?q=AUTUMN+GALE&for=pattern&all=on", "An <mark>autumn gale</mark> took", "21 Sep 2006", "#mark=autumn&#43;gale")
	s.shows("/search?q=AUTUMN+GALE&all=on&case=on", "Nothing was found")
	s.shows("/search?q=classL.st&regexp=on&source=on", "menu.js", "<mark>classList</mark>")
	s.shows("/search?q=(&regexp=on", "the pattern is not valid")
	s.shows("/web/2010/"+sample.Seed, "A new guide to the rock pools", "/"+sample.Seed+"css/site.css")
	s.shows("/web/2010/"+sample.Seed+"css/site.css", "/"+sample.Seed+"css/theme.css")
	s.shows("/web/2010id_/"+sample.Seed+"img/tides.png", "\x89PNG")
	if after := describeFiles(t, out); after != before {
		t.Errorf("the files were\n%s\nand are now\n%s", before, after)
	}

	// Only a search for words writes, to build its index.
	s.shows("/search?q=GALE+AUTUMN", "An <mark>autumn</mark> <mark>gale</mark> took", "#mark=autumn&amp;mark=gale")
	s.shows("/search?q=lanternbay.example/about.html", "This URL is in the archive")
}

func TestServeFollowsARun(t *testing.T) {
	page := func(url string) standin.Capture {
		return standin.Capture{URL: url, Timestamp: "20100101000000", Status: http.StatusOK, Type: "text/html",
			Body: []byte("this is " + url)}
	}
	archive := standin.New(page("http://a.example/"), page("http://b.example/"), page("http://b.example/slow"))
	goOn := make(chan struct{})
	source := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if strings.HasSuffix(r.URL.Path, "/slow") {
			select {
			case <-goOn:
			case <-r.Context().Done():
			}
		}
		archive.ServeHTTP(w, r)
	}))
	t.Cleanup(source.Close)
	out := t.TempDir()
	dump := func(seed string) int {
		return runQuietly(t.Context(), "--source", source.URL, "--seed", seed, "--output", out)
	}
	if code := dump("a.example"); code != 0 {
		t.Fatalf("dump exited with %d", code)
	}
	s := startServe(t, out)
	s.shows("/web/http://b.example/slow", "Not in this archive")

	exited := make(chan int, 1)
	go func() { exited <- dump("b.example") }()
	s.shows("/", "2 sites", "Run under way", "<b>50%</b> · 1 stored, 1 queued")
	close(goOn)
	if code := <-exited; code != 0 {
		t.Fatalf("dump exited with %d", code)
	}
	s.shows("/web/http://b.example/slow", "this is http://b.example/slow")
	s.shows("/", "of 2 URLs", `b.example</h2><span class="badge good">Complete`)
}

func mustRun(t *testing.T, args ...string) {
	t.Helper()
	if code := cmd.Run(t.Context(), args, cmd.Env{Stdout: io.Discard, Stderr: t.Output()}); code != 0 {
		t.Fatalf("%q exited with %d", args, code)
	}
}

func TestServeListsWhatACrawlCutsAndDoubts(t *testing.T) {
	goOn := make(chan struct{})
	live := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		switch r.URL.Path {
		case "/robots.txt":
			fmt.Fprint(w, "User-agent: *\nDisallow: /private/\n")
		case "/":
			fmt.Fprint(w, `<html><a href="/a">a</a> <a href="/b">b</a> <a href="/c">c</a> <a href="/news">news</a>`)
			for i := range 130 {
				fmt.Fprintf(w, `<a href="/private/%03d">private</a>`, i)
			}
		case "/news":
			fmt.Fprint(w, `<html>The tide is in. <a href="/slow">More</a>`)
		case "/slow":
			select {
			case <-goOn:
			case <-r.Context().Done():
			}
			fmt.Fprint(w, "<html>At last.")
		default:
			fmt.Fprint(w, "<html>There is nothing here for you.")
		}
	}))
	t.Cleanup(live.Close)
	out := t.TempDir()
	mustRun(t, "import", handmade.WARC(t, handmade.Record{URL: "http://z.example/"}), "--into", filepath.Join(out, "z.example"))
	s := startServe(t, out)
	exited := make(chan int, 1)
	go func() {
		exited <- runQuietly(t.Context(), "crawl", live.URL, "--allow-private", "--rate", "1000", "--output", out)
	}()

	expectLists := func() {
		t.Helper()
		s.shows("/problems", "Left out by a rule <b>130</b>", "/private/099", "from=100", "linked from")
		s.shows("/problems?kind=cut&from=&from=100", "/private/100", "/private/129")
		s.shows("/problems?kind=cut&q=private/12", "/private/120")
		s.shows("/problems?kind=doubtful", "Doubtful captures <b>3</b>", live.URL+"/b</a>", "one of 3 URLs")
	}
	expectLists()
	s.shows("/", "Run under way", "Left out by a rule", "Doubtful captures")
	close(goOn)
	<-exited
	expectLists()
}

func TestServeReadsCopiesAndPackages(t *testing.T) {
	source := standin.New(sample.Captures()...).Start()
	defer source.Close()
	dir := t.TempDir()
	path := func(name string) string { return filepath.Join(dir, name) }
	mustRun(t, "dump", "--source", source.URL, "--seed", sample.Seed, "--no-tree", "--output", path("out"))
	site := filepath.Join(path("out"), "lanternbay.example")
	mustRun(t, "recompress", site, "--to", "solid", "--output", path("solid"))
	mustRun(t, "recompress", site, "--to", "solid", "--collections", "content", "--output", path("part"))
	mustRun(t, "export", site, "--format", "wacz", "--all-versions", "--output", path("site.wacz"))

	for _, name := range []string{"solid", "site.wacz"} {
		s := startServe(t, path(name))
		s.shows("/", "<dd>116<", "of 16 URLs")
		s.shows("/browse?in=example,lanternbay)/", "tides.html", "guide/")
		s.shows("/timeline?url=lanternbay.example/tides.html", "8 captures", "4 versions")
		s.shows("/diff?url=lanternbay.example/tides.html", "<mark>2018</mark>")
		s.shows("/search?q=gale+autumn", "<mark>autumn</mark>")
		s.shows("/search?q=autumn+gale&for=pattern&all=on", "<mark>autumn gale</mark>")
		s.shows("/web/2010/"+sample.Seed, "A new guide to the rock pools")
		s.shows("/problems", "There are none")
	}
	s := startServe(t, path("part"))
	s.shows("/", "Incomplete", "Absent from this copy")
	s.shows("/problems", "the media collection", "the style collection")
}

func TestServeShowsNothingThatIsTakenDown(t *testing.T) {
	const page = "http://a.example/secret"
	warc := handmade.WARC(t, handmade.Record{URL: "http://a.example/", Body: "tide"}, handmade.Record{URL: page, Body: "tide"})
	served, other := filepath.Join(t.TempDir(), "a.example"), filepath.Join(t.TempDir(), "a.example")
	mustRun(t, "import", warc, "--into", served)
	if err := os.CopyFS(other, os.DirFS(served)); err != nil {
		t.Fatal(err)
	}
	s := startServe(t, served)
	s.shows("/search?q=tide", "2 results")

	// The list arrives while the WARC still holds the capture, as when a takedown is cut short.
	mustRun(t, "remove", other, page, "--yes")
	list, err := os.ReadFile(layout.Dir(other).Removed())
	if err == nil {
		err = os.WriteFile(layout.Dir(served).Removed(), list, 0o666)
	}
	if err != nil {
		t.Fatal(err)
	}
	s.shows("/", "of 1 URL<")
	s.shows("/browse?q=secret", "No URL here contains")
	s.shows("/timeline?url="+page, "Not in this archive")
	s.shows("/diff?url="+page, "Not in this archive")
	s.shows("/search?q=tide", "1 result.")
	s.shows("/search?q=tide&for=pattern", "1 result.")
}
