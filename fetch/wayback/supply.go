package wayback

import (
	"net/http"
	"time"

	"sitewarc/archive/site"
	"sitewarc/cdxj"
	"sitewarc/resume"
)

// maySupply reports whether a stored capture can stand in for a download. An imported
// revisit cannot: it may be of an error, or have no original.
func maySupply(rec resume.Record) bool {
	return rec.Source == sourceName || isArchived(rec) && rec.Type != "revisit"
}

// heldAt returns a stored capture of that very second that a browser could use.
func (q Requisites) heldAt(r row) (*resume.Record, error) {
	stored, err := q.dump.site.State().CapturesAt(site.KeysOf(r.URL), r.Timestamp)
	for _, rec := range stored {
		if maySupply(rec) && (rec.ReplayStatus() == http.StatusOK || rec.Status/100 == 3) {
			return &rec, nil
		}
	}
	return nil, err
}

// nearestListed saves the lookup of a URL whose whole history the dump takes.
func (q Requisites) nearestListed(item resume.Item) (*resume.Record, error) {
	o := q.dump.opts
	if o.From != "" || o.To != "" || o.At != "" || o.MaxCaptures != 0 || !o.wantsStatus(http.StatusOK) || !o.Filter.Matches(item.URL) {
		return nil, nil
	}
	return q.dump.nearestStored(item)
}

// nearestStored returns the stored 200 that is nearest to a requisite's date, or nil.
func (d *Dump) nearestStored(item resume.Item) (nearest *resume.Record, err error) {
	for rec, err := range d.site.State().CapturesOf(site.KeysOf(item.URL)) {
		if err != nil {
			return nil, err
		}
		if maySupply(rec) && rec.ReplayStatus() == http.StatusOK &&
			(nearest == nil || distance(rec.Timestamp, item.Timestamp) <= distance(nearest.Timestamp, item.Timestamp)) {
			nearest = &rec
		}
	}
	return nearest, nil
}

// supplyMissing takes off the list of missing requisites those that the site holds,
// whichever listing or lookup stored it, and whether before or since. One that a
// live source misses is another matter, since no old copy is what it wanted.
func (d *Dump) supplyMissing() error {
	supplied := map[int64]string{}
	for missing, err := range d.site.State().MissingIn(requisitesKey) {
		if err != nil {
			return err
		}
		rec, err := d.nearestStored(missing)
		if err != nil {
			return err
		}
		if rec != nil {
			supplied[missing.ID] = rec.RecordID
		}
	}
	return d.site.State().Update(func(tx *resume.Tx) error {
		for item, recordID := range supplied {
			if err := tx.Supply(item, recordID); err != nil {
				return err
			}
		}
		return nil
	})
}

func distance(a, b string) time.Duration {
	from, _ := cdxj.ParseTimestamp(a) // one that is no date is far from all
	to, _ := cdxj.ParseTimestamp(b)
	return to.Sub(from).Abs()
}
