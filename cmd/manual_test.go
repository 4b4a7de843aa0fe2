package cmd_test

import (
	"bufio"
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
	"sitewarc/fixtures/transcript"
)

// manual returns the text of the README and of each page in docs, by path.
func manual(t *testing.T) map[string]string {
	t.Helper()
	paths, _ := filepath.Glob("../docs/*.md")
	guides, _ := filepath.Glob("../docs/guides/*.md")
	pages := map[string]string{}
	for _, path := range slices.Concat(paths, guides, []string{"../README.md", "../CHANGELOG.md"}) {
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
			r.types("echo " + sample.Seed + " > seeds.txt; cp '" + handmade.WARC(t, handmade.Record{URL: sample.Seed}) + "' crawl.warc.gz")
			for line := range strings.Lines(r.hosts.Replace(examples)) {
				line, _, _ = strings.Cut(strings.TrimSpace(line), " # ")
				if stdout, stderr := r.types(line); strings.Contains(stdout+stderr, "no captures found") {
					t.Fatalf("%s:\n%s%s", line, stdout, stderr)
				}
			}
		})
	}
}

// TestManualTranscripts runs each page's console blocks in an empty folder, and compares
// what the commands print with what the page shows. Package transcript has the rules.
func TestManualTranscripts(t *testing.T) {
	if runtime.GOOS == "windows" {
		t.Skip("the transcripts are of a Unix shell")
	}
	for path, text := range manual(t) {
		// The guide to script-built sites needs a browser, so an interop test follows it.
		if !strings.Contains(text, "```console") || filepath.Base(path) == "script-built-site.md" {
			continue
		}
		t.Run(filepath.Base(path), func(t *testing.T) {
			t.Parallel()
			r := newReader(t)
			for _, step := range transcript.Steps(r.hosts.Replace(text)) {
				if strings.HasPrefix(step.Command, "sitewarc update") {
					r.forum.Post(2, "A seal was on the jetty this morning.")
					r.wiki.Edit("Tide", "There are two tides a day.")
				}
				if err := step.Check(r.types(step.Command)); err != nil {
					t.Error(err)
				}
			}
		})
	}
}

// reader is someone who follows the manual, in a folder of their own.
type reader struct {
	*testing.T
	dir, source string
	forum       *forum.Forum
	wiki        *miniwiki.Wiki
	hosts       *strings.Replacer // from the manual's hosts to their stand-ins
}

func newReader(t *testing.T) *reader {
	t.Helper()
	r := &reader{T: t, dir: t.TempDir(), forum: forum.New(3), wiki: miniwiki.New("Main_Page", "Tide", "Limpet", "Talk:Tide")}
	archive, board, wiki := standin.New(sample.Captures()...).Start(), httptest.NewServer(r.forum), httptest.NewUnstartedServer(r.wiki)
	r.wiki.Matrix = []miniwiki.Site{{URL: "http://" + wiki.Listener.Addr().String()}}
	r.wiki.Upload("Harbour.png", "a picture")
	wiki.Start()
	for _, server := range []*httptest.Server{archive, board, wiki} {
		t.Cleanup(server.Close)
	}
	siteDir := func(server *httptest.Server) string {
		return "out/" + strings.ReplaceAll(server.Listener.Addr().String(), ":", "_")
	}
	r.source, r.hosts = archive.URL, strings.NewReplacer(
		"example.com/blog/", "lanternbay.example/guide/", "example.com", "lanternbay.example", "info.cern.ch", "lanternbay.example",
		"https://forum.example", board.URL, "out/forum.example", siteDir(board),
		"http://wiki.example", wiki.URL, "https://wiki.example", wiki.URL, "out/wiki.example", siteDir(wiki), "wiki.example:", "127.0.0.1:",
	)
	return r
}

// types gives a line to a shell, which must succeed, and returns what it has printed.
func (r *reader) types(line string) (stdout, stderr string) {
	r.Helper()
	if strings.HasPrefix(line, "sitewarc serve") {
		return r.serves(line), ""
	}
	var out, notes strings.Builder
	shell := r.shell(line)
	shell.Stdout, shell.Stderr = &out, &notes
	if err := shell.Run(); err != nil {
		r.Fatalf("%s: %v\n%s%s", line, err, &out, &notes)
	}
	return out.String(), notes.String()
}

// serves starts a server on a free port, and stops it once it has told its address.
// It returns that line as it would be with the default port.
func (r *reader) serves(line string) string {
	r.Helper()
	shell := r.shell("exec " + line + " --listen 127.0.0.1:0 2>&1")
	output, _ := shell.StdoutPipe()
	if err := shell.Start(); err != nil {
		r.Fatal(err)
	}
	first, _ := bufio.NewReader(output).ReadString('\n')
	_ = shell.Process.Signal(os.Interrupt)
	_ = shell.Wait() // interrupted, as intended
	address := regexp.MustCompile(`http://127\.0\.0\.1:\d+`)
	if !address.MatchString(first) {
		r.Errorf("%s: %s", line, first)
	}
	return address.ReplaceAllString(first, "http://127.0.0.1:8080")
}

func (r *reader) shell(line string) *exec.Cmd {
	shell := exec.CommandContext(r.Context(), "sh", "-ec", line)
	shell.Dir = r.dir
	shell.Env = append(os.Environ(), "SITEWARC_SOURCE="+r.source, "XDG_CACHE_HOME="+r.TempDir(), "GORACE=atexit_sleep_ms=0")
	return shell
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
