package wiki

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"hash/fnv"
	"io"
	"net/http"
	"slices"
	"time"

	"sitewarc/archive/layout"
	"sitewarc/archive/page"
	"sitewarc/archive/reader"
	"sitewarc/archive/record"
	"sitewarc/archive/site"
	"sitewarc/archive/weburl"
	"sitewarc/cdxj"
	"sitewarc/fetch"
	"sitewarc/fetch/live"
	"sitewarc/fetch/polite"
	"sitewarc/fetch/wiki/mediawiki"
	"sitewarc/fetch/wiki/resourceloader"
	"sitewarc/resume"
)

const (
	// requisiteSource marks the records of all but the listed pages.
	requisiteSource = "wiki-requisite"
	// maxDepth bounds a chain of redirects and imported style sheets.
	maxDepth = 10
)

// requisites is the source of what a site's pages need to be read: images, styles,
// scripts, linked files, the further parts of long categories, and the URLs that lead
// to the main page. It lists from the stored pages, so it also serves those that were
// saved without it.
//
// An item's Timestamp is that of the page which needs it. A copy older than the page is
// checked, since a new upload keeps its URL.
type requisites struct {
	*outputs
	live       *live.Fetcher
	categories bool   // the run takes that namespace
	run        string // as an item's version, it lets each run check a URL once
}

// need is an item's Data: what its URL is wanted as.
type need struct {
	Depth   int                     `json:"depth,omitempty"`
	Page    bool                    `json:"page,omitempty"`    // it is shown to readers, and has requisites of its own
	Modules *resourceloader.Modules `json:"modules,omitempty"` // it is the startup script, which a page asks for these
}

// task is an item, decoded.
type task struct {
	resume.Item
	need
}

func newRequisites(o *outputs) requisites {
	return requisites{
		outputs: o, live: o.fetcher(requisiteSource), run: time.Now().UTC().Format(time.RFC3339Nano),
		categories: slices.Contains(o.opts.Namespaces, mediawiki.CategoryNamespace),
	}
}

// Scope implements [fetch.Source].
func (q requisites) Scope() fetch.Scope {
	scope := fetch.Scope{Name: "images, styles and linked files of " + q.wiki.API().Authority(), Key: "wiki requisites"}
	if q.categories {
		scope.Key += " with categories"
	}
	return scope
}

// Prepare implements [fetch.Source].
func (requisites) Prepare(*resume.Tx, *resume.Listing) error { return nil }

// Finish implements [fetch.Source].
func (requisites) Finish(fetch.Unsettled[*Product]) error { return nil }

// List implements [fetch.Source].
func (q requisites) List(ctx context.Context, cursor string, emit func(fetch.Page) error) error {
	entrances, err := q.entrances(ctx)
	if err != nil {
		return err
	}
	if err := emit(fetch.Page{Items: entrances, Cursor: cursor}); err != nil {
		return err
	}
	return fetch.ListStored(ctx, q.state, cursor, emit, q.neededBy)
}

// entrances returns the URLs that lead to the main page. They are checked whenever that
// page has changed.
func (q requisites) entrances(ctx context.Context) (items []resume.Item, err error) {
	if q.opts.StartTitle != "" || q.wiki.Info.MainPage == "" {
		return nil, nil
	}
	var from task
	from.URL = q.wiki.ArticleURL(q.wiki.Info.MainPage)
	if removed, err := site.IsRemoved(q.state.Queries, from.URL, ""); removed || err != nil {
		return nil, err
	}
	mainPage, err := q.pageRecord(from.URL)
	if mainPage != nil {
		from.Timestamp = mainPage.Timestamp
	} else {
		from.Timestamp = cdxj.Timestamp(time.Now()) // no listing tells whether it has changed
	}
	for _, url := range q.wiki.Entrances(ctx) {
		items = append(items, q.item(url, need{Page: true}, from))
	}
	return items, err
}

func (q requisites) neededBy(records []resume.Record) (items []resume.Item, err error) {
	for _, rec := range records {
		if rec.Source != pageSource {
			continue
		}
		needed, err := q.storedNeeds(rec, task{resume.Item{URL: rec.URL, Timestamp: rec.Timestamp}, need{Page: true}})
		if err != nil {
			return nil, err
		}
		items = append(items, needed...)
	}
	return items, nil
}

func (q requisites) item(url string, as need, from task) resume.Item {
	u, _ := weburl.Split(url)
	data, _ := json.Marshal(as) // it has only plain fields
	item := resume.Item{
		Key: u.String(), Version: q.run, Host: u.Authority(), URL: url,
		Timestamp: from.Timestamp, Referrer: from.URL, Incidental: true, Data: string(data),
	}
	if as.Modules != nil { // pages ask one script for different modules
		hash := fnv.New64a()
		hash.Write(data)
		item.Key += fmt.Sprintf(" %x", hash.Sum64())
	}
	return item
}

// Fetch implements [fetch.Source].
func (q requisites) Fetch(ctx context.Context, job *fetch.Job) (result, error) {
	t := task{Item: job.Item}
	_ = json.Unmarshal([]byte(job.Data), &t.need) // without it, the URL is wanted as a plain file
	if listed, err := q.pageRecord(t.URL); listed != nil || err != nil {
		return result{}, err
	}
	if t.Modules != nil {
		if err := job.AwaitClaim(ctx, t.URL); err != nil {
			return result{}, err
		}
	}
	earlier, err := q.live.Latest(t.URL)
	if err != nil {
		return result{}, err
	}
	if earlier != nil && earlier.Timestamp >= t.Timestamp {
		next, err := q.storedNeeds(*earlier, t)
		return result{Held: earlier.RecordID, Next: next}, err
	}
	if removed, err := q.isTakenDown(t.URL, earlier); removed || err != nil {
		return result{State: resume.Skipped, Reason: "taken down"}, err
	}
	x, err := q.get(ctx, t.URL, earlier)
	if err != nil {
		return result{}, err
	}
	defer x.Close()
	next, err := q.newNeeds(x, earlier, t)
	if err != nil {
		return result{}, err
	}
	entry, err := entryAt(q.live, t.URL, x, earlier)
	if err != nil {
		return result{}, err
	}
	return result{Products: []*Product{{entry: entry}}, Next: next}, nil
}

