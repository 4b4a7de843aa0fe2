package crawl_test

import (
	"context"
	"fmt"
	"io"
	"io/fs"
	"net"
	"net/http"
	"net/netip"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/klauspost/compress/gzip"

	"sitewarc/archive/site"
	"sitewarc/cmd"
	"sitewarc/fixtures/standin"
)

const (
	host    = "forum.example"
	home    = "http://" + host
	crawl   = "crawl --seed " + home + "/ --output out --no-tree "
	siteDir = "out/" + host
)

// world runs commands in a folder of its own, on a fake clock. It opens no socket:
// every address leads to its handlers, in memory.
type world struct {
	*testing.T
	ctx  context.Context
	dial func(ctx context.Context, network, address string) (net.Conn, error)
	// addresses are what the resolver says. Any other name has a public one.
	addresses map[string][]string

	mu    sync.Mutex
	hosts map[string]http.Handler
	log   []request
}

type request struct {
	url    string
	header http.Header
	at     time.Time
}

func inWorld(t *testing.T, seed http.Handler, test func(*world)) {
	t.Helper()
	w := newWorld(t, seed)
	synctest.Test(t, func(t *testing.T) {
		time.Sleep(time.Until(time.Date(2026, time.March, 1, 0, 0, 0, 0, time.UTC)))
		network := standin.NewNetwork(w)
		defer network.Close()
		w.T, w.ctx, w.dial = t, t.Context(), network.Dial
		test(w)
	})
}

func newWorld(t *testing.T, seed http.Handler) *world {
	t.Chdir(t.TempDir())
	t.Setenv("NO_PROXY", "*")
	return &world{T: t, ctx: t.Context(), hosts: map[string]http.Handler{host: seed}, addresses: map[string][]string{}}
}

func (w *world) ServeHTTP(out http.ResponseWriter, r *http.Request) {
	url := "http://" + r.Host + r.RequestURI
	if r.TLS != nil {
		url = "https://" + r.Host + r.RequestURI
	}
	w.mu.Lock()
	w.log = append(w.log, request{strings.TrimPrefix(url, home), r.Header, time.Now()})
	handler := w.hosts[r.Host]
	w.mu.Unlock()
	if handler == nil {
		handler = http.NotFoundHandler()
	}
	handler.ServeHTTP(out, r)
}

func (w *world) serve(host string, handler http.Handler) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.hosts[host] = handler
}

func (w *world) resolve(_ context.Context, name string) (ips []netip.Addr, _ error) {
	for _, address := range w.addresses[name] {
		ips = append(ips, netip.MustParseAddr(address))
	}
	return append(ips, netip.MustParseAddr("192.0.2.1")), nil
}

// run runs a command line, in which "~" is a space. It must have an exit code, and
// print some things. A crawl starts a new log of requests.
func (w *world) run(exitCode int, line string, wanted ...string) string {
	w.Helper()
	args := strings.Fields(line)
	for i := range args {
		args[i] = strings.ReplaceAll(args[i], "~", " ")
	}
	if args[0] == "crawl" {
		w.mu.Lock()
		w.log = nil
		w.mu.Unlock()
	}
	var out strings.Builder
	if got := cmd.Run(w.ctx, args, cmd.Env{Stdout: &out, Stderr: &out, Dial: w.dial, Resolve: w.resolve}); got != exitCode {
		w.Fatalf("%s: exit code %d, want %d\n%s", line, got, exitCode, &out)
	}
	w.expectIn(out.String(), wanted...)
	return out.String()
}

func (w *world) expectIn(text string, wanted ...string) {
	w.Helper()
	for _, part := range wanted {
		if !strings.Contains(text, part) {
			w.Fatalf("%q is not in\n%s", part, text)
		}
	}
}

func (w *world) check(err error) {
	w.Helper()
	if err != nil {
		w.Fatal(err)
	}
}

func (w *world) read(path string) string {
	w.Helper()
	content, err := os.ReadFile(path)
	w.check(err)
	return string(content)
}

func (w *world) write(path, content string) {
	w.Helper()
	w.check(os.WriteFile(path, []byte(content), 0o600))
}

func (w *world) report() site.Report {
	w.Helper()
	report, err := site.ReadReport(siteDir)
	w.check(err)
	return report
}

// requests returns those of the last crawl whose URL starts with prefix. The URLs
// of the seed's origin are only a path and a query.
func (w *world) requests(prefix string) []request {
	w.mu.Lock()
	defer w.mu.Unlock()
	return slices.DeleteFunc(slices.Clone(w.log), func(r request) bool { return !strings.HasPrefix(r.url, prefix) })
}

