package importer

import (
	"context"
	"slices"

	"sitewarc/archive/layout"
	"sitewarc/archive/weburl"
)

// Takedown is a page that a source has taken down, and of which the site holds captures
// that did not come from there.
type Takedown struct {
	URL string `json:"url"`
}

// followTakedowns adds a source's takedowns to the site's, and takes out the captures
// that were imported before them. An import deletes nothing else, so it reports a page
// that has other captures which they cover, each time until a removal takes those.
func (im *importer) followTakedowns(ctx context.Context, source layout.Dir) error {
	theirs, err := source.ReadTakedowns()
	if theirs.Empty() {
		return err
	}
	im.takedowns = append(im.takedowns, theirs)
	disputed := map[string]bool{}
	for rec, err := range im.site.State().Captures() {
		if err != nil {
			return err
		}
		s := layout.SubjectOf(rec)
		cameFromThere := theirs.Removes(s) && !s.Fetched
		// One that the site's own list covers is a replacement.
		if !theirs.Covers(s) || cameFromThere || im.site.TakedownList().Covers(s) && !theirs.Removes(s) {
			continue
		}
		if page := weburl.Page(rec.URL); !disputed[page] {
			disputed[page], im.summary.Takedowns = true, append(im.summary.Takedowns, Takedown{rec.URL})
		}
	}
	err = im.site.AddTakedowns(func(yield func(layout.Takedown, error) bool) {
		for t, err := range source.Takedowns() {
			withheld := disputed[weburl.Page(t.URL)] || t.URL == "" && len(disputed) > 0
			if (err != nil || !withheld) && !yield(t, err) {
				return
			}
		}
	})
	if err != nil {
		return err
	}
	removed, err := im.site.PurgeTakedowns(ctx)
	im.summary.Removed += removed
	return err
}

// isTakenDown reports whether the site or a source has removed a capture.
func (im *importer) isTakenDown(s layout.Subject) bool {
	removes := func(list *layout.TakedownList) bool { return list.Removes(s) }
	return removes(im.site.TakedownList()) || slices.ContainsFunc(im.takedowns, removes)
}
