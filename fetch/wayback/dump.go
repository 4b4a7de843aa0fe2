package wayback

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"strings"

	"sitewarc/archive/capture"
	"sitewarc/archive/layout"
	"sitewarc/archive/record"
	"sitewarc/archive/site"
	"sitewarc/cdxj"
	"sitewarc/fetch"
	"sitewarc/fetch/polite"
	"sitewarc/resume"
)

type result = fetch.Result[*capture.Entry]

// Dump is the source of one seed's listed captures.
type Dump struct {
	archive *Archive
	opts    Options
	site    *site.Site
	pager   pager
}

// Dump returns the source that fetches the captures chosen by opts into site.
func (a *Archive) Dump(opts Options, site *site.Site) *Dump {
	return &Dump{archive: a, opts: opts, site: site, pager: pager{Archive: a, fullSize: opts.PageSize, size: opts.PageSize}}
}

// Scope implements [fetch.Source].
func (d *Dump) Scope() fetch.Scope {
	return fetch.Scope{
		Name:  d.opts.Filter.Seed.String(),
		Key:   fmt.Sprintf("%s %s %s", d.archive.api, d.archive.base, d.opts.key()),
		Limit: d.opts.MaxCaptures,

		ClaimOf: d.claimOf,
	}
}

// Prepare implements [fetch.Source].
func (*Dump) Prepare(*resume.Tx, *resume.Listing) error { return nil }

// List implements [fetch.Source]. The cursor is a resume key.
func (d *Dump) List(ctx context.Context, cursor string, emit func(fetch.Page) error) error {
	s := &selector{Options: d.opts}
	// What --at holds back of the last key is lost with the process, so the cursor
	// stays at the page on which that key began.
	thisPage, keyBegan := cursor, cursor
	yield := func(rows []row, next string) error {
		key, otherCase := s.key, s.otherCase
		s.add(rows)
		if s.key != key {
			keyBegan = thisPage
		}
		if next == "" {
			s.endKey()
		}
		page := fetch.Page{Items: s.take(), Cursor: next}
		if len(s.latest) > 0 {
			page.Cursor = keyBegan
		}
		if s.otherCase != otherCase {
			page.Notice = fmt.Sprintf("the archive also has %s, whose path differs from the seed's in case; add it as a seed to take such URLs too", s.otherCase)
		}
		thisPage = next
		return emit(page)
	}
	if d.archive.api == Pywb {
		return d.archive.pywbPages(ctx, prefixQuery(d.opts), cursor, d.opts.PageSize, yield)
	}
	return d.pager.pages(ctx, prefixQuery(d.opts), cursor, yield)
}

// Fetch implements [fetch.Source]. Of the captures that share a payload, one at a
// time is downloaded; the others then find it stored.
func (d *Dump) Fetch(ctx context.Context, job *fetch.Job) (fetch.Result[*capture.Entry], error) {
	l, err := listedOf(job.Item)
	if err != nil {
		return result{}, err
	}
	if job.Incidental {
		return result{State: resume.Ignored, Reason: fmt.Sprint(l.check())}, nil
	}
	for claimed := !d.shareable(l.row) || job.Holds(l.Digest); ; {
		if r, settled, err := d.settle(l); settled || err != nil {
			return r, err
		}
		if claimed {
			r, err := d.download(ctx, l, job.Attempt)
			if _, failed := errors.AsType[*polite.Failure](err); failed {
				return l.passedOver(resume.Failed, err.Error()), nil
			}
			return r, err
		}
		if claimed, err = job.Claim(ctx, l.Digest); err != nil {
			return result{}, err
		}
	}
}

// claimOf returns an item's digest, so that a payload's first capture holds it. A
// capture that turns out not to be shareable waits for no claim.
func (d *Dump) claimOf(item resume.Item) string {
	if d.opts.NoDedup {
		return ""
	}
	return item.Key[strings.LastIndexByte(item.Key, ' ')+1:]
}

// Finish implements [fetch.Source].
func (d *Dump) Finish(rest fetch.Unsettled[*capture.Entry]) error {
	if err := rest.Settle(d.settleItem); err != nil {
		return err
	}
	return d.supplyMissing()
}

