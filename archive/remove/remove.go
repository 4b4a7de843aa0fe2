// Package remove takes captures out of a site for good.
//
// It first writes the tombstones that stop later runs from fetching them, then
// makes whole the revisits that depend on them, and only then takes them out. So
// the site is sound wherever it is stopped, and running it again finishes the job.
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
	"sitewarc/archive/site"
	"sitewarc/resume"
)

// Request says what to remove. If it has both URLs and collections, a capture must match both.
type Request struct {
	URLs        []string
	Collections []layout.Collection
	Confirmed   bool // otherwise the captures are only listed
}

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
	Found(Capture)
	// Progress counts the bytes of the WARCs that are written again.
	Progress(done, total int64)
	// Failed tells of a URL or a file for which the request cannot be met.
	Failed(subject string, err error)
	Notice(text string)
}

// Summary says what was removed, or would be.
type Summary struct {
	Site     string `json:"site"`
	Removed  bool   `json:"removed"` // false if it was only listed
	Captures int    `json:"captures"`
	Bytes    int64  `json:"bytes"`
	Kept     int    `json:"kept"` // revisits of other URLs that are made whole
	WARCs    int    `json:"warcs"`
	Failed   int    `json:"failed"`
}

// removal is one call of Run.
type removal struct {
	site     *site.Site
	observer Observer
	summary  Summary

	collections []layout.Collection
	urls        []string
	matched     map[string]bool // by url_key, for each of urls
	linked      map[int64]bool  // the IDs of records that go with one of those

	dependent, selected []int64 // the WARCs that each of the two passes changes
	done, total         int64
}

// Run carries out a request on the site at dir.
func Run(ctx context.Context, dir string, req Request, opts site.Options, observer Observer) (Summary, error) {
	if len(req.URLs) == 0 && len(req.Collections) == 0 {
		return Summary{}, errors.New("name the URLs to remove, or whole collections with --collections LIST")
	}
	r := &removal{observer: observer, collections: req.Collections, summary: Summary{Site: dir, Removed: req.Confirmed}}
	r.matched, r.linked = map[string]bool{}, map[int64]bool{}
	if err := r.readURLs(req.URLs); err != nil {
		return Summary{}, err
	}
	inputs, err := layout.FindInputs(dir)
	if err != nil {
		return Summary{}, err
	}
	if len(inputs.Sites) != 1 || !disk.IsSame(inputs.Sites[0], dir) {
		return Summary{}, fmt.Errorf("%s is not a site directory; name the folder that holds collections/", dir)
	}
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
	if err = r.survey(ctx); err == nil && req.Confirmed {
		err = r.carryOut(ctx)
	}
	if err == nil {
		err = r.checkLostAndFound()
	}
	return r.summary, errors.Join(err, closeSite(), ctx.Err())
}

func (r *removal) carryOut(ctx context.Context) error {
	if err := r.site.AddTakedowns(r.tombstones(ctx)); err != nil {
		return err
	}
	// A revisit can be judged only while its original is there.
	if err := r.rewriteAll(ctx, r.dependent, r.fateOfDependent); err != nil {
		return err
	}
	if err := r.rewriteAll(ctx, r.selected, r.fateOfSelected); err != nil {
		return err
	}
	return r.site.State().Scrub()
}

// rewriteAll takes the newest WARC first, so that no revisit outlives its original.
func (r *removal) rewriteAll(ctx context.Context, ids []int64, fateOf func(resume.Record) (fate, error)) error {
	warcs, err := r.site.State().WARCs()
	for _, w := range slices.Backward(warcs) {
		if err == nil && slices.Contains(ids, w.ID) {
			err = r.rewrite(ctx, w, fateOf)
		}
	}
	return err
}

func (r *removal) fail(subject string, err error) {
	r.summary.Failed++
	r.observer.Failed(subject, err)
}

// checkLostAndFound only tells of that folder, whose damaged files cannot be
// searched with certainty, and may hold the last copy of something else.
func (r *removal) checkLostAndFound() error {
	entries, err := os.ReadDir(r.site.LostAndFound())
	if len(entries) > 0 {
		r.fail(r.site.LostAndFound(), fmt.Errorf("%s may hold copies of these captures, and is never changed; look through it, or delete it", r.site.LostAndFound()))
	}
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	return err
}
