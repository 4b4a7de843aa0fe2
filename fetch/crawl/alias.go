package crawl

import (
	"io"
	"net/http"

	"sitewarc/archive/capture"
	"sitewarc/archive/reader"
	"sitewarc/archive/record"
	"sitewarc/archive/weburl"
	"sitewarc/cdxj"
	"sitewarc/fetch"
	"sitewarc/fetch/live"
	"sitewarc/resume"
)

// A page is requested without its session id, but replay does not take ?t=1&sid=…
// for ?t=1. So each spelling that replay tells apart gets a record of its own,
// without a request. It names the URL that was really fetched as its source.

// aliasItem returns the item that makes a link replay as bare, if it needs one.
func (c *Crawl) aliasItem(link, bare weburl.URL, referrer string) (resume.Item, bool) {
	link = withBlankSession(link)
	key := cdxj.Key(link.String())
	if key == cdxj.Key(bare.String()) {
		return resume.Item{}, false
	}
	if c.opts.Session.LoggedIn() && hasLiveSession(link) {
		return resume.Item{}, false // that id would let a reader of the archive in
	}
	item := c.item(link, trail{Role: asAlias, Of: bare.String()}, referrer)
	item.Key = string(asAlias) + " " + key
	return item, true
}

// Finish implements [fetch.Source].
func (c *Crawl) Finish(rest fetch.Unsettled[*capture.Entry]) error { return rest.Settle(c.settleAlias) }

// settleAlias is a [fetch.SettleFunc] for the aliases that came before their page.
func (c *Crawl) settleAlias(item resume.Item) (fetch.Result[*capture.Entry], bool, error) {
	t, err := taskOf(item)
	if err != nil || t.Role != asAlias {
		return result{}, false, err
	}
	r, err := c.alias(t)
	return r, r.State != resume.Waiting, err
}

func (c *Crawl) alias(t task) (result, error) {
	of, _ := weburl.Split(t.Of)
	target, err := c.latest(of)
	if err != nil || !c.plan.isFresh(target, asPage) {
		return result{State: resume.Waiting}, err
	}
	held, err := c.live.Latest(t.url.String())
	if err != nil {
		return result{}, err
	}
	if held != nil && (held.Timestamp > target.Timestamp || held.Digest == target.Digest && held.ReplayStatus() == target.ReplayStatus()) {
		return result{Held: held.RecordID}, nil
	}
	entry, err := c.copyOf(target, t.url.String())
	if err != nil {
		return result{}, err
	}
	return result{Products: []*capture.Entry{entry}}, nil
}

// copyOf makes the entry that shows a capture under another URL.
func (c *Crawl) copyOf(rec *resume.Record, url string) (*capture.Entry, error) {
	date, err := cdxj.ParseTimestamp(rec.Timestamp)
	if err != nil {
		return nil, err
	}
	draft := capture.Draft{URL: url, Date: date, Source: sourceName, SourceURI: rec.URL}
	if rec.ReplayStatus() == http.StatusOK && rec.Digest != record.EmptyDigest {
		original, err := c.live.Original(rec)
		if err != nil {
			return nil, err
		}
		if original != nil {
			return c.site.Revisit(draft, capture.IdenticalPayload, original)
		}
	}
	whole := live.Exchange{Payload: c.site.NewPayload()}
	defer whole.Close()
	err = c.site.Read(*rec, func(resp *reader.Response) error {
		whole.Head, draft.Truncated = resp.Head, resp.Header.Get("WARC-Truncated")
		_, err := io.Copy(whole.Payload, resp.Encoded())
		return err
	})
	if err != nil {
		return nil, err
	}
	return c.site.Response(draft, whole.Head, whole.Payload)
}
