package wiki_test

import (
	"compress/gzip"
	"context"
	"database/sql"
	"encoding/json"
	"io"
	"io/fs"
	"maps"
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"
	"testing/synctest"
	"time"

	"sitewarc/archive/disk"
	"sitewarc/archive/weburl"
	"sitewarc/cmd"
	"sitewarc/fixtures/miniwiki"
	"sitewarc/fixtures/standin"
)

const (
	host   = "wiki.example"
	dump   = "wiki --api-url http://wiki.example/w/api.php "
	folder = "--save-dir tree "
	table  = "--db wiki.db "
	site   = "--output out "
	all    = folder + table + site
)

// world runs commands in a folder of its own, on a fake clock. Every address leads to
// its wikis, in memory.
type world struct {
	*testing.T
	*miniwiki.Wiki // the one at host
	farm           miniwiki.Farm
	network        *standin.Network
	fs             disk.FS
	ctx            context.Context
}

func inWorld(t *testing.T, wiki *miniwiki.Wiki, test func(*world)) {
	t.Helper()
	t.Chdir(t.TempDir())
	t.Setenv("NO_PROXY", "*")
	synctest.Test(t, func(t *testing.T) {
		w := &world{T: t, Wiki: wiki, farm: miniwiki.Farm{host: wiki}, ctx: t.Context()}
		w.network = standin.NewNetwork(w.farm)
		defer w.network.Close()
		test(w)
	})
}

// try runs a command line, a minute after the last, and returns all that it printed.
func (w *world) try(line string) (exitCode int, output string) {
	time.Sleep(time.Minute)
	var out strings.Builder
	exitCode = cmd.Run(w.ctx, strings.Fields(line), cmd.Env{Stdout: &out, Stderr: &out, Dial: w.network.Dial, FS: w.fs})
	return exitCode, out.String()
}

// run is try for a command that must have an exit code, and print some things.
func (w *world) run(exitCode int, line string, wanted ...string) string {
	w.Helper()
	got, output := w.try(line)
	if got != exitCode {
		w.Fatalf("%s: exit code %d, want %d\n%s", line, got, exitCode, output)
	}
	for _, text := range wanted {
		if !strings.Contains(output, text) {
			w.Fatalf("%s: %q is not in\n%s", line, text, output)
		}
	}
	return output
}

// fillDiskAt runs a command whose nth step on disk finds that full, as do all later
// ones, and reports whether it got so far.
func (w *world) fillDiskAt(n int64, line string) (reached bool) {
	w.Helper()
	var steps atomic.Int64
	w.fs.Hook = func(disk.Op, string) error {
		if steps.Add(1) >= n {
			return syscall.ENOSPC
		}
		return nil
	}
	code, output := w.try(line)
	w.fs.Hook = nil
	reached = steps.Load() >= n
	if reached && (code != 1 || !strings.Contains(output, "the disk is full")) {
		w.Fatalf("step %d: exit code %d\n%s", n, code, output)
	}
	return reached
}

func (w *world) check(err error) {
	w.Helper()
	if err != nil {
		w.Fatal(err)
	}
}

func (w *world) write(path, content string) {
	w.Helper()
	w.check(os.MkdirAll(filepath.Dir(path), 0o777))
	w.check(os.WriteFile(path, []byte(content), 0o666))
}

func (w *world) read(path string) string {
	w.Helper()
	content, err := os.ReadFile(path)
	w.check(err)
	return string(content)
}

func (w *world) expectFiles(pattern string, want ...string) {
	w.Helper()
	got, err := filepath.Glob(pattern)
	w.check(err)
	if !slices.Equal(got, want) {
		w.Fatalf("%s matches %q, want %q", pattern, got, want)
	}
}

