package cmd

import (
	"fmt"
	"slices"

	"github.com/alecthomas/kong"
)

type helpCmd struct {
	Command string `arg:"" optional:"" help:"The command to explain."`
}

func (*helpCmd) Help() string {
	return `Example:

	sitewarc help crawl`
}

func (c *helpCmd) Run(parsed *kong.Context) error {
	if c.Command == "" {
		overview := &kong.Context{Kong: parsed.Kong, Path: parsed.Path[:1]} // with no command selected
		return overview.PrintUsage(false)
	}
	if !slices.ContainsFunc(parsed.Model.Children, func(command *kong.Node) bool { return command.Name == c.Command }) {
		return fmt.Errorf("%.80q is no command (see `sitewarc --help`)", c.Command)
	}
	command, err := kong.Trace(parsed.Kong, []string{c.Command})
	if err != nil {
		return err
	}
	return command.PrintUsage(false)
}

// printHelp puts a command's own flags first, and those that every command has last.
func printHelp(options kong.HelpOptions, ctx *kong.Context) error {
	if command := ctx.Selected(); command != nil {
		shared := &kong.Group{Key: "shared", Title: "For every command:"}
		for _, flag := range ctx.Model.Flags {
			flag.Group = shared
		}
		command.Flags, ctx.Model.Flags = slices.Concat(command.Flags, ctx.Model.Flags), nil
	}
	return kong.DefaultHelpPrinter(options, ctx)
}
