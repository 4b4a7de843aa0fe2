package site

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"slices"

	"sitewarc/archive/record"
	"sitewarc/resume"
)

// CrawlSummary is the counts that only a crawl has.
type CrawlSummary struct {
	Statuses map[int]int  `json:"statuses,omitempty"` // of the replies in this run
	Patterns []URLPattern `json:"patterns,omitempty"` // those that took most requests in this run

	// Cut counts the lines of cut.jsonl by kind. It also counts the links that this run
	// followed without their fragment or their session id.
	Cut      map[string]int `json:"cut,omitempty"`
	Parked   []URLPattern   `json:"parked,omitempty"`   // the series that look endless, with the links that wait there
	Doubtful int            `json:"doubtful,omitempty"` // the lines of doubtful.jsonl
	Changes  map[string]int `json:"changes,omitempty"`  // the lines of changes.jsonl by kind, if this run refreshed
}

// URLPattern counts URLs that differ only where the pattern has a "*".
type URLPattern struct {
	Pattern string `json:"pattern"`
	Count   int    `json:"count"`
	Example string `json:"example"`
}

// CutLine is a line of cut.jsonl: a URL that a crawl left out.
type CutLine struct {
	URL      string `json:"url"` // with REDACTED for any token
	Referrer string `json:"referrer"`
	Kind     string `json:"kind"` // such as "robots" or "skip_list"
	Rule     string `json:"rule"` // the one that applied, for people to read
}

// DoubtfulLine is a line of doubtful.jsonl: a stored reply that may not be the page
// that was asked for.
type DoubtfulLine struct {
	URL       string `json:"url"`
	Referrer  string `json:"referrer"`
	Timestamp string `json:"timestamp"` // of the capture
	Status    int    `json:"status"`
	Reason    string `json:"reason"`
}

// ChangeLine is a line of changes.jsonl: a URL that the last refresh found changed.
type ChangeLine struct {
	URL       string `json:"url"`
	Kind      string `json:"kind"`      // "new", "changed", "gone", or "shrunk" if it lost most of its text
	Timestamp string `json:"timestamp"` // of the new capture
	Status    int    `json:"status"`
	Previous  string `json:"previous,omitempty"` // the timestamp of the capture that it was compared with
}

// writeCrawlLogs runs only at Close, since the list of cuts can be many times as long as the site.
func (s *Site) writeCrawlLogs() error {
	crawled, err := s.state.HasCrawl()
	if err != nil {
		return err
	}
	if err := s.forgetRemovedPatterns(); err != nil {
		return err
	}
	if !crawled { // logs from a state that was lost could name what has been taken down since
		return errors.Join(s.removeLog(s.Cut()), s.removeLog(s.Doubtful()), s.removeLog(s.Changes()))
	}
	cut := func(c resume.CutItem) any { return CutLine{c.URL, c.Referrer, c.Kind, c.Rule} }
	if err := writeLines(s, s.Cut(), s.state.Cuts(), cut); err != nil {
		return err
	}
	if err := writeLines(s, s.Doubtful(), s.state.DoubtfulReplies(), doubtfulLine); err != nil {
		return err
	}
	change := func(r resume.StoredReply) any { return ChangeLine{r.URL, r.Change, r.Timestamp, r.Status, r.Previous} }
	return writeLines(s, s.Changes(), s.state.ChangedReplies(), change)
}

func doubtfulLine(r resume.StoredReply) any {
	alike := fmt.Sprintf("one of %d URLs that show the same text", r.Alike)
	if record.IsRedirect(r.Status) {
		alike = fmt.Sprintf("one of %d URLs that redirect to the same place", r.Alike)
	}
	return DoubtfulLine{r.URL, r.Referrer, r.Timestamp, r.Status, cmp.Or(r.Doubt, alike)}
}

func (s *Site) removeLog(path string) error {
	if _, err := os.Stat(path); errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	return s.opts.FS.Remove(path)
}

// forgetRemovedPatterns keeps URLs that are taken down out of the report.
func (s *Site) forgetRemovedPatterns() (err error) {
	removed := func(p URLPattern) bool {
		gone, askErr := IsRemoved(s.state.Queries, p.Example, "")
		err = cmp.Or(err, askErr)
		return gone
	}
	s.report.Patterns = slices.DeleteFunc(s.report.Patterns, removed)
	s.report.Parked = slices.DeleteFunc(s.report.Parked, removed)
	return err
}