// settleItem is a [fetch.SettleFunc]. Under --at, a capture that failed is no longer
// wanted once a later one is stored.
func (d *Dump) settleItem(item resume.Item) (fetch.Result[*capture.Entry], bool, error) {
	l, err := listedOf(item)
	if err != nil {
		return result{}, false, err
	}
	if r, settled, err := d.settle(l); settled || err != nil || d.opts.At == "" {
		return r, settled, err
	}
	for rec, err := range d.site.State().CapturesOf(site.KeysOf(l.URL)) {
		if err != nil || rec.Timestamp <= l.Timestamp {
			return result{}, false, err
		}
		if isArchived(rec) && d.opts.wantsDate(rec.Timestamp) && d.opts.wantsStatus(rec.ReplayStatus()) {
			return result{State: resume.Skipped, Reason: "a later capture is stored"}, true, nil
		}
	}
	return result{}, false, nil
}

// isArchived reports whether a stored capture may be one of the archive's. A listed
// capture that an import has brought is not downloaded again.
func isArchived(rec resume.Record) bool { return rec.Source == sourceName || rec.Source == "" }

// settle does for a capture what needs no request.
func (d *Dump) settle(l listed) (result, bool, error) {
	if some, err := d.site.State().Resembles(site.KeysOf(l.URL), l.Timestamp, l.Digest); !some {
		return result{}, false, err
	}
	if r, held, err := l.heldIn(d.site.State()); held || err != nil || !d.shareable(l.row) {
		return r, held, err
	}
	return d.revisit(l)
}

// heldIn looks for the capture itself among those stored.
func (l listed) heldIn(state *resume.DB) (result, bool, error) {
	stored, err := state.CapturesAt(site.KeysOf(l.URL), l.Timestamp)
	for _, rec := range stored {
		if l.Digest == rec.Digest || l.Digest == rec.ListedDigest && (l.Digest != "" || rec.Source == sourceName) {
			return result{Held: rec.RecordID}, true, nil
		}
	}
	return result{}, false, err
}

// shareable reports whether a row may be a 200 with a payload worth storing once.
// Redirects and errors are not: stock pages share a digest, but not a Location.
func (d *Dump) shareable(r row) bool {
	return !d.opts.NoDedup && r.Digest != "" && r.Digest != record.EmptyDigest && (r.Status == http.StatusOK || r.Status == 0)
}

// revisit settles a shareable capture whose payload is stored.
func (d *Dump) revisit(l listed) (result, bool, error) {
	original, err := l.originalIn(d.site.State())
	if original == nil {
		return result{}, false, err
	}
	if !d.opts.wantsStatus(http.StatusOK) {
		return l.unwanted("status 200"), true, nil
	}
	if !d.opts.wantsCollection(layout.Collection(original.Collection)) {
		return l.unwanted("collection " + original.Collection), true, nil
	}
	if l.Status == 0 {
		l.MIME = original.ListedMIME
	}
	entry, err := d.site.Revisit(d.draft(l.row), capture.IdenticalPayload, original)
	if err != nil {
		return result{}, false, err
	}
	return result{Products: []*capture.Entry{entry}}, true, nil
}

// originalIn returns the stored 200 that a shareable row is a revisit of, or nil.
func (r row) originalIn(state *resume.DB) (*resume.Record, error) {
	if r.Status == 0 {
		same, err := state.Successful(sourceName, cdxj.Key(r.URL), r.Digest)
		if same == nil {
			return nil, err
		}
		r.MIME = same.ListedMIME
	}
	return state.Original(sourceName, r.Digest, r.MIME)
}

func (d *Dump) draft(r row) capture.Draft {
	date, _ := cdxj.ParseTimestamp(r.Timestamp) // check has passed it
	return capture.Draft{
		URL: r.URL, Date: date, Source: sourceName, SourceURI: d.archive.replayURL(r.Timestamp, r.URL),
		ListedDigest: r.Digest, ListedMIME: r.MIME,
	}
}

// unwanted is the result for a capture whose row did not tell that it is not
// wanted.
func (l listed) unwanted(what string) result {
	return l.passedOver(resume.Skipped, "not asked for: "+what)
}

func (l listed) shadowed() result {
	return l.passedOver(resume.Shadowed, "the archive serves another capture of the same second")
}

// passedOver is the result for a capture that is not stored. Under --at, the one
// before it is fetched as well.
func (l listed) passedOver(state resume.State, reason string) result {
	r := result{State: state, Reason: reason}
	if len(l.Fallbacks) > 0 {
		next := l.Fallbacks[0]
		next.Fallbacks = l.Fallbacks[1:]
		r.Next = []resume.Item{next.item()}
	}
	return r
}
