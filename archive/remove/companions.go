package remove

import (
	"context"
	"errors"
	"maps"
	"path/filepath"
	"regexp"
	"slices"

	"sitewarc/archive/container"
	"sitewarc/archive/layout"
	"sitewarc/archive/weburl"
	"sitewarc/resume"
)

// Other tools store what they derive from a page, its text included, in records
// that do not have its URL.

// addCompanions adds the site's names that are a named URL behind a prefix, such as
// Brozzler's "screenshot:" and Browsertrix's "urn:text:".
func (r *removal) addCompanions(ctx context.Context) error {
	if len(r.urls) == 0 {
		return nil
	}
	found := map[string]bool{}
	for rec, err := range r.site.State().Records() {
		if err = errors.Join(err, ctx.Err()); err != nil {
			return err
		}
		if prefix := companionPrefix.FindStringSubmatch(rec.URL); prefix != nil && r.selects(weburl.Key(rec.URL[len(prefix[1]):]), rec.Collection) {
			found[rec.URL] = true
		}
	}
	return r.readURLs(slices.Sorted(maps.Keys(found)))
}

var companionPrefix = regexp.MustCompile(`^([^/?#]+:)[^:/?#]+://`)

// describesSelected reports whether a record is about one that goes. It remembers
// that, because the other may be gone before this one's turn.
func (r *removal) describesSelected(rec resume.Record) (bool, error) {
	if r.linked[rec.ID] || len(r.urls) == 0 || !slices.Contains([]string{"metadata", "conversion", "continuation"}, rec.Type) {
		return r.linked[rec.ID], nil
	}
	file, err := container.Open(filepath.Join(r.site.Archive(layout.Collection(rec.Collection)), rec.Filename))
	if err != nil {
		return false, err
	}
	defer file.Close()
	stored, err := file.At(rec.Offset)
	if err != nil {
		return false, err
	}
	defer stored.Close()
	for _, field := range []string{"WARC-Concurrent-To", "WARC-Refers-To", "WARC-Segment-Origin-ID"} {
		for _, id := range stored.Header.Values(field) {
			other, err := r.site.State().RecordByID(id)
			if err != nil {
				return false, err
			}
			if other != nil && r.selects(other.URLKey, other.Collection) {
				r.linked[rec.ID] = true
			}
		}
	}
	return r.linked[rec.ID], nil
}
