package proxy

import (
	"context"
	"net/http"
	"strings"

	"sitewarc/archive/site"
	"sitewarc/archive/weburl"
	"sitewarc/resume"
)

// What a recording could not store is kept as the missing items of one listing. The
// site then logs it, and a takedown reaches it, as for any other source.

// noteMissing accounts for a request whose exchange is not stored.
func (r *Recording) noteMissing(ctx context.Context, req *Request, why error) {
	if ctx.Err() != nil || !r.wants(req.URL) { // the recording has been stopped, and the client got nothing either
		return
	}
	url := weburl.RedactQuery(req.URL)
	item := resume.Item{
		Key: sourceName + " " + req.Method + " " + url, Version: why.Error(), Incidental: true,
		URL: url, Referrer: weburl.RedactQuery(req.Header.Get("Referer")),
	}
	listed := resume.Repeated
	err := r.site.State().Update(func(tx *resume.Tx) error {
		if removed, err := site.IsRemoved(tx.Queries, url, ""); removed || err != nil {
			return err
		}
		listing, err := ownListing(tx)
		if err != nil {
			return err
		}
		if listed, err = tx.Enqueue(listing, r.counts.StartedAt.Unix(), item); err != nil {
			return err
		}
		queued, err := tx.Next(listing.ID, resume.Queued, "", 0, 1)
		if len(queued) == 0 {
			return err
		}
		return tx.Finish(listing, queued[0], resume.Outcome{State: resume.Missing, Attempts: 1, Reason: why.Error()})
	})
	if err != nil {
		r.fail(err)
	} else if listed != resume.Repeated {
		r.count(func(c *Counts) { c.Missing++ })
		r.opts.Observer.Unrecorded(url, why)
	}
}

// ownListing returns the listing of all recordings, which never has anything left to list.
func ownListing(tx *resume.Tx) (*resume.Listing, error) {
	listing, err := tx.Listing(sourceName)
	if err != nil || listing.Finished {
		return listing, err
	}
	listing.Finished = true
	return listing, tx.SaveListing(listing)
}

// settleMissing clears the missing URLs that have been stored since.
func (r *Recording) settleMissing() error {
	var gets []resume.Item
	for item, err := range r.site.State().MissingIn(sourceName) {
		if err != nil {
			return err
		}
		if strings.HasPrefix(item.Key, sourceName+" "+http.MethodGet+" ") {
			gets = append(gets, item)
		}
	}
	return r.site.State().Update(func(tx *resume.Tx) error {
		for _, item := range gets {
			rec, err := r.recorder.Latest(item.URL)
			if rec != nil {
				err = tx.Supply(item.ID, rec.RecordID)
			}
			if err != nil {
				return err
			}
		}
		return nil
	})
}
