package wiki

import (
	"context"
	"net/http"
	"strconv"
	"time"

	"sitewarc/archive/layout"
	"sitewarc/archive/page"
	"sitewarc/archive/reader"
	"sitewarc/archive/record"
	"sitewarc/archive/site"
	"sitewarc/archive/weburl"
	"sitewarc/fetch"
	"sitewarc/fetch/live"
	"sitewarc/fetch/polite"
	"sitewarc/fetch/wiki/mediawiki"
	"sitewarc/resume"
)

const (
	// requisiteSource marks the records of images and styles.
	requisiteSource = "wiki-requisite"
	// maxDepth bounds a chain of redirects and imported style sheets.
	maxDepth = 10
)

// requisites is the source of the images and styles of a site's pages. It lists from
// the stored pages, so it also serves those that were saved without it.
//
// An item's Timestamp is that of the page which needs it, and its Data its depth. A
// copy older than the page is checked, since a new upload keeps its URL.
type requisites struct {
	wiki *mediawiki.Wiki
	live *live.Fetcher
	run  string // as an item's version, it lets each run check a URL once
}

func newRequisites(w *mediawiki.Wiki, site *site.Site) requisites {
	return requisites{wiki: w, live: w.Live(site, requisiteSource), run: time.Now().UTC().Format(time.RFC3339Nano)}
}

// Scope implements [fetch.Source].
func (q requisites) Scope() fetch.Scope {
	return fetch.Scope{Name: "images and styles of " + q.wiki.API().Authority(), Key: "wiki requisites"}
}

// List implements [fetch.Source].
func (q requisites) List(ctx context.Context, cursor string, emit func(fetch.Page) error) error {
	return fetch.ListStored(ctx, q.live.Site.State(), cursor, emit, q.neededBy)
}

func (q requisites) neededBy(records []resume.Record) (items []resume.Item, err error) {
	for _, rec := range records {
		if rec.Source != pageSource {
			continue
		}
		links, err := q.live.Site.Links(rec)
		if err != nil {
			return nil, err
		}
		items = append(items, q.items(links, resume.Item{URL: rec.URL, Timestamp: rec.Timestamp})...)
	}
	return items, nil
}

// items returns the requisites among the links of a page or of another requisite.
func (q requisites) items(links []page.Link, from resume.Item) []resume.Item {
	depth, _ := strconv.Atoi(from.Data) // a page has none
	var items []resume.Item
	for _, link := range links {
		if u, _ := weburl.Split(link.URL); link.Kind == page.Requisite && depth < maxDepth {
			items = append(items, resume.Item{
				Key: u.String(), Version: q.run, Host: u.Authority(), URL: link.URL,
				Timestamp: from.Timestamp, Referrer: from.URL, Incidental: true, Data: strconv.Itoa(depth + 1),
			})
		}
	}
	return items
}

// Fetch implements [fetch.Source].
func (q requisites) Fetch(ctx context.Context, job *fetch.Job) (result, error) {
	earlier, err := q.live.Latest(job.URL)
	if err != nil {
		return result{}, err
	}
	if earlier != nil && earlier.Timestamp >= job.Timestamp {
		links, err := q.storedLinks(*earlier)
		return result{Held: earlier.RecordID, Next: q.items(links, job.Item)}, err
	}
	req, err := q.wiki.MediaRequest(job.URL)
	if err != nil {
		return result{}, err
	}
	c, err := q.live.Get(ctx, req, earlier)
	if err != nil {
		return result{}, err
	}
	defer c.Close()
	if c.Head.Status >= http.StatusBadRequest {
		return result{}, polite.Failf("HTTP %d", c.Head.Status)
	}
	links, err := q.newLinks(c, earlier)
	if err != nil {
		return result{}, err
	}
	entry, err := q.live.Entry(c, earlier)
	if err != nil {
		return result{}, err
	}
	return result{Products: []*Product{{entry: entry}}, Next: q.items(links, job.Item)}, nil
}

// storedLinks returns where a stored redirect leads, or what a style sheet needs.
func (q requisites) storedLinks(rec resume.Record) (links []page.Link, err error) {
	switch {
	case rec.Status/100 == 3:
		err = q.live.Site.Read(rec, func(resp *reader.Response) error {
			links = location(rec.URL, resp.Head)
			return nil
		})
	case rec.Collection == string(layout.Style):
		links, err = q.live.Site.Links(rec)
	}
	return links, err
}

// newLinks is storedLinks for a response that has just arrived.
func (q requisites) newLinks(c *live.Exchange, earlier *resume.Record) ([]page.Link, error) {
	contentType := c.Head.Fields.Get("Content-Type")
	switch {
	case c.Head.Status == http.StatusNotModified:
		return q.storedLinks(*earlier)
	case c.Head.Status/100 == 3:
		return location(c.Draft.URL, c.Head), nil
	case record.MediaType(contentType) == "text/html":
		return nil, nil // a browser loads nothing for a page that came in place of an image
	}
	// A style sheet that cannot be read is stored all the same.
	var links []page.Link
	if body, err := c.Payload.Decoded(c.Head); err == nil {
		defer body.Close()
		links, _ = page.Links(body, c.Draft.URL, contentType)
	}
	return links, nil
}

func location(url string, head *record.HTTPHead) []page.Link {
	target, err := weburl.Resolve(url, head.Fields.Get("Location"))
	if err != nil {
		return nil
	}
	return []page.Link{{URL: target, Kind: page.Requisite}}
}

func (requisites) Prepare(*resume.Tx, *resume.Listing) error { return nil }

func (requisites) Finish(fetch.Unsettled[*Product]) error { return nil }
