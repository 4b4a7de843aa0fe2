package dump

import (
	"cmp"
	"context"
	"fmt"
	"net/http"
	"slices"

	"sitewarc/archive/capture"
	"sitewarc/archive/record"
	"sitewarc/archive/weburl"
	"sitewarc/cdxj"
	"sitewarc/fetch/polite"
	"sitewarc/resume"
)

// download gets a listed capture. If its digest is not the listed one it asks once more,
// since the damage may have been done on the way.
func (d *Dump) download(ctx context.Context, l listed, at polite.Attempt) (result, error) {
	c, verdict, err := d.retrieve(ctx, &l, at)
	if c == nil {
		return verdict, err
	}
	matches := HasDigest(c.Payload, l.Digest)
	if !matches && l.Digest != "" && c.Truncated == "" {
		_ = c.Payload.Close() // it is only a temporary copy
		if c, verdict, err = d.retrieve(ctx, &l, at); c == nil {
			return verdict, err
		}
		matches = HasDigest(c.Payload, l.Digest)
	}
	defer c.Payload.Close()

	draft := d.draft(l.Row)
	if matches && isSHA256(l.Digest) {
		draft.ListedDigest, draft.Revision = c.Payload.Digest(), l.Digest
	}
	entry, err := d.entry(draft, c)
	if err != nil {
		return result{}, err
	}
	if !d.opts.wantsCollection(entry.Collection()) {
		return l.unwanted("collection " + string(entry.Collection())), entry.Close()
	}
	r := result{Products: []*capture.Entry{entry}}
	if len(l.Fallbacks) > 0 && weburl.SamePage(l.URL, targetOf(l.URL, c.Head)) {
		r.Next = l.fallback() // a redirect to another spelling does not hide the page
	}
	return r, nil
}

// retrieve returns the content of a reply that is the listed capture, or else what to make
// of the reply. Replay looks up by key, and serves what it finds nearest.
func (d *Dump) retrieve(ctx context.Context, l *listed, at polite.Attempt) (*Content, result, error) {
	r, err := d.get(ctx, l.Row)
	if err != nil {
		return nil, result{}, err
	}
	defer r.Close()
	if verdict, decided, err := d.judgeHead(*l, r); decided {
		return nil, verdict, err
	}
	l.Where = r.Where
	c, err := r.Read(d.site.Builder, l.Digest, at)
	switch {
	case err != nil || HasDigest(c.Payload, l.Digest):
		return c, result{}, err
	case slices.ContainsFunc(l.Twins, func(twin Row) bool { return HasDigest(c.Payload, twin.Digest) }):
		return nil, l.shadowed(), c.Payload.Close()
	case !r.isOf(l.URL):
		_ = c.Payload.Close()
		return nil, result{}, polite.Failf("the archive serves another URL's capture: %s", r.URL)
	}
	return c, result{}, nil
}

// get asks for a capture, or the nearest one, whether or not this archive has listed it.
func (d *Dump) get(ctx context.Context, r Row) (*Reply, error) {
	if d.archive.NeedsRow && r.Where == "" {
		nearby, err := d.listNear(ctx, r.URL, r.Timestamp)
		if err != nil {
			return nil, err
		}
		if len(nearby) == 0 {
			return nil, &polite.Failure{Err: ErrAbsent}
		}
		r = nearby[0]
	}
	return d.archive.Get(ctx, r)
}

// judgeHead decides on a reply whose head shows that it is not the capture, or not wanted.
func (d *Dump) judgeHead(l listed, r *Reply) (verdict result, decided bool, err error) {
	another := r.Head == nil || r.Timestamp != l.Timestamp
	switch {
	case r.Timestamp == l.Timestamp && (another || !r.isOf(l.URL)) && l.hasTwinAt(r.URL):
		return l.shadowed(), true, nil
	case another && l.Likely != 0 && !d.opts.wantsStatus(l.Likely):
		return l.unwanted(fmt.Sprint("status ", l.Likely)), true, nil
	case another && record.IsRedirect(cmp.Or(l.Status, l.Likely)) && cdxj.Key(cmp.Or(r.URL, l.URL)) == cdxj.Key(l.URL):
		// Replay never serves a redirect to the URL's own key, such as from http to https.
		return l.passedOver(resume.Shadowed, "the archive passes over this redirect, to a capture of another date"), true, nil
	case another:
		return result{}, true, polite.Failf("the archive offers another capture in its place: %s at %s", r.URL, r.Timestamp)
	case !r.isOf(l.URL) && cdxj.Key(r.URL) != cdxj.Key(l.URL):
		return result{}, true, polite.Failf("the archive serves another URL's capture: %s", r.URL)
	}
	status := r.Head.Status
	switch {
	case l.Status == 0 && !d.opts.wantsStatus(status):
		return l.unwanted(fmt.Sprint("status ", status)), true, nil
	case l.Status == 0 || l.Status == status:
		return result{}, false, nil
	case slices.ContainsFunc(l.Twins, func(twin Row) bool { return twin.Status == status || twin.Status == 0 }):
		return l.shadowed(), true, nil
	}
	return result{}, true, polite.Failf("the capture replays with another status: %d, not %d", status, l.Status)
}

func (l listed) hasTwinAt(url string) bool {
	return slices.ContainsFunc(l.Twins, func(twin Row) bool { return sameURL(twin.URL, url) })
}

// entry makes the record of a downloaded capture: a revisit, if only downloading
// it showed that its payload is stored.
func (d *Dump) entry(draft capture.Draft, c *Content) (*capture.Entry, error) {
	got := Row{Status: c.Head.Status, Digest: c.Payload.Digest()}
	untold := draft.ListedMIME == "" && (draft.ListedDigest == "" || draft.ListedDigest == got.Digest)
	if got.Status == http.StatusOK && d.shareable(got) && (untold || draft.Revision != "") {
		original, err := d.site.State().Original(sourceName, got.Digest, record.MediaType(c.Head.Fields.Get("Content-Type")))
		if err != nil {
			return nil, err
		}
		if original != nil {
			return d.site.Revisit(draft, capture.IdenticalPayload, original)
		}
	}
	draft.Truncated = c.Truncated
	return d.site.Response(draft, c.Head, c.Payload)
}
