package cmd

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/alecthomas/kong"

	"sitewarc/archive/site"
)

// The exit codes.
const (
	exitDone        = 0
	exitError       = 1
	exitSomeFailed  = 2
	exitInterrupted = 130
)

// exitCode is the error of a command that has already said what went wrong.
type exitCode int

// errSomeFailed ends a command that finished, but not for every item.
const errSomeFailed = exitCode(exitSomeFailed)

func (c exitCode) Error() string { return fmt.Sprintf("exit code %d", int(c)) }

// errorCoder is a command whose errors have an exit code of their own, as grep's do.
type errorCoder interface{ errorCode() int }

// interruptedNoter is a command that does not resume, and says what an interruption leaves.
type interruptedNoter interface{ interruptedNote() string }

// finish reports how a command ended, and returns the exit code.
func (a *app) finish(ctx context.Context, command *kong.Node, err error) int {
	if err == nil {
		return exitDone
	}
	if ctx.Err() != nil {
		note := "the same command goes on from here"
		if noter, ok := command.Target.Addr().Interface().(interruptedNoter); ok {
			note = noter.interruptedNote()
		}
		a.problem("interrupted", struct{}{}, "interrupted; "+note)
		return exitInterrupted
	}
	if code, ok := errors.AsType[exitCode](err); ok {
		return int(code)
	}
	a.printError(err)
	return errorCodeOf(command)
}

func (a *app) usageError(args []string, err error) int {
	a.json = a.json || slices.Contains(args, "--json") // flags are not set when parsing fails
	var command *kong.Node
	help := "sitewarc --help"
	if parse, ok := errors.AsType[*kong.ParseError](err); ok && parse.Context != nil {
		if command = parse.Context.Selected(); command != nil && slices.Contains(args, command.Name) {
			help = "sitewarc " + command.Name + " --help"
		}
	}
	a.printError(fmt.Errorf("%w (see `%s`)", err, help))
	return errorCodeOf(command)
}

func errorCodeOf(command *kong.Node) int {
	if command != nil {
		if coder, ok := command.Target.Addr().Interface().(errorCoder); ok {
			return coder.errorCode()
		}
	}
	return exitError
}

// printError prints a line for each different error that err joins.
func (c *console) printError(err error) {
	for _, text := range errorLines(err) {
		c.problem("error", struct {
			Error string `json:"error"`
		}{text}, "sitewarc: "+text)
	}
}

func errorLines(err error) []string {
	var lines []string
	for _, part := range joinedErrors(err) {
		for line := range strings.SplitSeq(withAdvice(part).Error(), "\n") {
			if !slices.Contains(lines, line) {
				lines = append(lines, line)
			}
		}
	}
	if site.IsDiskFull(err) {
		lines[0] = "the disk is full: " + lines[0] + "; nothing is lost: free some space and run the same command again"
	}
	return lines
}

// joinedErrors undoes [errors.Join].
func joinedErrors(err error) []error {
	joined, ok := err.(interface{ Unwrap() []error })
	if !ok || errors.Join(joined.Unwrap()...).Error() != err.Error() { // fmt.Errorf can wrap several too
		return []error{err}
	}
	var parts []error
	for _, part := range joined.Unwrap() {
		parts = append(parts, joinedErrors(part)...)
	}
	return parts
}
