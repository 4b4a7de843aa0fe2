package cmd

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/alecthomas/kong"
	"github.com/dustin/go-humanize"

	"sitewarc/archive/layout"
	"sitewarc/archive/site"
	"sitewarc/fetch/crawl"
)

type updateCmd struct {
	// Kong passes the flags through unread, since they are those of other commands.
	Words []string `arg:"" name:"path" passthrough:"" help:"Output root or site directory."`
}

func (*updateCmd) Help() string {
	return `It repeats each dump, and refreshes each crawl and wiki, as "sitewarc status" lists them.

Any flag of dump, crawl or wiki, such as --retry-failed, is added to the commands that have it.

A site never remembers credentials, programs to run or flags that lower a guard. ` +
		`Update names those that a command needs, and takes them again.

Examples:

	sitewarc update ./out
	sitewarc update ./out/forum.example --cookies cookies.txt`
}

func (c *updateCmd) Run(ctx context.Context, a *app) error {
	added, paths, err := c.split(a)
	switch {
	case err != nil:
		return fmt.Errorf("%w (see `sitewarc update --help`)", err)
	case slices.ContainsFunc(added, func(flag givenFlag) bool { return flag.Name == "help" }):
		return a.parsed.PrintUsage(false)
	case len(paths) == 0:
		return errors.New("name the site directory to update, or the folder that holds several")
	}
	sites, err := findSites(paths...)
	if err != nil {
		return err
	}
	plans, err := planUpdate(a, sites, added)
	if err != nil {
		return err
	}
	var errs []error
	for i, dir := range sites {
		if ctx.Err() == nil {
			errs = append(errs, a.updateSite(ctx, dir, plans[i])...)
		}
	}
	switch {
	case ctx.Err() != nil, slices.ContainsFunc(errs, func(err error) bool { return !errors.Is(err, errSomeFailed) }):
		return exitCode(exitError)
	case len(errs) > 0:
		return errSomeFailed
	}
	return nil
}

// split returns the flags to add to the commands, and the paths. It applies the global
// flags among them.
func (c *updateCmd) split(a *app) (added []givenFlag, paths []string, err error) {
	known := slices.Clone(a.parsed.Model.Flags)
	for _, name := range repeatable {
		known = append(known, a.flagsOf(name)...)
	}
	flags, paths, err := splitFlags(known, c.Words)
	for _, flag := range flags {
		switch flag.Name {
		case "json":
			a.json = true
		case "quiet":
			a.quiet = true
		default:
			added = append(added, flag)
		}
	}
	return added, paths, err
}

// repeatable are the commands that a site can remember.
var repeatable = []string{"dump", "crawl", "wiki"}

// flagsOf returns nil for a command that is not repeatable.
func (a *app) flagsOf(command string) []*kong.Flag {
	for _, node := range a.parsed.Model.Children {
		if node.Name == command && slices.Contains(repeatable, command) {
			return node.Flags
		}
	}
	return nil
}

// planUpdate returns each site's commands. It refuses an added flag that none of them
// takes, and a credential that would reach several.
func planUpdate(a *app, sites []string, added []givenFlag) ([][]repetition, error) {
	plans, takers := make([][]repetition, len(sites)), make([]int, len(added))
	for i, dir := range sites {
		commands, err := commandsOf(layout.Dir(dir))
		if err != nil {
			plans[i] = []repetition{{dir: dir, err: err}}
		}
		for _, command := range commands {
			plans[i] = append(plans[i], newRepetition(dir, command, a.flagsOf(command.Args[0]), added, takers))
		}
	}
	for i, flag := range added {
		switch {
		case takers[i] == 0:
			return nil, fmt.Errorf("no remembered command takes this %s; `sitewarc status` lists them", flag.name())
		case takers[i] > 1 && rememberTag(flag.Flag) == rememberSecret:
			return nil, fmt.Errorf("%s would be sent by %d commands, perhaps to different hosts; update one site at a time",
				flag.name(), takers[i])
		}
	}
	return plans, nil
}

// updateSite runs a site's commands, says what they added, and returns their errors,
// which it has printed.
func (a *app) updateSite(ctx context.Context, dir string, plan []repetition) (errs []error) {
	if len(plan) == 0 {
		a.notice(dir + " remembers no dump, crawl or wiki, so there is nothing to repeat")
		return nil
	}
	captures, revisits, _ := site.CountCaptures(layout.Dir(dir)) // the run reports a state that cannot be read
	n := news{Site: dir, Complete: true}
	for _, r := range plan {
		err := r.err
		if err == nil && ctx.Err() == nil {
			err = a.repeat(ctx, &r)
		}
		if _, printed := errors.AsType[exitCode](err); err != nil && !printed && ctx.Err() == nil {
			a.printError(fmt.Errorf("%s: %w", dir, err))
		}
		if err != nil {
			errs = append(errs, err)
		}
		n.Complete = n.Complete && err == nil && r.outcome.Complete
		if r.outcome.Changes != nil {
			n.Changes = r.outcome.Changes // each crawl's counts are of the whole site
		}
	}
	capturesAfter, revisitsAfter, _ := site.CountCaptures(layout.Dir(dir))
	n.Captures, n.Revisits = max(capturesAfter-captures, 0), max(revisitsAfter-revisits, 0)
	a.summary("updated", n, n.String())
	return errs
}

// news is what an update added to a site.
type news struct {
	Site     string `json:"site"`
	Captures int64  `json:"new_captures"` // revisits included
	Revisits int64  `json:"new_revisits"`
	Complete bool   `json:"complete"`
	// Changes counts the pages that a refreshed crawl found new, changed, shrunk or gone.
	Changes map[string]int `json:"changes,omitempty"`
}

func (n news) String() string {
	text := n.Site + ": " + count(n.Captures, "new capture")
	if n.Revisits > 0 {
		text += fmt.Sprintf(" (%s with content that was stored already)", humanize.Comma(n.Revisits))
	}
	if c := n.Changes; c != nil {
		text += fmt.Sprintf("; %s, %s changed, %s gone", count(c[crawl.ChangeNew], "new page"),
			comma(c[crawl.ChangeChanged]+c[crawl.ChangeShrunk]), comma(c[crawl.ChangeGone]))
	}
	switch {
	case !n.Complete:
		return text + "; the update is not complete"
	case n.Captures == 0:
		return n.Site + ": nothing new"
	}
	return text
}

func (a *app) repeat(ctx context.Context, r *repetition) error {
	a.progress("command", struct {
		Site    string `json:"site"`
		Command string `json:"command"`
	}{r.dir, typed(r.Command)}, r.dir+": "+typed(r.Command))
	if r.Inferred && r.Args[0] == "crawl" {
		a.notice(r.dir + " was made by a release that kept no note of a login; if there was one, add --cookies or --header")
	}
	parsed, err := newParser(&cli{}, a.Env, func(int) {}).Parse(r.words())
	if err != nil {
		return err
	}
	again := *a
	again.parsed, again.repeating = parsed, r
	parsed.BindTo(ctx, (*context.Context)(nil))
	return parsed.Run(&again)
}
