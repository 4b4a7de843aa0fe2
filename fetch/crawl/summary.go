package crawl

import (
	"cmp"
	"maps"
	"path"
	"slices"
	"strings"
	"sync"

	"sitewarc/archive/site"
	"sitewarc/archive/weburl"
	"sitewarc/resume"
)

// counts is what a run adds up as it goes. It is safe for concurrent use.
type counts struct {
	mu        sync.Mutex
	statuses  map[int]int
	patterns  patternCounts
	shortened map[string]int // links followed without a fragment or a session id, by kind
}

func newCounts() *counts {
	return &counts{statuses: map[int]int{}, patterns: patternCounts{}, shortened: map[string]int{}}
}

func (c *counts) addReply(pattern string, u weburl.URL, status int) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.statuses[status]++
	c.patterns.add(site.URLPattern{Pattern: pattern, Count: 1, Example: u.String()})
}

func (c *counts) addShortened(kind string, n int) {
	if n > 0 {
		c.mu.Lock()
		defer c.mu.Unlock()
		c.shortened[kind] += n
	}
}

type patternCounts map[string]site.URLPattern

func (p patternCounts) add(more site.URLPattern) {
	const maxPatterns = 10_000
	if len(p) == maxPatterns { // the rare ones make room
		maps.DeleteFunc(p, func(_ string, known site.URLPattern) bool { return known.Count == 1 })
	}
	if known, found := p[more.Pattern]; found || len(p) < maxPatterns {
		p[more.Pattern] = site.URLPattern{Pattern: more.Pattern, Count: known.Count + more.Count, Example: cmp.Or(known.Example, more.Example)}
	}
}

// top returns up to n patterns, the commonest first.
func (p patternCounts) top(n int) []site.URLPattern {
	all := slices.SortedFunc(maps.Values(p), func(a, b site.URLPattern) int {
		return cmp.Or(cmp.Compare(b.Count, a.Count), cmp.Compare(a.Pattern, b.Pattern))
	})
	return all[:min(n, len(all))]
}

// patternOf returns u with a "*" for what names one page among others of its kind: a
// segment with a number, the last segment unless it is a script, and the parameters' values.
func (c *Crawl) patternOf(u weburl.URL) string {
	segments := strings.Split(u.Path, "/")
	last := len(segments) - 1
	if last > 1 && segments[last] == "" {
		last--
	}
	for i, segment := range segments {
		if i == last && u.Query == "" && segment != "" {
			segments[i] = "*" + strings.TrimRight(path.Ext(segment), "0123456789.")
		} else if hasDigit(segment) {
			segments[i] = "*"
		}
	}
	pattern, separator := strings.Join(segments, "/"), "?"
	for pair := range strings.FieldsFuncSeq(strings.TrimPrefix(u.Query, "?"), isParamSeparator) {
		if name, value, found := strings.Cut(pair, "="); !found || hasDigit(name) {
			pair = "*"
		} else if !actionName.MatchString(name) || hasDigit(value) {
			pair = name + "=*"
		}
		pattern, separator = pattern+separator+pair, "&"
	}
	if !c.seed.Owns(u) {
		pattern = u.Authority() + pattern
	}
	const longest = 120
	if len(pattern) > longest {
		return pattern[:longest] + "*"
	}
	return pattern
}

// Summarize completes the counts of a run of crawls into one site.
func Summarize(run *site.Run, crawls ...*Crawl) error {
	const shownPatterns, shownSeries = 5, 20
	if len(crawls) == 0 {
		return nil
	}
	run.Statuses, run.Cut = map[int]int{}, map[string]int{}
	requested, parked, refreshed := patternCounts{}, patternCounts{}, false
	for _, c := range crawls {
		addCounts(run.Statuses, c.counts.statuses)
		addCounts(run.Cut, c.counts.shortened)
		for _, pattern := range c.counts.patterns {
			pattern.Example = c.cutItem(split(pattern.Example), trail{}, "", verdict{}).URL
			requested.add(pattern)
		}
		refreshed = refreshed || c.plan.Refreshing && len(c.counts.statuses) > 0
	}
	state := crawls[0].site.State()
	for link, err := range state.Cuts() {
		if err != nil {
			return err
		}
		run.Cut[link.Kind]++
		if link.Kind == CutSeries {
			parked.add(site.URLPattern{Pattern: crawls[0].patternOf(split(link.URL)), Count: 1, Example: link.URL})
		}
	}
	run.Patterns, run.Parked = requested.top(shownPatterns), parked.top(shownSeries)
	held, err := state.CountHeld()
	if err != nil {
		return err
	}
	run.Queued += int(held)
	run.Complete = run.Complete && run.Cut[CutSeries]+run.Cut[CutUnreadLinks]+run.Cut[CutUnrendered]+run.Cut[CutTruncated]+run.Queued == 0
	return countReplies(run, state, refreshed)
}

func countReplies(run *site.Run, state *resume.DB, refreshed bool) error {
	for _, err := range state.DoubtfulReplies() {
		if err != nil {
			return err
		}
		run.Doubtful++
	}
	if !refreshed {
		return nil
	}
	run.Changes = map[string]int{ChangeNew: 0, ChangeChanged: 0, ChangeShrunk: 0, ChangeGone: 0}
	for reply, err := range state.ChangedReplies() {
		if err != nil {
			return err
		}
		run.Changes[reply.Change]++
	}
	return nil
}

func addCounts[K comparable](sum, more map[K]int) {
	for key, n := range more {
		sum[key] += n
	}
}

// split cuts up a URL that is known to be valid.
func split(url string) weburl.URL {
	u, _ := weburl.Split(url)
	return u
}
