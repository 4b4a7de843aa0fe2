package reader

import (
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

// TakenDown returns the captures that the files still hold and that no other method gives.
func (r *Reader) TakenDown() Captures {
	return func(yield func(Capture, error) bool) {
		if len(r.takedowns) == 0 {
			return
		}
		for c, err := range r.parseCaptures(r.pageLines("", "")) {
			if (err != nil || r.isTakenDown(c)) && !yield(c, err) {
				return
			}
		}
	}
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
		Resource: resource, Fetched: imported == false,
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
