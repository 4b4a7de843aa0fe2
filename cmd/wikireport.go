package cmd

import (
	"fmt"

	"github.com/dustin/go-humanize"

	"sitewarc/fetch/wiki"
)

const wikiGoesOn = "  Incomplete. The same command goes on from here."

// wikiLines sums up a run. Where there is a site, its report says what is left to do.
func wikiLines(domain string, r wiki.Report, opts wiki.Options) (lines []string) {
	outcome := func(listed int, noun string, fetched, unchanged int) string {
		return fmt.Sprintf("%s: %s listed, %s fetched, %s unchanged",
			domain, count(listed, noun), humanize.Comma(int64(fetched)), humanize.Comma(int64(unchanged)))
	}
	if opts.TakesPages() {
		lines = append(lines, outcome(r.Listed, "page", r.Fetched, r.Unchanged))
	}
	if opts.Files != "" || r.Files.Listed > 0 {
		lines = append(lines, outcome(r.Files.Listed, "upload", r.Files.Fetched, r.Files.Unchanged))
	}
	lines[len(lines)-1] += ", " + humanize.Comma(int64(r.Failed)) + " failed" + goneText(r.Gone, r.Pruned)
	if r.Older > 0 {
		lines = append(lines, fmt.Sprintf("  For %s, the wiki has an older revision than was held.", count(r.Older, "page")))
	}
	if opts.Site == nil && r.Skipped > 0 {
		lines = append(lines, "  Left out, as taken down or deleted since it was listed: "+humanize.Comma(int64(r.Skipped))+".")
	}
	if opts.Site == nil && r.Failed > 0 {
		lines = append(lines, failureLogLine(r.FailureLog))
	}
	if opts.Site == nil && (r.Error != "" || r.Queued > 0) {
		lines = append(lines, wikiGoesOn)
	}
	return lines
}

func xmlLines(r wiki.XMLReport, pruning bool) []string {
	lines := []string{fmt.Sprintf("%s: %s listed, %s fetched, %s failed%s", r.File,
		count(r.Listed, "revision"), humanize.Comma(int64(r.Fetched)), humanize.Comma(int64(r.Failed)), goneText(r.Gone, r.Pruned))}
	if r.Written {
		lines = append(lines, "  The file holds "+count(r.Held, "revision")+".")
	}
	if r.Skipped > 0 {
		lines = append(lines, "  Left out, because of a takedown: "+count(r.Skipped, "revision")+".")
	}
	if r.Hidden > 0 && !pruning {
		lines = append(lines, "  It keeps "+count(r.Hidden, "revision")+" that the wiki has hidden since; --prune hides them here too.")
	}
	if r.Deleted > 0 && pruning {
		lines = append(lines, "  Pruned "+count(r.Deleted, "revision")+" that the wiki has deleted from pages it still has.")
	} else if r.Deleted > 0 {
		lines = append(lines, "  It keeps "+count(r.Deleted, "revision")+" that the wiki has deleted since; --prune deletes them here too.")
	}
	if r.Flawed > 0 {
		lines = append(lines, "  "+count(r.Flawed, "revision")+" came with no text, or with one that does not match the wiki's SHA-1.")
	}
	if r.Failed > 0 {
		lines = append(lines, failureLogLine(r.FailureLog))
	}
	if r.Error != "" {
		lines = append(lines, wikiGoesOn)
	}
	return lines
}

func goneText(gone, pruned int) string {
	if gone == 0 {
		return ""
	}
	return fmt.Sprintf("; %s gone, %s pruned", humanize.Comma(int64(gone)), humanize.Comma(int64(pruned)))
}

func failureLogLine(path string) string {
	return "  Failures are listed in " + path + "; the next run tries them again."
}

func (a *app) printGone(gone wiki.Gone) {
	line := "gone from the wiki, and kept: " + gone.Title
	if gone.Pruned {
		line = "gone from the wiki, and pruned: " + gone.Title
	}
	if gone.XML != "" {
		line += " (its history)"
	} else if gone.Upload {
		line += " (the upload)"
	}
	a.progress("gone", gone, line)
}

func (a *app) printOlder(older wiki.Older) {
	outcome := "which is kept"
	if older.Replaced {
		outcome = "and replaces it"
	}
	a.problem("older", older, fmt.Sprintf("%s: the wiki's latest revision, %d, is older than the stored %d, %s",
		older.Title, older.Revision, older.Held, outcome))
}
