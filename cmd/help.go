package cmd

import (
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/alecthomas/kong"
)

type helpCmd struct {
	Command string `arg:"" optional:"" help:"The command to explain."`
	All     bool   `help:"Explain every flag, and not only the common ones."`
}

func (*helpCmd) Help() string {
	return `Examples:

	sitewarc help crawl
	sitewarc help crawl --all`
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
	if c.All {
		arrangeFlags(command)
		return kong.DefaultHelpPrinter(helpOptions(), command)
	}
	return command.PrintUsage(false)
}

func helpOptions() kong.HelpOptions {
	return kong.HelpOptions{
		Compact: true, NoExpandSubcommands: true, FlagsLast: true, WrapUpperBound: 110, ValueFormatter: kong.DefaultHelpValueFormatter,
	}
}

// commonFlagger is a command that has more flags than a screen can explain.
// Its help explains the common ones, and only names the others.
type commonFlagger interface {
	commonFlags() []string
}

// printHelp answers --help.
func printHelp(options kong.HelpOptions, ctx *kong.Context) error {
	command := ctx.Selected()
	if command == nil {
		return kong.DefaultHelpPrinter(options, ctx)
	}
	common, others := arrangeFlags(ctx)
	if len(common) == 0 {
		return kong.DefaultHelpPrinter(options, ctx)
	}
	command.Flags = common
	if err := kong.DefaultHelpPrinter(options, ctx); err != nil {
		return err
	}
	_, err := io.WriteString(ctx.Stdout, "\nOther flags, which \"sitewarc help "+command.Name+" --all\" explains:\n"+listFlagNames(others))
	return err
}

// arrangeFlags orders the selected command's flags for its help: the common ones,
// if it names any, then its others, and last those that every command has.
func arrangeFlags(ctx *kong.Context) (common, others []*kong.Flag) {
	command := ctx.Selected()
	for _, flag := range ctx.Model.Flags {
		flag.Group = &kong.Group{Key: "shared", Title: "For every command:"}
	}
	others = slices.Concat(command.Flags, ctx.Model.Flags)
	if flagger, ok := command.Target.Addr().Interface().(commonFlagger); ok {
		for _, name := range flagger.commonFlags() {
			i := slices.IndexFunc(others, func(flag *kong.Flag) bool { return flag.Name == name })
			others[i].Group = &kong.Group{Key: "common", Title: "Common flags:"}
			common = append(common, others[i])
			others = slices.Delete(others, i, i+1)
		}
	}
	command.Flags, ctx.Model.Flags = slices.Concat(common, others), nil
	return common, others
}

// listFlagNames returns a table with the title of each group and the names of its flags.
func listFlagNames(flags []*kong.Flag) string {
	const titleWidth, lineWidth = 22, 80
	var lines []string
	var title string
	for _, flag := range flags {
		if flag.Hidden {
			continue
		}
		name := " --" + flag.Name
		if flag.Tag.Negatable != "" {
			name = " --[no-]" + flag.Name
		}
		switch {
		case flag.Group.Title != title:
			title = flag.Group.Title
			lines = append(lines, fmt.Sprintf("  %-*s", titleWidth-2, title))
		case len(lines[len(lines)-1]+name) > lineWidth:
			lines = append(lines, strings.Repeat(" ", titleWidth))
		}
		lines[len(lines)-1] += name
	}
	return strings.Join(lines, "\n") + "\n"
}
