package remove

import (
	"context"
	"iter"
	"slices"

	"sitewarc/archive/layout"
	"sitewarc/archive/weburl"
	"sitewarc/resume"
)

// maxRemembered bounds the URLs whose answer [removal.staysElsewhere] keeps.
const maxRemembered = 10_000

// tombstones bar a URL altogether, unless it keeps captures in another collection:
// then they bar the dates that go, and the collection that those were in.
func (r *removal) tombstones(ctx context.Context) iter.Seq2[layout.Takedown, error] {
	if len(r.collections) == 0 {
		return r.namedTombstones
	}
	return func(yield func(layout.Takedown, error) bool) {
		remembered := map[string]bool{}
		for v, err := range r.verdicts(ctx) {
			if err == nil && (v.fate != drop || v.Serial == 0) {
				continue
			}
			t, stays := layout.Takedown{URL: v.URL}, false
			if err == nil {
				stays, err = r.staysElsewhere(v.Record, remembered)
			}
			if stays {
				t.Timestamp = v.Timestamp
			}
			if stays && !v.dependent {
				t.Collection = layout.Collection(v.Collection)
			}
			if !yield(t, err) {
				return
			}
		}
	}
}

// namedTombstones include URLs that have not been fetched yet.
func (r *removal) namedTombstones(yield func(layout.Takedown, error) bool) {
	for _, url := range r.urls {
		if !yield(layout.Takedown{URL: weburl.WithScheme(url)}, nil) {
			return
		}
	}
}

func (r *removal) staysElsewhere(rec resume.Record, remembered map[string]bool) (stays bool, err error) {
	if stays, known := remembered[rec.URLKey]; known {
		return stays, nil
	}
	for _, c := range layout.Collections() {
		if !stays && err == nil && !slices.Contains(r.collections, c) {
			stays, err = r.site.State().HoldsIn(resume.URL{SURT: rec.SURT, Key: rec.URLKey}, string(c))
		}
	}
	if len(remembered) == maxRemembered {
		clear(remembered)
	}
	remembered[rec.URLKey] = stays
	return stays, err
}
