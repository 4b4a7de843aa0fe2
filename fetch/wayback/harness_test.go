package wayback_test

import (
	"bytes"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"sitewarc/archive/site"
	"sitewarc/archive/tree"
	"sitewarc/archive/weburl"
	"sitewarc/cmd"
	"sitewarc/fixtures/standin"
)

// world is a stand-in archive that is reached in memory, under the Wayback Machine's
// name, so that its limits apply. They cost nothing on the fake clock.
type world struct {
	*testing.T
	archive *standin.Archive
	network *standin.Network
	out     string
	source  []string // flags
}

func inWorld(t *testing.T, captures []standin.Capture, test func(*world)) {
	t.Helper()
	synctest.Test(t, func(t *testing.T) {
		w := &world{T: t, archive: standin.New(captures...), out: t.TempDir()}
		w.source = []string{"--source", "http://web.archive.org"}
		w.network = w.archive.Network()
		defer w.network.Close()
		test(w)
	})
}

// outcome is what a command line did.
type outcome struct {
	code           int
	stdout, stderr string
	took           time.Duration
}

// run runs the real command line.
func (w *world) run(flags ...string) outcome {
	var stdout, stderr bytes.Buffer
	args := slices.Concat([]string{"dump", "--output", w.out, "--progress-interval", "45"}, w.source, flags)
	started := time.Now()
	code := cmd.Run(w.Context(), args, cmd.Env{Stdout: &stdout, Stderr: &stderr, Dial: w.network.Dial})
	return outcome{code, stdout.String(), stderr.String(), time.Since(started)}
}

// dump is run, but ends the test on any other exit code.
func (w *world) dump(wantCode int, flags ...string) outcome {
	w.Helper()
	o := w.run(flags...)
	if o.code != wantCode {
		w.Fatalf("exit code %d after %v, want %d\n%s%s", o.code, o.took, wantCode, o.stdout, tail(o.stderr))
	}
	return o
}

func tail(text string) string { return text[max(0, len(text)-2000):] }

func (w *world) expectText(text, want string) {
	w.Helper()
	if !strings.Contains(text, want) {
		w.Errorf("%q is missing from:\n%s", want, tail(text))
	}
}

func (w *world) expect(what string, got, want any) {
	w.Helper()
	if got != want {
		w.Errorf("%s: got %#v, want %#v", what, got, want)
	}
}

// files returns the paths that match a pattern inside the site directory.
func (w *world) files(pattern string) []string {
	paths, _ := filepath.Glob(filepath.Join(w.out, "*", filepath.FromSlash(pattern))) // the patterns are valid
	return paths
}

// read returns the one file that matches a pattern.
func (w *world) read(pattern string) []byte {
	w.Helper()
	paths := w.files(pattern)
	if len(paths) != 1 {
		w.Fatalf("%d files match %s, want 1", len(paths), pattern)
	}
	data, err := os.ReadFile(paths[0])
	if err != nil {
		w.Fatal(err)
	}
	return data
}

func decode[T any](w *world, data []byte) (value T) {
	w.Helper()
	if err := json.Unmarshal(data, &value); err != nil {
		w.Fatalf("%v in %s", err, data)
	}
	return value
}

func (w *world) report() site.Run {
	w.Helper()
	return decode[site.Run](w, w.read("manifests/run_report.json"))
}

// stored returns a capture from the tree.
func (w *world) stored(url, timestamp string) (tree.Meta, []byte) {
	w.Helper()
	name := "captures/" + weburl.Key(url) + "/" + timestamp
	return decode[tree.Meta](w, w.read(name+".meta.json")), w.read(name + ".body")
}

// header returns the values of a stored capture's header, joined by commas.
func header(meta tree.Meta, name string) string {
	var values []string
	for _, field := range meta.Headers {
		if strings.EqualFold(field[0], name) {
			values = append(values, field[1])
		}
	}
	return strings.Join(values, ", ")
}

const (
	siteURL = "http://site.example/"
	date    = "20100101000000"
)

// pages returns n captures of site, each with a URL and a payload of its own.
func pages(n int) []standin.Capture {
	captures := make([]standin.Capture, n)
	for i := range captures {
		captures[i] = standin.Capture{URL: fmt.Sprintf("%s%05d", siteURL, i), Timestamp: date, Type: "text/html", Body: fmt.Append(nil, "page ", i)}
	}
	return captures
}
