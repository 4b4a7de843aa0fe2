package cmd

import (
	"fmt"
	"strings"
)

// browserProgramFlags say which browser a command starts, and how.
type browserProgramFlags struct {
	BrowserPath string   `remember:"never" placeholder:"FILE" help:"Use this Chromium or Chrome (default: the one that is installed)."`
	BrowserArg  []string `remember:"never" sep:"none" placeholder:"FLAG" help:"Pass a flag to the browser, as in --browser-arg=--no-sandbox. Repeatable."`
}

// browserAdvice adds the way out to the error of a browser that is missing or does not start.
func browserAdvice(err error) error {
	if strings.Contains(err.Error(), "sandbox") {
		return fmt.Errorf("%w; where it can have no sandbox, as in a container, pass --browser-arg=--no-sandbox", err)
	}
	return fmt.Errorf("%w; install Chromium or Chrome, or name it with --browser-path", err)
}
