package cmd_test

import (
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"

	"sitewarc/cmd"
	"sitewarc/fixtures/sample"
	"sitewarc/fixtures/standin"
)

// deadProxy is a closed port. Whatever is not for a loopback host goes there.
const deadProxy = "http://127.0.0.1:1"

func TestMain(m *testing.M) {
	// This also runs at the start of each sitewarc that a test executes.
	for name, value := range map[string]string{"HTTP_PROXY": deadProxy, "HTTPS_PROXY": deadProxy, "NO_PROXY": "", "no_proxy": ""} {
		_ = os.Setenv(name, value)
	}
	testscript.Main(m, map[string]func(){"sitewarc": func() { os.Exit(cmd.Main()) }})
}

// TestScripts runs testdata/script through the real binary. Each script has an
// archive of its own at $SITEWARC_SOURCE, which holds the sample site.
func TestScripts(t *testing.T) {
	samples := os.Getenv("SITEWARC_SAMPLES")
	captures := sample.Captures()
	testscript.Run(t, testscript.Params{
		Dir:                 "testdata/script",
		RequireExplicitExec: true,
		Setup: func(env *testscript.Env) error {
			archive := standin.New(captures...)
			server := archive.Start()
			env.Defer(server.Close)
			env.Values["archive"] = archive
			env.Setenv("SITEWARC_SOURCE", server.URL)
			env.Setenv("SITEWARC_SAMPLES", samples)
			env.Setenv("GORACE", "atexit_sleep_ms=0")
			return nil
		},
		Condition: func(name string) (bool, error) {
			if name != "samples" {
				return false, fmt.Errorf("unknown condition %q", name)
			}
			return samples != "", nil
		},
		Cmds: map[string]func(*testscript.TestScript, bool, []string){
			"exits": exits, "files": files, "glob": glob, "field": field, "requests": requests, "live": live,
		},
	})
}

// exits CODE PROGRAM ARG... runs a program and checks its exit code.
func exits(ts *testscript.TestScript, _ bool, args []string) {
	code := 0
	err := ts.Exec(args[1], args[2:]...)
	if exit, ok := errors.AsType[*exec.ExitError](err); ok {
		code = exit.ExitCode()
	} else {
		ts.Check(err)
	}
	if strconv.Itoa(code) != args[0] {
		ts.Fatalf("exit code %d, want %s", code, args[0])
	}
}

// files N PATTERN checks how many paths match.
func files(ts *testscript.TestScript, _ bool, args []string) {
	paths, err := filepath.Glob(ts.MkAbs(args[1]))
	ts.Check(err)
	if strconv.Itoa(len(paths)) != args[0] {
		ts.Fatalf("%d paths match, want %s: %v", len(paths), args[0], paths)
	}
}

// glob VAR PATTERN sets a variable to the first path that matches.
func glob(ts *testscript.TestScript, _ bool, args []string) {
	paths, err := filepath.Glob(ts.MkAbs(args[1]))
	if ts.Check(err); len(paths) == 0 {
		ts.Fatalf("no path matches %s", args[1])
	}
	ts.Setenv(args[0], paths[0])
}

// field FILE a.b=VALUE... checks fields of a JSON file, or of stdout's first line.
func field(ts *testscript.TestScript, _ bool, args []string) {
	var doc any
	ts.Check(json.NewDecoder(strings.NewReader(ts.ReadFile(args[0]))).Decode(&doc))
	for _, check := range args[1:] {
		path, want, _ := strings.Cut(check, "=")
		got := doc
		for name := range strings.SplitSeq(path, ".") {
			object, _ := got.(map[string]any)
			got = object[name]
		}
		if fmt.Sprint(got) != want {
			ts.Fatalf("%s is %v, want %s", path, got, want)
		}
	}
}

// requests cdx|replay N checks how many requests of a kind the archive has had.
func requests(ts *testscript.TestScript, _ bool, args []string) {
	archive, _ := ts.Value("archive").(*standin.Archive)
	if got := archive.Count(standin.Kind(args[0])); strconv.Itoa(got) != args[1] {
		ts.Fatalf("%d %s requests, want %s", got, args[0], args[1])
	}
}