// expectRequests checks all the URLs with a prefix that the last crawl asked for, in any order.
func (w *world) expectRequests(prefix string, want ...string) {
	w.Helper()
	var got []string
	for _, r := range w.requests(prefix) {
		got = append(got, r.url)
	}
	slices.Sort(got)
	if slices.Sort(want); !slices.Equal(got, want) {
		w.Fatalf("the requests for %s* are\n%q, want\n%q", prefix, got, want)
	}
}

// captures returns the status and URL of each capture with a prefix.
func (w *world) captures(prefix string) (found []string) {
	w.Helper()
	for line := range strings.Lines(w.run(0, "ls out "+prefix)) {
		if fields := strings.Fields(line); len(fields) == 4 && strings.HasPrefix(fields[3], "http") {
			found = append(found, fields[1]+" "+strings.TrimPrefix(fields[3], home))
		}
	}
	return found
}

func (w *world) expectCaptures(prefix string, want ...string) {
	w.Helper()
	if got := w.captures(prefix); !slices.Equal(got, want) {
		w.Fatalf("the captures of %s* are\n%q, want\n%q", prefix, got, want)
	}
}

// expectLogged checks how many lines of a log, such as "cut", have a URL with a prefix.
func (w *world) expectLogged(log, prefix string, want int) {
	w.Helper()
	lines := w.read(siteDir + "/logs/" + log + ".jsonl")
	if got := strings.Count(lines, `{"url":"`+home+prefix); got != want {
		w.Fatalf("%s.jsonl has %d lines for %s*, want %d:\n%s", log, got, prefix, want, lines)
	}
}

// written returns every name and byte of the output, with the WARCs unzipped.
func (w *world) written() string {
	var all strings.Builder
	w.check(filepath.WalkDir("out", func(path string, entry fs.DirEntry, err error) error {
		if all.WriteString(path + "\n"); err != nil || entry.IsDir() {
			return err
		}
		var content io.Reader = strings.NewReader(w.read(path))
		if strings.HasSuffix(path, ".warc.gz") {
			content, err = gzip.NewReader(content)
			w.check(err)
		}
		_, err = io.Copy(&all, content)
		return err
	}))
	return all.String()
}

// interrupt runs a crawl that is interrupted at its nth request.
func (w *world) interrupt(n int, line string) {
	w.Helper()
	whole, seed := w.ctx, w.hosts[host]
	ctx, cancel := context.WithCancel(whole)
	defer cancel()
	w.serve(host, http.HandlerFunc(func(out http.ResponseWriter, r *http.Request) {
		if len(w.requests("")) >= n {
			cancel()
		}
		seed.ServeHTTP(out, r)
	}))
	w.ctx = ctx
	w.run(130, line)
	w.ctx = whole
	if w.serve(host, seed); w.report().Complete {
		w.Fatal("an interrupted run looks complete")
	}
}

// pages is a site, by path and query. A value is HTML, "-> " and where it redirects, or
// another type's body if the path has that extension.
type pages map[string]string

const picture = "\x89PNG\r\n\x1a\n"

func (p pages) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	body, found := p[r.RequestURI]
	if to, redirects := strings.CutPrefix(body, "-> "); redirects {
		w.Header().Set("Location", to)
		w.WriteHeader(http.StatusFound)
		return
	}
	if !found {
		http.NotFound(w, r)
		return
	}
	types := map[string]string{".png": "image/png", ".pdf": "application/pdf", ".css": "text/css", ".txt": "text/plain", ".xml": "text/xml"}
	if contentType, other := types[filepath.Ext(r.URL.Path)]; other {
		w.Header().Set("Content-Type", contentType)
		fmt.Fprint(w, body)
		return
	}
	html(w, "<h1>%s</h1>%s", strings.Map(spell, r.RequestURI), body)
}

// spell makes words of a URL, since pages that differ only in numbers count as alike.
func spell(r rune) rune {
	if '0' <= r && r <= '9' {
		return r - '0' + 'A'
	}
	if r == '/' {
		return ' '
	}
	return r
}

func html(w http.ResponseWriter, format string, args ...any) {
	w.Header().Set("Content-Type", "text/html")
	fmt.Fprintf(w, format, args...)
}

func links(targets ...string) (anchors string) {
	for _, target := range targets {
		anchors += `<a href="` + target + `">link</a> `
	}
	return anchors
}

// except serves the paths with a prefix by one handler, and the rest by another.
func except(rest http.Handler, prefix string, handler http.HandlerFunc) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		if strings.HasPrefix(r.RequestURI, prefix) {
			handler(w, r)
		} else {
			rest.ServeHTTP(w, r)
		}
	}
}

func status(code int) http.HandlerFunc {
	return func(w http.ResponseWriter, _ *http.Request) { http.Error(w, http.StatusText(code), code) }
}