// isTakenDown reports whether the latest capture of a URL was taken down, or the
// category that it shows.
func (q requisites) isTakenDown(url string, earlier *resume.Record) (bool, error) {
	var held time.Time
	if earlier != nil {
		held, _ = cdxj.ParseTimestamp(earlier.Timestamp) // the state's are valid
	}
	if title, ok := q.wiki.UndescribedCategory(url); ok && !q.takedowns.coversVersion(url, held) {
		return site.IsRemoved(q.state.Queries, q.wiki.ArticleURL(title), "")
	}
	return q.takedowns.coversVersion(url, held), nil
}

// get asks for a category's members where its red link would open an editor.
func (q requisites) get(ctx context.Context, url string, earlier *resume.Record) (*live.Exchange, error) {
	if title, ok := q.wiki.UndescribedCategory(url); ok {
		return q.wiki.Download(ctx, q.live, q.wiki.ScriptURL(title))
	}
	req, err := q.wiki.MediaRequest(url)
	if err != nil {
		return nil, err
	}
	x, err := q.live.Get(ctx, req, earlier)
	if err == nil && x.Head.Status >= http.StatusBadRequest {
		_ = x.Close()
		return nil, polite.Failf("HTTP %d", x.Head.Status)
	}
	return x, err
}

// storedNeeds returns what a stored capture needs, or where it redirects to.
func (q requisites) storedNeeds(rec resume.Record, t task) (items []resume.Item, err error) {
	if rec.Status/100 != 3 && !t.Page && rec.Collection != string(layout.Style) && t.Modules == nil {
		return nil, nil
	}
	err = q.opts.Site.Read(rec, func(resp *reader.Response) error {
		if rec.Status/100 == 3 {
			items = q.redirected(resp.Head, t)
		} else {
			items = q.needsOf(resp, resp.ContentType(), t)
		}
		return nil
	})
	return items, err
}

// newNeeds is storedNeeds for a response that has just arrived.
func (q requisites) newNeeds(x *live.Exchange, earlier *resume.Record, t task) ([]resume.Item, error) {
	switch {
	case x.Head.Status == http.StatusNotModified:
		return q.storedNeeds(*earlier, t)
	case x.Head.Status/100 == 3:
		return q.redirected(x.Head, t), nil
	}
	body, err := x.Payload.Decoded(x.Head)
	if err != nil {
		return nil, nil // what cannot be read is stored all the same
	}
	defer body.Close()
	return q.needsOf(body, x.Head.Fields.Get("Content-Type"), t), nil
}

func (q requisites) redirected(head *record.HTTPHead, t task) []resume.Item {
	target, err := weburl.Resolve(t.URL, head.Fields.Get("Location"))
	if err != nil || t.need.Depth >= maxDepth {
		return nil
	}
	from, _ := weburl.Split(t.URL)
	to, _ := weburl.Split(target)
	if t.Page && from.Host != to.Host {
		return nil // that is another site
	}
	as := t.need
	as.Depth++
	return []resume.Item{q.item(target, as, t)}
}

// needsOf returns what a body needs. One that cannot be read whole needs what was found.
func (q requisites) needsOf(body io.Reader, contentType string, t task) (items []resume.Item) {
	switch {
	case t.Page:
		document, _ := io.ReadAll(io.LimitReader(body, page.MaxSize))
		return q.pageNeeds(document, contentType, t)
	case t.Modules != nil:
		script, _ := io.ReadAll(io.LimitReader(body, page.MaxSize))
		for _, ref := range resourceloader.ScriptURLs(script, t.Modules) {
			if url, err := weburl.Resolve(t.URL, ref); err == nil {
				items = append(items, q.item(url, need{}, t))
			}
		}
	case record.MediaType(contentType) == "text/html": // a browser loads nothing for a page that came in place of an image
	case t.need.Depth < maxDepth:
		links, _ := page.Links(body, t.URL, contentType)
		for _, link := range links {
			if link.Kind == page.Requisite {
				items = append(items, q.item(link.URL, need{Depth: t.need.Depth + 1}, t))
			}
		}
	}
	return items
}

func (q requisites) pageNeeds(document []byte, contentType string, t task) (items []resume.Item) {
	links, _ := page.Links(bytes.NewReader(document), t.URL, contentType)
	for _, link := range links {
		_, undescribed := q.wiki.UndescribedCategory(link.URL)
		switch u, _ := weburl.Split(link.URL); {
		case link.Kind == page.Requisite && resourceloader.IsStartupScript(u):
			modules := resourceloader.ModulesOf(document[:min(len(document), resourceloader.HeadSize)])
			items = append(items, q.item(link.URL, need{Modules: modules}, t))
		case link.Kind == page.Requisite:
			items = append(items, q.item(link.URL, need{}, t))
		case q.categories && (undescribed || q.wiki.ContinuesCategory(t.URL, link.URL)):
			items = append(items, q.item(link.URL, need{Page: true}, t))
		}
	}
	for _, url := range q.wiki.LinkedFiles(document, t.URL) {
		items = append(items, q.item(url, need{}, t))
	}
	return items
}
