// Package remove takes captures out of sites for good.
//
// It first adds them to the takedown list, which hides them from readers and stops
// later runs from fetching them, and then has the site purge them. So a site is sound
// wherever it is stopped, and running it again finishes the job.
package remove

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"slices"

	"sitewarc/archive/disk"
	"sitewarc/archive/layout"
	"sitewarc/archive/reader"
	"sitewarc/archive/site"
	"sitewarc/cdxj"
	"sitewarc/resume"
)

// Capture is one that the request affects.
type Capture struct {
	URL        string `json:"url"`
	Timestamp  string `json:"timestamp"`
	Collection string `json:"collection"`
	// Kept says that it stays, and gets its own copy of a payload that it shared.
	Kept bool `json:"kept"`
}

// Observer follows a removal. It is called on the goroutine that started it.
type Observer interface {
	// Found gets the captures that go and then those that are kept, each by page and date.
	Found(Capture)
	// Progress counts the bytes of the WARCs that are written again.
	Progress(done, total int64)
	// Failed tells of a file for which the request cannot be met.
	Failed(path string, err error)
}

// Summary says what was removed from one site, or would be.
type Summary struct {
	Site     string `json:"site"`
	Removed  bool   `json:"removed"` // false if it was only listed
	Captures int    `json:"captures"`
	Bytes    int64  `json:"bytes"`
	Kept     int    `json:"kept"` // revisits that stay, and are made whole
	WARCs    int    `json:"warcs"`
	Failed   int    `json:"failed"`
	// Unmatched is the request's URLs, prefixes and digests that match no capture and no
	// earlier takedown. They may be mistyped.
	Unmatched []string `json:"-"`
}

// removal is one call of Run.
type removal struct {
	site     *site.Site
	observer Observer
	rules    *rules
	lines    *lines
	listing  listing
	summary  Summary
}

// Run carries out a request on the site at dir. It also takes out whatever earlier
// takedowns removed and the site holds again.
func Run(ctx context.Context, dir string, req Request, opts site.Options, observer Observer) (Summary, error) {
	rules, err := req.rules()
	if err != nil {
		return Summary{}, err
	}
	r := &removal{observer: observer, rules: rules, summary: Summary{Site: dir, Removed: req.Confirmed}}
	var closeSite func() error
	if req.Confirmed || disk.Exists(layout.Dir(dir).State()) {
		r.site, err = site.Open(ctx, dir, opts)
		closeSite = func() error { return r.site.Close(ctx) }
	} else { // a copy stays one
		r.site, closeSite, err = site.Inspect(ctx, dir)
	}
	if err != nil {
		return Summary{}, err
	}
	r.lines = newLines(r.site, rules)
	defer r.lines.Close()
	r.listing = listing{Sorter: cdxj.NewSorter("")}
	defer r.listing.Close()
	if err = r.run(ctx); err == nil {
		err = r.checkLostAndFound()
	}
	return r.summary, errors.Join(err, closeSite(), ctx.Err())
}

func (r *removal) run(ctx context.Context) error {
	purge, err := r.site.PlanPurge(ctx, r.choose, func(rec resume.Record) { r.listing.add(rec, true) })
	if err == nil {
		err = r.listing.tell(r.observer)
	}
	if err != nil {
		return err
	}
	s := &r.summary
	s.Captures, s.Bytes, s.Kept, s.WARCs = purge.Captures, purge.Bytes, purge.MadeWhole, purge.WARCs()
	if s.Unmatched, err = r.rules.unmatched(r.site.Dir); err != nil || !s.Removed {
		return err
	}
	if err := r.site.AddTakedowns(r.lines.all); err != nil {
		return err
	}
	if s.WARCs == 0 { // the queue may have held the URLs
		return r.site.State().Scrub()
	}
	return purge.Run(ctx, r.observer.Progress)
}

// choose reports whether a capture goes, and notes it for the takedown list.
func (r *removal) choose(rec resume.Record) (bool, error) {
	subject := layout.SubjectOf(rec)
	rule, err := r.ruleFor(rec)
	if rule == nil && !r.site.TakedownList().Removes(subject) || err != nil {
		return false, err
	}
	r.listing.add(rec, false)
	if rule == nil {
		return true, nil
	}
	rule.matched = true
	return true, r.lines.add(rule, rec)
}

// ruleFor returns the rule that selects a capture, or nil. A revisit that was imported
// before its original is in content, but counts as in the original's collection.
func (r *removal) ruleFor(rec resume.Record) (*rule, error) {
	rule, collection := r.rules.find(layout.SubjectOf(rec)), layout.Collection(rec.Collection)
	if rule == nil || len(r.rules.Collections) == 0 || slices.Contains(r.rules.Collections, collection) {
		return rule, nil
	}
	if rec.Type != "revisit" || rec.Source != "" {
		return nil, nil
	}
	err := r.site.Read(rec, func(resp *reader.Response) error { collection = resp.Original.Collection; return nil })
	if errors.Is(err, reader.ErrNoOriginal) || err == nil && !slices.Contains(r.rules.Collections, collection) {
		return nil, nil
	}
	return rule, err
}

// checkLostAndFound only tells of that folder, whose damaged files cannot be
// searched with certainty, and may hold the last copy of something else.
func (r *removal) checkLostAndFound() error {
	dir := r.site.LostAndFound()
	entries, err := os.ReadDir(dir)
	if len(entries) > 0 {
		r.summary.Failed++
		r.observer.Failed(dir, fmt.Errorf("%s may hold copies of these captures, and is never changed; look through it, or delete it", dir))
	}
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	return err
}
