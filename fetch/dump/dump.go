package dump

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"slices"
	"strings"

	"sitewarc/archive/capture"
	"sitewarc/archive/layout"
	"sitewarc/archive/record"
	"sitewarc/archive/site"
	"sitewarc/archive/weburl"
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
	key     string     // of its listing
	site    *site.Site // nil in a survey
	peers   []*Dump    // the same scope at the run's other archives
}

func newDump(archive *Archive, opts Options, s *site.Site) *Dump {
	opts.pages = map[string]bool{}
	for _, url := range opts.URLs {
		opts.pages[weburl.Page(url)] = true
	}
	key := archive.Key + " " + opts.key()
	if opts.URLs != nil {
		sum := sha256.Sum256([]byte(strings.Join(slices.Sorted(maps.Keys(opts.pages)), "\n")))
		key = fmt.Sprintf("%s%x %s", urlsKey, sum[:16], key)
	}
	return &Dump{archive: archive, opts: opts, key: key, site: s}
}

// urlsKey starts the key of every listing of single URLs.
const urlsKey = "urls "

// Scope implements [fetch.Source].
func (d *Dump) Scope() fetch.Scope {
	scope := fetch.Scope{Name: d.opts.Filter.Seed.String(), Key: d.key, Limit: d.opts.MaxCaptures, ClaimOf: d.claimOf}
	if len(d.peers) > 0 {
		scope.Name += " at " + d.archive.Name
	}
	return scope
}

// Prepare implements [fetch.Source].
func (*Dump) Prepare(*resume.Tx, *resume.Listing) error { return nil }

// Fetch implements [fetch.Source].
func (d *Dump) Fetch(ctx context.Context, job *fetch.Job) (fetch.Result[*capture.Entry], error) {
	if job.Data == "" {
		return result{State: resume.Missing, Reason: "the archive lists no capture of it that was asked for"}, nil
	}
	l, err := listedOf(job.Item)
	if err != nil {
		return result{}, err
	}
	if job.Incidental {
		return result{State: resume.Ignored, Reason: fmt.Sprint(l.Check())}, nil
	}
	r, err := d.fetch(ctx, job, l)
	if _, failed := errors.AsType[*polite.Failure](err); failed {
		return l.passedOver(resume.Failed, err.Error()), nil
	}
	return r, err
}

// fetch gets a listed capture. Of those that share a payload, one at a time is
// downloaded, and the others then find it stored.
func (d *Dump) fetch(ctx context.Context, job *fetch.Job, l listed) (result, error) {
	for claimed := !d.shareable(l.Row) || job.Holds(l.Digest); ; {
		r, settled, err := d.settle(l)
		if settled || err != nil {
			return r, err
		}
		if claimed {
			return d.download(ctx, l, job.Attempt)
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
	if digest := item.Key[strings.LastIndexByte(item.Key, ' ')+1:]; digest != "" {
		return digest
	}
	l, _ := listedOf(item) // Fetch reports the error
	return l.Digest
}

// Finish implements [fetch.Source].
func (d *Dump) Finish(rest fetch.Unsettled[*capture.Entry]) error {
	if err := rest.Settle(d.settleItem); err != nil {
		return err
	}
	return d.supplyMissing()
}

// settleItem is a [fetch.SettleFunc]. Under [Options.At], a capture that failed is no longer
// wanted once a later one is stored.
func (d *Dump) settleItem(item resume.Item) (fetch.Result[*capture.Entry], bool, error) {
	l, err := listedOf(item)
	if err != nil {
		return result{}, false, err
	}
	if r, settled, err := d.settle(l); settled || err != nil || d.opts.At == "" {
		return r, settled, err
	}
	for rec, err := range d.capturesOfPage(l.URL) {
		if err != nil {
			return result{}, false, err
		}
		if rec.Timestamp > l.Timestamp && !record.IsRedirect(rec.Status) && isArchived(rec) &&
			d.opts.wantsDate(rec.Timestamp) && d.opts.wantsStatus(rec.ReplayStatus()) {
			return result{State: resume.Skipped, Reason: "a later capture is stored"}, true, nil
		}
	}
	return result{}, false, nil
}

// isArchived reports whether a stored capture may be one of the archive's. A listed
// capture that an import has brought is not downloaded again.
func isArchived(rec resume.Record) bool { return rec.Source == sourceName || rec.Source == "" }

// settle does for a capture what needs no request.
func (d *Dump) settle(l listed) (_ result, settled bool, err error) {
	if l.Row, err = l.withStoredDigest(d.site.State()); err != nil {
		return result{}, false, err
	}
	if some, err := d.site.State().Resembles(site.KeysOf(l.URL), l.Timestamp, l.Digest); !some {
		return result{}, false, err
	}
	if r, held, err := l.heldIn(d.site.State()); held || err != nil || !d.shareable(l.Row) {
		return r, held, err
	}
	return d.revisit(l)
}

// heldIn looks for the capture itself among those stored.
func (l listed) heldIn(state *resume.DB) (result, bool, error) {
	stored, err := state.CapturesAt(site.KeysOf(l.URL), l.Timestamp)
	for _, rec := range stored {
		// Without digests to compare, a URL and a second identify a capture that has no twin.
		incomparable := l.Digest == "" || isSHA256(l.Digest) && rec.ListedDigest == ""
		same := l.Digest != "" && (l.Digest == rec.Digest || l.Digest == rec.ListedDigest)
		if same || incomparable && rec.Source == sourceName && (len(l.Twins) == 0 || l.Digest == rec.ListedDigest) {
			return result{Held: rec.RecordID}, true, nil
		}
	}
	return result{}, false, err
}

// shareable reports whether a row may be a 200 with a payload worth storing once.
// Redirects and errors are not: stock pages share a digest, but not a Location.
func (d *Dump) shareable(r Row) bool {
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
	entry, err := d.site.Revisit(d.draft(l.Row), capture.IdenticalPayload, original)
	if err != nil {
		return result{}, false, err
	}
	return result{Products: []*capture.Entry{entry}}, true, nil
}

// originalIn returns the stored 200 that a shareable row is a revisit of, or nil.
func (r Row) originalIn(state *resume.DB) (*resume.Record, error) {
	if r.Status == 0 {
		same, err := state.Successful(sourceName, cdxj.Key(r.URL), r.Digest)
		if same == nil {
			return nil, err
		}
		r.MIME = same.ListedMIME
	}
	return state.Original(sourceName, r.Digest, r.MIME)
}

func (d *Dump) draft(r Row) capture.Draft {
	date, _ := cdxj.ParseTimestamp(r.Timestamp) // Check has passed it
	return capture.Draft{
		URL: r.URL, Date: date, Source: sourceName, SourceURI: d.archive.SourceURI(r),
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

// passedOver is the result for a capture that is not stored.
func (l listed) passedOver(state resume.State, reason string) result {
	return result{State: state, Reason: reason, Next: l.fallback()}
}

// fallback returns the item of the page's capture before this one, under [Options.At].
func (l listed) fallback() []resume.Item {
	if len(l.Fallbacks) == 0 {
		return nil
	}
	next := l.Fallbacks[0]
	next.Fallbacks = l.Fallbacks[1:]
	return []resume.Item{next.item()}
}
