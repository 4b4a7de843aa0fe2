package remove

import (
	"path/filepath"
	"slices"

	"sitewarc/archive"
	"sitewarc/archive/record"
	"sitewarc/resume"
)

// Other tools store what they derive from a page, its text included, in records
// that do not have its URL.

// addCompanions adds the names under which Browsertrix keeps those, where the site has them.
func (r *removal) addCompanions() error {
	var found []string
	for _, url := range r.urls {
		for _, kind := range []string{"text", "textFinal", "pageinfo", "view", "thumbnail", "fullPage", "fullPageFinal"} {
			urn := "urn:" + kind + ":" + archive.WithScheme(url)
			rec, err := r.site.State().Nearest(archive.KeysOf(urn), "")
			if err != nil {
				return err
			}
			if rec != nil && r.selects(archive.KeysOf(archive.WithScheme(url)).Key, rec.Collection) {
				found = append(found, urn)
			}
		}
	}
	return r.readURLs(found)
}

// describesSelected reports whether a record is about one that goes. It remembers
// that, because the other may be gone before this one's turn.
func (r *removal) describesSelected(rec resume.Record) (bool, error) {
	if r.linked[rec.ID] || len(r.urls) == 0 || !slices.Contains([]string{"metadata", "conversion", "continuation"}, rec.Type) {
		return r.linked[rec.ID], nil
	}
	file, err := record.Open(filepath.Join(r.site.Archive(archive.Collection(rec.Collection)), rec.Filename))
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
