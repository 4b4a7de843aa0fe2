package reader

import (
	"fmt"
	"path/filepath"

	"sitewarc/archive/layout"
)

// withoutTakenDown drops the captures that the takedown list of their site has removed.
// A site holds some while a takedown is under way, or after a WARC was restored from a
// backup. One of them may still give its payload to a revisit that stays.
func (r *Reader) withoutTakenDown(captures Captures) Captures {
	if len(r.takedowns) == 0 {
		return captures
	}
	return func(yield func(Capture, error) bool) {
		for c, err := range captures {
			if (err != nil || !r.isTakenDown(c)) && !yield(c, err) {
				return
			}
		}
	}
}

// CheckPurged returns an error if a site's WARC holds a capture that was taken down, so that
// a copy of the file would spread it. A WARC that has been replaced does not count.
func (r *Reader) CheckPurged() error {
	if len(r.takedowns) == 0 {
		return nil
	}
	replaced := map[string]bool{}
	for c, err := range r.parseCaptures(r.pageLines("", "")) {
		if err != nil {
			return err
		}
		if replaced[c.Path] || !r.isTakenDown(c) {
			continue
		}
		warcs, _, err := layout.CollectionFiles(c.Site, c.Collection)
		if err != nil {
			return err
		}
		if replaced[c.Path] = layout.Successor(c.Path, warcs) != ""; !replaced[c.Path] {
			return layout.Dir(c.Site).NeedsRepair(fmt.Errorf("%s holds a capture of %s that was taken down", c.Path, c.URL))
		}
	}
	return nil
}

func (r *Reader) isTakenDown(c Capture) bool {
	list := r.takedowns[c.Site]
	if list == nil {
		return false
	}
	imported, known := r.imported.Load(c.Path)
	if !known {
		imported = layout.IsImported(c.Path)
		r.imported.Store(c.Path, imported)
	}
	resource := c.Status == 0 && !c.IsRevisit()
	if layout.IsPackName(filepath.Base(c.Path)) { // it mixes fetched and imported WARCs, and a replacement is a resource
		imported = resource
	}
	return list.Removes(layout.Subject{
		URL: c.URL, Timestamp: c.Timestamp, Digest: c.Digest, Collection: c.Collection,
		Resource: resource, Fetched: !imported.(bool),
	})
}

// Covers reports whether the takedown list of any of the Reader's sites covers s. It is
// for deleting what was derived from a capture that the Reader no longer gives.
func (r *Reader) Covers(s layout.Subject) bool {
	for _, list := range r.takedowns {
		if list.Covers(s) {
			return true
		}
	}
	return false
}
