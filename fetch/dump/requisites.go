package dump

import (
	"context"
	"errors"
	"net/http"
	"slices"

	"sitewarc/archive/capture"
	"sitewarc/archive/layout"
	"sitewarc/archive/page"
	"sitewarc/archive/reader"
	"sitewarc/archive/weburl"
	"sitewarc/fetch"
	"sitewarc/resume"
)

// framed, as an item's data, says that a page shows it as a page of its own.
const framed = "frame"

// Requisites is the source of what a dump's pages need to render. It lists from
// the stored pages, so it serves a site that was dumped without it just as well.
type Requisites struct{ dump *Dump }

// requisitesKey starts the key of every listing of requisites from an archive.
const requisitesKey = "requisites "

// Scope implements [fetch.Source].
func (q Requisites) Scope() fetch.Scope {
	scope := q.dump.Scope()
	return fetch.Scope{Name: "requisites of " + scope.Name, Key: requisitesKey + scope.Key}
}

// List implements [fetch.Source]. After what the stored pages need, it lists what the
// other archives have not supplied, which includes what their style sheets need.
func (q Requisites) List(ctx context.Context, cursor string, emit func(fetch.Page) error) error {
	state := q.dump.site.State()
	err := fetch.ListStored(ctx, state, cursor, func(page fetch.Page) error {
		cursor = page.Cursor
		return emit(page)
	}, q.neededBy)
	for _, key := range q.peerKeys() {
		for _, unsupplied := range []resume.State{resume.Missing, resume.Failed, resume.Queued} {
			if err == nil {
				err = state.EachBatch(key, unsupplied, func(items []resume.Item) error { return emit(fetch.Page{Items: items, Cursor: cursor}) })
			}
		}
	}
	return err
}

// peerKeys returns the keys of the same listing at the run's other archives.
func (q Requisites) peerKeys() (keys []string) {
	for _, peer := range q.dump.peers {
		keys = append(keys, requisitesKey+peer.key)
	}
	return keys
}

func (q Requisites) neededBy(records []resume.Record) (items []resume.Item, err error) {
	seen := map[string]bool{}
	for _, rec := range records {
		if !q.isReferrer(rec) || once(seen, rec.URL+" "+rec.Timestamp[:4]+" "+rec.Digest) {
			continue
		}
		links, err := q.dump.site.Links(rec)
		if err != nil && !errors.Is(err, reader.ErrNoOriginal) { // an imported revisit may have none
			return nil, err
		}
		found := q.items(links, rec.URL, rec.Timestamp)
		items = append(items, slices.DeleteFunc(found, func(item resume.Item) bool { return once(seen, item.Key) })...)
	}
	return items, nil
}

// once adds key to seen, and reports whether it was there.
func once(seen map[string]bool, key string) (repeated bool) {
	repeated, seen[key] = seen[key], true
	return repeated
}

// isReferrer reports whether rec is one of the dump's own pages or style sheets. A
// sheet that no listing named is a requisite, and was followed at its page's date.
func (q Requisites) isReferrer(rec resume.Record) bool {
	isRequisite := rec.Source == sourceName && rec.ListedDigest == "" && rec.ListedMIME == ""
	hasLinks := rec.Collection == string(layout.Content) || rec.Collection == string(layout.Style) && !isRequisite
	opts := q.dump.opts
	return hasLinks && isArchived(rec) && rec.ReplayStatus() == http.StatusOK &&
		opts.wantsDate(rec.Timestamp) && opts.wantsURL(rec.URL)
}

// items returns what a page of some date needs. Pages of one year share a lookup.
func (q Requisites) items(links []page.Link, referrer, timestamp string) []resume.Item {
	var items []resume.Item
	for _, link := range links {
		if (link.Kind != page.Requisite && link.Kind != page.Frame) || q.dump.opts.Filter.Excludes(link.URL) {
			continue
		}
		item := resume.Item{URL: link.URL, Timestamp: timestamp, Referrer: referrer, Incidental: true}
		if link.Kind == page.Frame {
			item.Data = framed
		}
		item.Key = weburl.Normal(link.URL) + " " + timestamp[:4] + item.Data
		items = append(items, item)
	}
	return items
}

// Prepare implements [fetch.Source].
func (Requisites) Prepare(*resume.Tx, *resume.Listing) error { return nil }

// Finish implements [fetch.Source].
func (q Requisites) Finish(fetch.Unsettled[*capture.Entry]) error { return q.dump.supplyMissing() }
