package cmd

import (
	"fmt"
	"slices"
	"strings"

	"github.com/dustin/go-humanize"

	"sitewarc/archive/layout"
	"sitewarc/archive/site"
)

// printReport sums up a run on a site, and says what is left to do.
func (c *console) printReport(dir string, report site.Report) {
	c.summary("summary", struct {
		Site string `json:"site"`
		site.Report
	}{dir, report}, reportLines(layout.Dir(dir), report)...)
}

func reportLines(site layout.Dir, r site.Report) []string {
	if r.Complete && r.Discovered == 0 && r.Downloaded+r.Revisits+r.Ignored+r.FailedElsewhere == 0 {
		return []string{string(site) + ": no captures found in this scope"}
	}
	lines := []string{fmt.Sprintf("%s: %s; %s written", site, outcomes(r.Run), size(r.BytesWritten))}
	note := func(applies bool, format string, args ...any) {
		if applies {
			lines = append(lines, "  "+fmt.Sprintf(format, args...))
		}
	}
	for _, s := range r.Sources {
		added := humanize.Comma(int64(s.Downloaded)) + " downloaded, " + count(s.Revisits, "revisit")
		note(s.Error == "", "From %s: %s.", s.Source, added)
		note(s.Error != "", "From %s, which did not get to its end: %s.", s.Source, added)
	}
	note(r.Mismatched > 0, "%s kept with a digest other than the listed one.", count(r.Mismatched, "capture"))
	dates := strings.Join(slices.Compact([]string{day(r.Totals.First), day(r.Totals.Last)}), " to ")
	note(r.Totals.Captures > 0, "The site holds %s from %s, in %s.", count(r.Totals.Captures, "capture"), dates, size(r.Totals.Bytes))
	for _, line := range crawlLines(site, r.CrawlSummary) {
		note(true, "%s", line)
	}
	note(r.Failed > 0, "Failures are listed in %s; the same command with --retry-failed tries them again.", site.Failures())
	note(r.FailedElsewhere > 0, "%s has %s from a run with other flags, such as --requisites; --retry-failed needs those flags too.",
		site.Failures(), count(r.FailedElsewhere, "failure"))
	note(r.Missing > 0, "Requisites that are not to be had are listed in %s.", site.Missing())
	note(r.Ignored > 0, "Rows of the listing that make no sense are listed in %s.", site.Ignored())
	note(r.Shadowed > 0, "Captures that the archive lists but never serves are listed in %s.", site.Shadowed())
	note(r.Capped, "Incomplete: stopped at the cap. A higher one, or none, goes on from here.")
	note(r.Error != "" && r.Queued == 0, "Incomplete: the run did not get to its end.")
	note(r.Queued > 0, "Incomplete: %s still queued. The same command goes on from here.", count(r.Queued, "item"))
	return lines
}

// outcomes spells what became of a run's items, leaving out the rare kinds that did not occur.
func outcomes(r site.Run) string {
	parts := []string{humanize.Comma(int64(r.Downloaded)) + " downloaded", count(r.Revisits, "revisit"), humanize.Comma(int64(r.Failed)) + " failed"}
	for _, rare := range []struct {
		n    int
		name string
	}{{r.Missing, "missing"}, {r.Shadowed, "shadowed"}, {r.Skipped, "skipped"}, {r.Ignored, "ignored"}} {
		if rare.n > 0 {
			parts = append(parts, humanize.Comma(int64(rare.n))+" "+rare.name)
		}
	}
	return strings.Join(parts, ", ")
}
