package importer

import (
	"sitewarc/archive/layout"
	"sitewarc/archive/site"
	"sitewarc/archive/weburl"
	"sitewarc/resume"
)

// Takedown is what a source has removed and the site still holds.
type Takedown struct {
	URL        string            `json:"url"`
	Collection layout.Collection `json:"collection,omitempty"` // "" for all
}

// takeTombstones copies those of a source that are true of the site. An import
// deletes nothing, so it reports the others, each time until a removal adds them.
func (im *importer) takeTombstones(source layout.Dir) error {
	reported := map[Takedown]bool{}
	return im.site.AddTakedowns(func(yield func(layout.Takedown, error) bool) {
		for t, err := range source.Takedowns() {
			var held *resume.Record
			if err == nil {
				held, err = im.heldDespite(t)
			}
			if held == nil {
				if !yield(t, err) {
					return
				}
			} else if due := (Takedown{held.URL, t.Collection}); !reported[due] {
				reported[due], im.summary.Takedowns = true, append(im.summary.Takedowns, due)
			}
		}
	})
}

// heldDespite returns a capture that t covers, or nil. One that the site's own
// tombstones cover too was imported after its takedown, as a replacement.
func (im *importer) heldDespite(t layout.Takedown) (*resume.Record, error) {
	state, url := im.site.State(), site.KeysOf(weburl.WithScheme(t.URL))
	spellings, err := state.Spellings(url.SURT)
	for _, spelled := range spellings {
		if site.KeysOf(spelled.URL) != url { // other tools leave text beyond ASCII unescaped
			continue
		}
		for rec, err := range state.CapturesOf(resume.URL{SURT: url.SURT, Key: spelled.URLKey}) {
			known := false
			if err == nil {
				known, err = state.IsRemoved(url.Key, rec.Timestamp, rec.Collection)
			}
			if err != nil {
				return nil, err
			}
			if !known && (t.Timestamp == "" || rec.Collection == string(t.Collection)) {
				return &rec, nil
			}
		}
	}
	return nil, err
}
