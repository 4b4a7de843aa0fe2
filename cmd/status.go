package cmd

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"text/tabwriter"

	"github.com/dustin/go-humanize"

	"sitewarc/archive/layout"
	"sitewarc/archive/site"
)

type statusCmd struct {
	Paths []string `arg:"" name:"path" help:"Output root or site directory."`
}

func (*statusCmd) Help() string {
	return `It changes nothing, and works while a run is going.

Example:

	sitewarc status ./out`
}

func (c *statusCmd) Run(a *app) error {
	sites, err := findSites(c.Paths...)
	for _, dir := range sites {
		status, readErr := site.ReadStatus(dir)
		if readErr != nil {
			err = errors.Join(err, readErr)
			continue
		}
		commands, commandsErr := commandsOf(layout.Dir(dir))
		err = errors.Join(err, commandsErr)
		report := siteStatus{Status: status, Commands: []string{}}
		for _, command := range commands {
			report.Commands = append(report.Commands, typed(command))
			if slices.ContainsFunc(command.Listings, func(key string) bool { return slices.Contains(status.UnfinishedKeys, key) }) {
				report.Unfinished = append(report.Unfinished, typed(command))
			}
		}
		a.result("status", report, append(statusLines(status), report.commandLines()...)...)
	}
	return err
}

// findSites is for the commands that have no use for loose files.
func findSites(paths ...string) ([]string, error) {
	inputs, err := layout.FindInputs(paths...)
	if err == nil && len(inputs.Sites) == 0 {
		err = fmt.Errorf("%s holds no site directory; `sitewarc import` makes one of WARC files", strings.Join(paths, ", "))
	}
	return inputs.Sites, err
}

// siteStatus is a site's status, with its commands as a person would type them.
type siteStatus struct {
	site.Status
	Commands   []string `json:"commands"`
	Unfinished []string `json:"unfinished,omitempty"` // those whose listing did not get to its end
}

func (s siteStatus) commandLines() (lines []string) {
	for _, command := range s.Commands {
		if slices.Contains(s.Unfinished, command) {
			lines = append(lines, "  not listed to the end: "+command)
		} else {
			lines = append(lines, "  made by: "+command)
		}
	}
	if s.UnfinishedListings > 0 && len(s.Unfinished) == 0 {
		lines = append(lines, "  not listed to the end: a run that the site does not remember")
	}
	return lines
}

func statusLines(s site.Status) []string {
	verdict := "incomplete"
	switch {
	case s.Running:
		verdict = "a run is under way"
	case s.Complete:
		verdict = "complete"
	}
	var table strings.Builder
	w := tabwriter.NewWriter(&table, 0, 0, 2, ' ', tabwriter.AlignRight)
	fmt.Fprintln(w, "\tcaptures\trevisits\tsize\tsaved by revisits\tfirst\tlast\t")
	row := func(name string, h site.Holding) {
		saved := "-"
		if h.Saved != nil {
			saved = size(*h.Saved)
		}
		fmt.Fprintf(w, "%s\t%s\t%s\t%s\t%s\t%s\t%s\t\n", name, humanize.Comma(h.Captures), humanize.Comma(h.Revisits),
			size(h.Bytes), saved, day(h.First), day(h.Last))
	}
	for _, c := range layout.Collections() {
		row(string(c), s.Collections[c])
	}
	row("all", s.Totals)
	_ = w.Flush() // into memory

	lines := append([]string{s.Site + ": " + verdict}, strings.Split(strings.TrimRight(table.String(), "\n"), "\n")...)
	work := []string{humanize.Comma(s.Queued) + " queued", humanize.Comma(s.Failed) + " failed"}
	for _, rare := range []struct {
		n    int64
		text string
	}{
		{s.Parked, count(s.Parked, "parked link") + " (see logs/cut.jsonl)"},
		{s.Missing, count(s.Missing, "missing requisite")},
		{s.Shadowed, humanize.Comma(s.Shadowed) + " shadowed"},
		{s.Totals.Mismatches, humanize.Comma(s.Totals.Mismatches) + " kept with a digest mismatch"},
	} {
		if rare.n > 0 {
			work = append(work, rare.text)
		}
	}
	lines = append(lines, "  "+strings.Join(work, ", "))
	for _, c := range s.Lacks {
		lines = append(lines, "  not counted, as this copy lacks some or all of it: "+string(c))
	}
	for _, kind := range s.Failures {
		lines = append(lines, fmt.Sprintf("  %7s  %s", humanize.Comma(kind.Count), kind.Reason))
	}
	return lines
}
