package cmd

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"os"
	"regexp"
	"strconv"
	"strings"
	"sync"
	"unicode"
	"unicode/utf8"

	"github.com/dustin/go-humanize"
	"golang.org/x/term"
)

// console prints everything that is not a command's data, as text or as JSON.
// Each message is given both ways: a kind and a struct, and lines of text, in
// which nothing from the network can act on the terminal.
type console struct {
	stdout, stderr io.Writer
	json, quiet    bool

	mu       sync.Mutex
	barShown bool // the cursor is at the end of a progress bar
}

func newConsole(env Env, asJSON, quiet bool) *console {
	return &console{stdout: env.Stdout, stderr: env.Stderr, json: asJSON, quiet: quiet}
}

// result prints what the user asked to see.
func (c *console) result(kind string, value any, lines ...string) {
	c.print(c.stdout, kind, value, lines)
}

// summary prints what a command did. --quiet hides it, unless it is JSON.
func (c *console) summary(kind string, value any, lines ...string) {
	if !c.quiet || c.json {
		c.result(kind, value, lines...)
	}
}

// hint suggests a next step to a person.
func (c *console) hint(text string) {
	if !c.quiet && !c.json {
		c.result("", nil, text)
	}
}

// progress prints news of work under way.
func (c *console) progress(kind string, value any, line string) {
	if !c.quiet {
		c.problem(kind, value, line)
	}
}

// notice prints something worth knowing that is no failure.
func (c *console) notice(text string) {
	c.progress("notice", struct {
		Message string `json:"message"`
	}{text}, "note: "+text)
}

// warn is [console.notice] for what the user must not miss, even under --quiet.
func (c *console) warn(text string) {
	c.problem("warning", struct {
		Message string `json:"message"`
	}{text}, "warning: "+text)
}

// problem prints a failure, even under --quiet.
func (c *console) problem(kind string, value any, line string) {
	c.print(c.stderr, kind, value, []string{line})
}

func (c *console) print(w io.Writer, kind string, value any, lines []string) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.eraseBar()
	if c.json {
		_, _ = w.Write(jsonLine(kind, value)) // there is nowhere to report a failure to print
		return
	}
	for _, line := range lines {
		fmt.Fprintln(w, printable(line))
	}
}

// jsonLine marshals a struct with a "type" field in front.
func jsonLine(kind string, value any) []byte {
	var buf bytes.Buffer
	enc := json.NewEncoder(&buf)
	enc.SetEscapeHTML(false)
	if err := enc.Encode(value); err != nil {
		panic(err) // our own structs always marshal
	}
	fields := buf.Bytes()[1:]
	if fields[0] == '}' {
		return fmt.Appendf(nil, `{"type":%q}`+"\n", kind)
	}
	return fmt.Appendf(nil, `{"type":%q,%s`, kind, fields)
}

// printable escapes control characters other than tab, and bytes that are not UTF-8.
func printable(text string) string {
	var out strings.Builder
	for len(text) > 0 {
		r, size := utf8.DecodeRuneInString(text)
		if (r == utf8.RuneError && size == 1) || (r != '\t' && unicode.In(r, unicode.Cc, unicode.Bidi_Control)) {
			quoted := strconv.QuoteToASCII(text[:size])
			out.WriteString(quoted[1 : len(quoted)-1])
		} else {
			out.WriteString(text[:size])
		}
		text = text[size:]
	}
	return out.String()
}

// terminalWidth returns 0 if w is no terminal.
func terminalWidth(w io.Writer) int {
	file, ok := w.(*os.File)
	if !ok || os.Getenv("TERM") == "dumb" {
		return 0
	}
	width, _, _ := term.GetSize(int(file.Fd())) // 0 on failure
	return max(width, 0)
}

// count spells "1 capture" and "1,204 captures".
func count[N int | int64](n N, noun string) string {
	if n != 1 {
		noun += "s"
	}
	return humanize.Comma(int64(n)) + " " + noun
}

func size(bytes int64) string { return humanize.Bytes(uint64(max(bytes, 0))) }

// day spells the date of a timestamp.
func day(timestamp string) string {
	if len(timestamp) < len("20060102") {
		return timestamp
	}
	return timestamp[:4] + "-" + timestamp[4:6] + "-" + timestamp[6:8]
}

var plainWord = regexp.MustCompile(`^[\w@%+=:,./\\-]+$`)

// shellWord quotes a path for a command that the user may paste.
func shellWord(word string) string {
	if plainWord.MatchString(word) {
		return word
	}
	return "'" + strings.ReplaceAll(word, "'", `'\''`) + "'"
}
