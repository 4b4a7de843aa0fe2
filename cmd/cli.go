// Package cmd is the command line. Each command's file parses its flags, calls a
// package and prints the result; none holds logic of its own.
package cmd

import (
	"cmp"
	"context"
	"errors"
	"io"
	"os"
	"os/signal"
	"reflect"
	"slices"
	"strings"
	"syscall"

	"github.com/alecthomas/kong"

	"sitewarc/archive/disk"
	"sitewarc/fetch/wire"
)

const description = `Save a website before it vanishes, as WARC collections that pywb replays. For example:

	sitewarc dump example.com --requisites --output ./out
	sitewarc serve ./out`

type cli struct {
	JSON    bool             `name:"json" help:"Print results and progress as JSON lines."`
	Quiet   bool             `help:"Print no progress and no summary, only failures."`
	Version kong.VersionFlag `help:"Print the version and exit."`

	Dump     dumpCmd     `cmd:"" default:"withargs" group:"Save:" help:"Save a site's history from web archives (the default command)."`
	Crawl    crawlCmd    `cmd:"" group:"Save:" help:"Record a live site or forum, or refresh that record."`
	Record   recordCmd   `cmd:"" group:"Save:" help:"Record what your own browser or spider fetches, as its proxy."`
	Wiki     wikiCmd     `cmd:"" group:"Save:" help:"Save a MediaWiki site's pages, history and files."`
	WikiFarm wikiFarmCmd `cmd:"" group:"Save:" name:"wiki-farm" help:"Keep a compressed database of articles for each wiki of a farm."`
	Update   updateCmd   `cmd:"" group:"Save:" help:"Repeat the commands that filled a site, to add what is new."`

	Serve   serveCmd   `cmd:"" group:"Read:" help:"Browse, compare, search and replay captures in a web browser."`
	Ls      lsCmd      `cmd:"" group:"Read:" help:"List captures."`
	Cat     catCmd     `cmd:"" group:"Read:" help:"Print one capture."`
	Search  searchCmd  `cmd:"" group:"Read:" help:"Find pages by their words, the best first."`
	Grep    grepCmd    `cmd:"" group:"Read:" help:"Search the text of every capture."`
	Export  exportCmd  `cmd:"" group:"Read:" help:"Write captures as files, text, an offline site, a WACZ, a WARC or JSON lines."`
	Changes changesCmd `cmd:"" group:"Read:" help:"List the pages that appeared, changed or went between two dates."`
	Convert convertCmd `cmd:"" group:"Read:" name:"convert-utf8" help:"Copy a capture tree, with its .body files in UTF-8."`

	Recompress recompressCmd `cmd:"" group:"Keep:" help:"Shrink finished WARCs in place, or pack them into a smaller copy."`
	Release    releaseCmd    `cmd:"" group:"Keep:" help:"Publish what is new in a site, as a folder that never changes."`
	Import     importCmd     `cmd:"" group:"Keep:" help:"Add other tools' WARC and ARC files, or plain files, to a site."`
	Remove     removeCmd     `cmd:"" group:"Keep:" help:"Take captures out of a site for good."`

	Status statusCmd `cmd:"" group:"Check:" help:"Show what is stored, queued and failed."`
	Verify verifyCmd `cmd:"" group:"Check:" help:"Read every record, and report damage and how to mend it."`
	Repair repairCmd `cmd:"" group:"Check:" help:"Mend a site from its WARCs."`
	Index  indexCmd  `cmd:"" group:"Check:" help:"Print a sorted CDXJ index of WARC or ARC files."`

	Completion  completionCmd `cmd:"" group:"Set up:" help:"Print a completion script for bash, zsh or fish."`
	ShowVersion versionCmd    `cmd:"" group:"Set up:" name:"version" help:"Print the version."`
	ShowHelp    helpCmd       `cmd:"" group:"Set up:" name:"help" help:"Show the commands, or one command's flags."`
}

// Env is the world that a command runs in.
type Env struct {
	Stdin          io.Reader
	Stdout, Stderr io.Writer
	Dial           wire.DialFunc    // nil for the real network
	Resolve        wire.ResolveFunc // nil for the system's resolver
	FS             disk.FS
}

// app is what every command's Run method is given.
type app struct {
	Env
	*console
	parsed    *kong.Context // the command line
	repeating *repetition   // set while update runs a remembered command
}

// Main runs the command that the process was started with, and returns its exit
// code. The first Ctrl-C or SIGTERM stops it cleanly, and a second at once.
func Main() int {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	context.AfterFunc(ctx, stop)
	return Run(ctx, os.Args[1:], Env{Stdin: os.Stdin, Stdout: os.Stdout, Stderr: os.Stderr})
}

// Run runs one command line, and returns its exit code.
func Run(ctx context.Context, args []string, env Env) int {
	if len(args) == 0 {
		args = []string{"help"}
	}
	var root cli
	exited := false // after --help or --version
	parser := newParser(&root, env, func(int) { exited = true }, onlyCommand(args[0])...)
	parsed, err := parser.Parse(protectQuery(args))
	a := &app{Env: env, console: newConsole(env, root.JSON, root.Quiet), parsed: parsed}
	if exited {
		return exitDone
	}
	if err != nil {
		return a.usageError(args, err)
	}
	parsed.BindTo(ctx, (*context.Context)(nil))
	return a.finish(ctx, parsed.Selected(), parsed.Run(a))
}

func newParser(root *cli, env Env, exit func(int), options ...kong.Option) *kong.Kong {
	return kong.Must(root, append(options,
		kong.Name("sitewarc"),
		kong.Description(description),
		kong.Writers(env.Stdout, env.Stderr),
		kong.Exit(exit),
		kong.Vars{"version": versionLine()},
		kong.Help(printHelp),
		kong.ConfigureHelp(helpOptions()),
		// kong's own mapper turns bytes that are not UTF-8, as in a GBK URL, into U+FFFD.
		kong.KindMapper(reflect.String, kong.MapperFunc(func(ctx *kong.DecodeContext, target reflect.Value) error {
			token, err := ctx.Scan.PopValue("string")
			if err != nil {
				return err
			}
			target.SetString(token.String())
			return checkTilde(ctx.Value.Flag, token.String())
		})),
	)...)
}

// onlyCommand leaves the other commands out of a parser, since reading their flags would be
// a third of a short run. It leaves out none if name is no command, or one that needs the others.
func onlyCommand(name string) []kong.Option {
	var others []string
	found := false
	for field := range reflect.TypeFor[cli]().Fields() {
		switch _, isCommand := field.Tag.Lookup("cmd"); {
		case !isCommand:
		case name == cmp.Or(field.Tag.Get("name"), strings.ToLower(field.Name)):
			found = !slices.Contains([]string{"help", "completion", "update"}, name)
		default:
			others = append(others, field.Name)
		}
	}
	if !found {
		return nil
	}
	return []kong.Option{kong.IgnoreFields(`^cli\.(` + strings.Join(others, "|") + `)$`)}
}

// checkTilde refuses a path such as that in --output=~/sites. A shell leaves that tilde
// as it is, so the run would make a folder named "~", which is dangerous to delete.
func checkTilde(flag *kong.Flag, value string) error {
	takesPath := flag != nil && slices.Contains([]string{"PATH", "DIR", "SITE", "FILE", "KEY"}, flag.PlaceHolder)
	if takesPath && (value == "~" || strings.HasPrefix(value, "~/")) {
		return errors.New("the shell has not expanded the ~; write the path after a space and without quotes, or in full")
	}
	return nil
}
