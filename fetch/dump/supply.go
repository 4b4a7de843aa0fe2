package dump

import (
	"iter"
	"net/http"

	"sitewarc/archive/site"
	"sitewarc/archive/weburl"
	"sitewarc/cdxj"
	"sitewarc/resume"
)

// maySupply reports whether a stored capture can stand in for a download. An imported
// revisit cannot: it may be of an error, or have no original.
func maySupply(rec resume.Record) bool {
	return rec.Source == sourceName || isArchived(rec) && rec.Type != "revisit"
}

// heldAt returns a stored capture of that very second that a browser could use.
func (q Requisites) heldAt(r Row) (*resume.Record, error) {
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
	partial := o.From != "" || o.To != "" || o.At != "" || o.MaxCaptures != 0
	if partial || !o.wantsStatus(http.StatusOK) || !o.wantsURL(item.URL) {
		return nil, nil
	}
	return q.dump.nearestStored(item)
}

// capturesOfPage streams the stored captures of the spellings of a URL that share its key.
func (d *Dump) capturesOfPage(url string) iter.Seq2[resume.Record, error] {
	return func(yield func(resume.Record, error) bool) {
		key := site.KeysOf(url).SURT
		spellings, err := d.site.State().Spellings(key)
		if err != nil {
			yield(resume.Record{}, err)
		}
		for _, spelling := range spellings {
			if !weburl.SamePage(spelling.URL, url) {
				continue
			}
			for rec, err := range d.site.State().CapturesOf(resume.URL{SURT: key, Key: spelling.URLKey}) {
				if !yield(rec, err) {
					return
				}
			}
		}
	}
}

// nearestStored returns the stored 200 that is nearest to a requisite's date, or nil.
func (d *Dump) nearestStored(item resume.Item) (nearest *resume.Record, err error) {
	var least cdxj.Distance
	for rec, err := range d.capturesOfPage(item.URL) {
		if err != nil {
			return nil, err
		}
		distance := cdxj.DistanceOf(item.Timestamp, rec.Timestamp, rec.URL == item.URL)
		if maySupply(rec) && rec.ReplayStatus() == http.StatusOK && (nearest == nil || distance.Less(least)) {
			nearest, least = &rec, distance
		}
	}
	return nearest, nil
}

// supplyMissing takes the URLs that the site holds off the list of missing ones, whichever
// listing or lookup stored them. It leaves those that a live source misses, since an old
// copy is not what that wanted.
func (d *Dump) supplyMissing() error {
	supplied := map[int64]string{}
	for missing, err := range d.site.State().MissingIn(requisitesKey, urlsKey) {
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