// query returns the one value that statements end with, or "".
func (w *world) query(path, statements string) (value string) {
	w.Helper()
	db, err := sql.Open("sqlite", path)
	w.check(err)
	defer db.Close()
	if strings.HasPrefix(statements, "SELECT") {
		w.check(db.QueryRow(statements).Scan(&value))
	} else {
		_, err = db.Exec(statements)
		w.check(err)
	}
	return value
}

// texts is the text of each stored page, by title.
type texts map[string]string

var markup = regexp.MustCompile(`<title>.*</title>|<[^>]*>|\n`)

func (w *world) inFolder() texts {
	paths, err := filepath.Glob("tree/" + host + "/*/*")
	w.check(err)
	found := texts{}
	for _, path := range paths {
		found[weburl.Unescape(filepath.Base(filepath.Dir(path)))] += markup.ReplaceAllString(w.read(path), "")
	}
	return found
}

func (w *world) inTable(path string) (found texts) {
	w.check(json.Unmarshal([]byte(w.query(path, `SELECT json_group_object(title, body) FROM data`)), &found))
	for title, html := range found {
		found[title] = markup.ReplaceAllString(html, "")
	}
	return found
}

var articleURL = regexp.MustCompile(`http://` + host + `/wiki/(\S+)`)

func (w *world) inSite() texts {
	found := texts{}
	for _, m := range articleURL.FindAllStringSubmatch(w.run(0, "ls out"), -1) {
		found[weburl.Unescape(m[1])] = markup.ReplaceAllString(w.run(0, "cat out "+m[0]), "")
	}
	return found
}

func (w *world) expect(what string, got, want texts) {
	w.Helper()
	if !maps.Equal(got, want) {
		w.Fatalf("%s holds %q, want %q", what, got, want)
	}
}

func (w *world) expectEverywhere(want texts) {
	w.Helper()
	w.expect("the folder", w.inFolder(), want)
	w.expect("the table", w.inTable("wiki.db"), want)
	w.expect("the site", w.inSite(), want)
}

// expectRequests checks the requests of one kind since the last look at any.
func (w *world) expectRequests(kind miniwiki.Kind, want ...string) {
	w.Helper()
	var got []string
	for _, r := range w.TakeRequests() {
		if r.Kind == kind {
			got = append(got, r.URL)
		}
	}
	slices.Sort(got)
	if !slices.Equal(got, want) {
		w.Fatalf("the %s requests are %q, want %q", kind, got, want)
	}
}

// on has a handler answer the requests whose URL holds a text, at most so many times.
func (w *world) on(text string, times int, handler http.HandlerFunc) {
	left := make(chan struct{}, times)
	w.Intercept = func(_ miniwiki.Kind, out http.ResponseWriter, r *http.Request) bool {
		if !strings.Contains(r.URL.RequestURI(), text) {
			return false
		}
		select {
		case left <- struct{}{}:
			handler(out, r)
			return true
		default:
			return false
		}
	}
}

const always = 1 << 20

func status(code int) http.HandlerFunc {
	return func(out http.ResponseWriter, _ *http.Request) { out.WriteHeader(code) }
}

func html(body string) http.HandlerFunc {
	return func(out http.ResponseWriter, _ *http.Request) {
		out.Header().Set("Content-Type", "text/html")
		_, _ = out.Write([]byte(body))
	}
}

// about returns the texts that [miniwiki.New] gives its pages.
func about(titles ...string) texts {
	want := texts{}
	for _, title := range titles {
		want[strings.ReplaceAll(title, " ", "_")] = "About " + title
	}
	return want
}

// everythingIn returns the content of all files under a folder, with WARCs unpacked.
func (w *world) everythingIn(root string) string {
	var all strings.Builder
	w.check(filepath.WalkDir(root, func(path string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		var r io.Reader = strings.NewReader(w.read(path))
		if strings.HasSuffix(path, ".gz") {
			r, err = gzip.NewReader(r)
			w.check(err)
		}
		_, err = io.Copy(&all, r)
		return err
	}))
	return all.String()
}
