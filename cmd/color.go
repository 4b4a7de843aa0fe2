package cmd

import (
	"os"
	"runtime"
	"strings"
)

// colorFlag is embedded by the commands that show matches.
type colorFlag struct {
	Color string `enum:"auto,always,never" default:"auto" placeholder:"WHEN" help:"Colour the matches: auto (on a terminal), always or never."`
}

func (f colorFlag) styler(a *app) styler {
	// Of Windows consoles, only Windows Terminal is sure to read escape codes.
	capable := terminalWidth(a.Stdout) > 0 && (runtime.GOOS != "windows" || os.Getenv("WT_SESSION") != "")
	return styler(f.Color == "always" || f.Color == "auto" && capable && os.Getenv("NO_COLOR") == "")
}

// A styler makes a site's text printable, and if it is true, colours it.
type styler bool

// The styles, which are GNU grep's.
const (
	matchStyle = "01;31"
	urlStyle   = "35"
	dateStyle  = "32"
)

func (s styler) style(style, text string) string {
	if !s {
		return printable(text)
	}
	return "\x1b[" + style + "m" + printable(text) + "\x1b[m"
}

// markRanges styles the matches in a text, which must be in order and apart.
func markRanges[R ~struct{ Start, End int }](s styler, text string, matches []R) string {
	var b strings.Builder
	done := 0
	for _, match := range matches {
		r := struct{ Start, End int }(match)
		b.WriteString(printable(text[done:r.Start]) + s.style(matchStyle, text[r.Start:r.End]))
		done = r.End
	}
	return b.String() + printable(text[done:])
}
