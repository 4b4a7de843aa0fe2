package wayback

import (
	"context"
	"fmt"
	"net/http"
	"slices"

	"sitewarc/archive/capture"
	"sitewarc/archive/record"
	"sitewarc/cdxj"
	"sitewarc/fetch/polite"
)

// download asks replay for a listed capture, and keeps the reply only if it is
// that capture. Replay looks up by key and serves what it finds nearest.
func (d *Dump) download(ctx context.Context, l listed, at polite.Attempt) (result, error) {
	r, err := d.archive.get(ctx, l.Timestamp, l.URL)
	if err != nil {
		return result{}, err
	}
	defer r.Body.Close()
	if verdict, decided, err := d.judgeHead(l, r); decided {
		return verdict, err
	}
	c, err := r.read(d.site, l.Digest, at)
	if err != nil {
		return result{}, err
	}
	defer c.payload.Close()
	if digest := c.payload.Digest(); digest != l.Digest {
		if slices.ContainsFunc(l.Twins, func(twin row) bool { return twin.Digest == digest }) {
			return l.shadowed(), nil
		}
		if !r.isOf(l.URL) {
			return result{}, polite.Failf("the archive serves another URL's capture: %s", r.original)
		}
	}
	entry, err := d.entry(d.draft(l.row), c)
	if err != nil {
		return result{}, err
	}
	if !d.opts.wantsCollection(entry.Collection()) {
		return l.unwanted("collection " + string(entry.Collection())), entry.Close()
	}
	return result{Products: []*capture.Entry{entry}}, nil
}

// judgeHead decides on a reply whose head shows that it is not the capture, or not wanted.
func (d *Dump) judgeHead(l listed, r *reply) (verdict result, decided bool, err error) {
	timestamp, url, redirected := r.redirect()
	if !redirected {
		timestamp, url = r.timestamp, r.original
	}
	status := r.Head.Status
	switch {
	case timestamp == "":
		return result{}, true, r.refusal()
	case timestamp == l.Timestamp && (redirected || !r.isOf(l.URL)) && l.hasTwinAt(url):
		return l.shadowed(), true, nil
	case (redirected || timestamp != l.Timestamp) && l.Likely != 0 && !d.opts.wantsStatus(l.Likely):
		// Replay passes over redirects to a URL's own key, such as from http to https.
		return l.unwanted(fmt.Sprint("status ", l.Likely)), true, nil
	case redirected || timestamp != l.Timestamp:
		return result{}, true, polite.Failf("the archive offers another capture in its place: %s at %s", url, timestamp)
	case !r.isOf(l.URL) && cdxj.Key(url) != cdxj.Key(l.URL):
		return result{}, true, polite.Failf("the archive serves another URL's capture: %s", url)
	case l.Status == 0 && !d.opts.wantsStatus(status):
		return l.unwanted(fmt.Sprint("status ", status)), true, nil
	case l.Status == 0 || l.Status == status:
		return result{}, false, nil
	case slices.ContainsFunc(l.Twins, func(twin row) bool { return twin.Status == status || twin.Status == 0 }):
		return l.shadowed(), true, nil
	}
	return result{}, true, polite.Failf("the capture replays with another status: %d, not %d", status, l.Status)
}

func (l listed) hasTwinAt(url string) bool {
	return slices.ContainsFunc(l.Twins, func(twin row) bool { return sameURL(twin.URL, url) })
}

// entry makes the record of a downloaded capture: a revisit, if only downloading
// it showed that its payload is stored.
func (d *Dump) entry(draft capture.Draft, c *fetched) (*capture.Entry, error) {
	got := row{Status: c.head.Status, Digest: c.payload.Digest()}
	if got.Status == http.StatusOK && d.shareable(got) && (draft.ListedDigest == "" || draft.ListedDigest == got.Digest) && draft.ListedMIME == "" {
		original, err := d.site.State().Original(sourceName, got.Digest, record.MediaType(c.head.Fields.Get("Content-Type")))
		if err != nil {
			return nil, err
		}
		if original != nil {
			return d.site.Revisit(draft, capture.IdenticalPayload, original)
		}
	}
	draft.Truncated = c.truncated
	return d.site.Response(draft, c.head, c.payload)
}
