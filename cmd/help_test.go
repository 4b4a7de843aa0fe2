package cmd

import (
	"regexp"
	"strings"
	"testing"
	"unicode/utf8"
)

func TestHelpIsShortAndHasEveryFlag(t *testing.T) {
	const maxLines, maxColumns = 60, 80
	t.Setenv("COLUMNS", "80")
	help := func(args ...string) string {
		var out strings.Builder
		if code := Run(t.Context(), args, Env{Stdout: &out, Stderr: &out}); code != exitDone {
			t.Fatalf("%q exits with %d:\n%s", args, code, &out)
		}
		return out.String()
	}
	checkSize := func(name, text string) {
		if lines := strings.Count(text, "\n"); lines > maxLines {
			t.Errorf("the help of %s has %d lines; give it commonFlags, or fewer of them", name, lines)
		}
		for line := range strings.SplitSeq(text, "\n") {
			if utf8.RuneCountInString(line) > maxColumns {
				t.Errorf("the help of %s is too wide:\n%s", name, line)
			}
		}
	}
	checkSize("sitewarc", help("--help"))
	for _, command := range newParser(&cli{}, Env{}, nil).Model.Children {
		short, full := help(command.Name, "--help"), help("help", command.Name, "--all")
		checkSize(command.Name, short)
		for _, flag := range command.Flags {
			if flag.Hidden {
				continue
			}
			name := `--(\[no-\])?` + flag.Name + `[=\s]`
			if !regexp.MustCompile(` ` + name).MatchString(short) {
				t.Errorf("%s --help does not name --%s", command.Name, flag.Name)
			}
			if !regexp.MustCompile(`(?m)^ +(-\w, )?` + name).MatchString(full) {
				t.Errorf("help %s --all does not explain --%s", command.Name, flag.Name)
			}
		}
	}
}
