package cmd

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/dustin/go-humanize"

	"sitewarc/archive/layout"
	"sitewarc/archive/site"
	"sitewarc/fetch/crawl"
)

// crawlLines returns the lines of a summary that only a crawl has.
func crawlLines(dir layout.Dir, s site.CrawlSummary) (lines []string) {
	note := func(applies bool, format string, args ...any) {
		if applies {
			lines = append(lines, fmt.Sprintf(format, args...))
		}
	}
	note(len(s.Statuses) > 0, "Replies: %s.", statusCounts(s.Statuses))
	note(len(s.Patterns) > 0, "Most requests went to: %s.", patternCounts(s.Patterns))
	if c := s.Changes; len(c) > 0 {
		note(true, "Since the last crawl: %s new, %s changed, %s gone, %s that lost most of their text. See %s.",
			comma(c[crawl.ChangeNew]), comma(c[crawl.ChangeChanged]), comma(c[crawl.ChangeGone]), comma(c[crawl.ChangeShrunk]), dir.Changes())
	}
	cuts := cutCounts(s.Cut)
	note(cuts != "", "Links cut: %s. See %s; --allow RE fetches those that match.", cuts, dir.Cut())
	note(s.Doubtful > 0, "%s may show a refusal or a notice in place of the page. See %s; --retry-failed asks again.",
		count(s.Doubtful, "capture"), dir.Doubtful())
	note(len(s.Parked) > 0, "Incomplete: a series that looks endless is parked at %s. --max-empty-pages or --allow goes further.",
		patternCounts(s.Parked))
	note(s.Cut[crawl.CutUnreadLinks] > 0, "Incomplete: not all the links of %s could be read.", count(s.Cut[crawl.CutUnreadLinks], "page"))
	note(s.Cut[crawl.CutUnrendered] > 0, "Incomplete: %s may have more to show in a browser.", count(s.Cut[crawl.CutUnrendered], "page"))
	note(s.Cut[crawl.CutTruncated] > 0, "Incomplete: only the start of %s is stored. See %s; a larger --max-body-size fetches the whole.",
		count(s.Cut[crawl.CutTruncated], "large file"), dir.Cut())
	return lines
}

func comma(n int) string { return humanize.Comma(int64(n)) }

func statusCounts(counts map[int]int) string {
	var parts []string
	for _, status := range slices.Sorted(maps.Keys(counts)) {
		parts = append(parts, fmt.Sprintf("%s with status %d", comma(counts[status]), status))
	}
	return strings.Join(parts, ", ")
}

func patternCounts(patterns []site.URLPattern) string {
	var parts []string
	for _, p := range patterns {
		parts = append(parts, fmt.Sprintf("%s (%s)", p.Pattern, comma(p.Count)))
	}
	return strings.Join(parts, ", ")
}

// cutCounts leaves out the links that were followed all the same, in a shorter form, and
// the files that were fetched in part.
func cutCounts(counts map[string]int) string {
	var parts []string
	for _, kind := range slices.Sorted(maps.Keys(counts)) {
		if kind != crawl.CutFragments && kind != crawl.CutSessionIDs && kind != crawl.CutTruncated {
			parts = append(parts, strings.ReplaceAll(kind, "_", " ")+" "+comma(counts[kind]))
		}
	}
	return strings.Join(parts, ", ")
}
