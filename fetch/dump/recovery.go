package dump

import (
	"context"
	"errors"

	"sitewarc/archive/capture"
	"sitewarc/fetch"
	"sitewarc/fetch/polite"
	"sitewarc/resume"
)

// Recovery is the source that asks one archive for the captures that failed at the
// others. Its items have their keys, so each that it stores ends a failure.
type Recovery struct{ dump *Dump }

// Scope implements [fetch.Source].
func (r Recovery) Scope() fetch.Scope {
	scope := r.dump.Scope()
	return fetch.Scope{Name: "failed captures of " + scope.Name, Key: "failures " + scope.Key}
}

// Prepare implements [fetch.Source].
func (r Recovery) Prepare(tx *resume.Tx, listing *resume.Listing) error {
	if r.dump.opts.RetryFailed {
		return tx.Restart(listing)
	}
	return nil
}

// List implements [fetch.Source]. It leaves out what the archive's own listing has.
func (r Recovery) List(_ context.Context, _ string, emit func(fetch.Page) error) error {
	state := r.dump.site.State()
	for _, peer := range r.dump.peers {
		err := state.EachBatch(peer.key, resume.Failed, func(failed []resume.Item) error {
			var page fetch.Page
			for _, item := range failed {
				own, err := state.ItemIn(r.dump.key, item.Key)
				if err != nil {
					return err
				}
				if own == nil {
					item.Incidental = true
					page.Items = append(page.Items, item)
				}
			}
			return emit(page)
		})
		if err != nil {
			return err
		}
	}
	return nil
}

// Fetch implements [fetch.Source]. A capture that this archive lacks too is left
// waiting, since the listing that named it reports the failure.
func (r Recovery) Fetch(ctx context.Context, job *fetch.Job) (fetch.Result[*capture.Entry], error) {
	l, err := listedOf(job.Item)
	if err != nil {
		return result{}, err
	}
	l = listed{Row: l.Row}
	l.Where = ""
	res, err := r.dump.fetch(ctx, job, l)
	if _, lacking := errors.AsType[*polite.Failure](err); lacking {
		return result{State: resume.Waiting, Reason: err.Error()}, nil
	}
	if res.State != "" {
		res.State = resume.Waiting
	}
	return res, err
}

// Finish implements [fetch.Source].
func (Recovery) Finish(fetch.Unsettled[*capture.Entry]) error { return nil }
