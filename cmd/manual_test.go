package cmd_test

import (
	"bufio"
	"bytes"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"runtime"
	"slices"
	"strings"
	"testing"

	"sitewarc/cmd"
	"sitewarc/fixtures/forum"
	"sitewarc/fixtures/handmade"
	"sitewarc/fixtures/miniwiki"
	"sitewarc/fixtures/sample"
	"sitewarc/fixtures/standin"
)

// manual returns the text of the README and of each page in docs, by path.
func manual(t *testing.T) map[string]string {
	t.Helper()
	paths, _ := filepath.Glob("../docs/*.md")
	pages := map[string]string{}
	for _, path := range append(paths, "../README.md", "../CHANGELOG.md") {
		text, err := os.ReadFile(path)
		if err != nil {
			t.Fatal(err)
		}
		pages[filepath.Clean(path)] = string(text)
	}
	return pages
}

func submatches(pattern, text string) (found []string) {
	for _, match := range regexp.MustCompile(pattern).FindAllStringSubmatch(text, -1) {
		found = append(found, match[1])
	}
	return found
}

// TestManualExamples gives each page's sh blocks to a shell, line by line, with
// stand-ins in place of the hosts that they name.
func TestManualExamples(t *testing.T) {
	if runtime.GOOS == "windows" {
		t.Skip("the examples are for a Unix shell")
	}
	for path, text := range manual(t) {
		examples := strings.ReplaceAll(strings.Join(submatches("(?s)```sh\n(.*?)```", text), ""), "\\\n", "")
		if examples == "" {
			continue
		}
		if !strings.Contains(examples, "--seed") {
			examples = "sitewarc --seed example.com --output ./out\n" + examples
		}
		t.Run(filepath.Base(path), func(t *testing.T) {
			t.Parallel()
			r := newReader(t)
			for line := range strings.Lines(examples) {
				r.types(line)
			}
		})
	}
}

// reader is someone who follows the manual, in a folder with the files that it mentions.
type reader struct {
	*testing.T
	dir, source string
	hosts       *strings.Replacer
}

func newReader(t *testing.T) *reader {
	t.Helper()
	archive, board, wiki := standin.New(sample.Captures()...).Start(), httptest.NewServer(forum.New(2)), miniwiki.New("Main_Page", "Tide")
	wikiServer := httptest.NewUnstartedServer(wiki)
	wiki.Matrix = []miniwiki.Site{{URL: "http://" + wikiServer.Listener.Addr().String()}}
	wikiServer.Start()
	for _, server := range []*httptest.Server{archive, board, wikiServer} {
		t.Cleanup(server.Close)
	}
	r := &reader{T: t, dir: t.TempDir(), source: archive.URL, hosts: strings.NewReplacer(
		"example.com/blog/", "lanternbay.example/guide/", "example.com", "lanternbay.example", "info.cern.ch", "lanternbay.example",
		"https://forum.example", board.URL, "http://wiki.example", wikiServer.URL,
	)}
	r.types("echo example.com > seeds.txt; cp '" + handmade.WARC(t, handmade.Record{URL: sample.Seed}) + "' crawl.warc.gz")
	return r
}

// types runs a line, which must succeed. A server is stopped once it has told its address.
func (r *reader) types(line string) {
	r.Helper()
	line, _, _ = strings.Cut(strings.TrimSpace(r.hosts.Replace(line)), " # ")
	serves := strings.HasPrefix(line, "sitewarc serve")
	if serves {
		line = "exec " + line + " --listen 127.0.0.1:0 2>&1"
	}
	shell := exec.CommandContext(r.Context(), "sh", "-ec", line)
	shell.Dir, shell.Env = r.dir, append(os.Environ(), "SITEWARC_SOURCE="+r.source, "GORACE=atexit_sleep_ms=0")
	if !serves {
		if output, err := shell.CombinedOutput(); err != nil || bytes.Contains(output, []byte("no captures found")) {
			r.Fatalf("%s: %v\n%s", line, err, output)
		}
		return
	}
	output, _ := shell.StdoutPipe()
	if err := shell.Start(); err != nil {
		r.Fatal(err)
	}
	first, _ := bufio.NewReader(output).ReadString('\n')
	_ = shell.Process.Signal(os.Interrupt)
	_ = shell.Wait() // interrupted, as intended
	if !strings.Contains(first, "http://127.0.0.1:") {
		r.Errorf("%s: %s", line, first)
	}
}

func TestManualLinks(t *testing.T) {
	pages := manual(t)
	for path, text := range pages {
		for _, link := range submatches(`\]\(([^):]+)\)`, text) {
			file, anchor, _ := strings.Cut(link, "#")
			target := filepath.Join(filepath.Dir(path), file)
			if file == "" {
				target = path
			}
			_, err := os.Stat(target)
			found := slices.ContainsFunc(submatches(`(?m)^#+ (.*)`, pages[target]), func(heading string) bool {
				return strings.NewReplacer(" ", "-", ",", "", ":", "", "'", "", "`", "", ".", "").Replace(strings.ToLower(heading)) == anchor
			})
			if err != nil || anchor != "" && !found {
				t.Errorf("%s links to %s, which does not exist", path, link)
			}
		}
	}
}

func TestEveryCommandHasAnExample(t *testing.T) {
	help := func(args ...string) string {
		var out strings.Builder
		cmd.Run(t.Context(), append(args, "--help"), cmd.Env{Stdout: &out, Stderr: &out})
		return out.String()
	}
	overview, _, _ := strings.Cut(help(), "\nFlags:")
	commands := submatches(`(?m)^  ([a-z][\w-]+)  `, overview)
	if len(commands) < 10 {
		t.Fatalf("the commands are %q", commands)
	}
	for _, command := range commands {
		if !regexp.MustCompile(`Examples?:\n\s+sitewarc `).MatchString(help(command)) {
			t.Errorf("%s --help has no example", command)
		}
	}
}
