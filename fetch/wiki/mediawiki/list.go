package mediawiki

import (
	"cmp"
	"context"
	"maps"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"time"
)

// What one lookup may hold: the API's limit, and what any server takes in a URL.
const (
	maxTitles      = 50
	maxTitlesBytes = 4000
)

// listedPage is a page as the API writes it.
type listedPage struct {
	PageID       int64
	NS           int
	Title        string
	ContentModel string
	Touched      string
	LastRevID    int64
	Redirect     flag
	Missing      flag
	Revisions    []apiRevision
}

type queryResult struct {
	Query struct {
		Pages map[string]listedPage
	}
}

func (r queryResult) pages() map[string]listedPage { return r.Query.Pages }

// addTo fills in what l tells of a page, whose properties may come in several replies.
func (l listedPage) addTo(p Page) Page {
	p.Title, p.ID, p.Namespace = underscored(l.Title), l.PageID, l.NS
	p.Redirect, p.Revision = p.Redirect || bool(l.Redirect), cmp.Or(p.Revision, l.LastRevID)
	if l.ContentModel != "wikitext" {
		p.Model = cmp.Or(l.ContentModel, p.Model)
	}
	if touched, err := time.Parse(time.RFC3339, l.Touched); err == nil {
		p.Touched = touched
	}
	for _, r := range l.Revisions {
		p.Revision, p.Timestamp = r.RevID, r.Timestamp
		p.Comment, p.User, p.UserID = r.Comment, r.User, r.UserID
	}
	return p
}

func pageQuery() url.Values {
	return url.Values{
		"action": {"query"}, "prop": {"revisions|info"}, "rvprop": {"ids|timestamp|user|userid|comment"}, "continue": {""},
	}
}

// List makes one attempt at a batch of a namespace's pages, in order, from the title
// from. The cursor is "" at the start, and next is "" at the end.
func (w *Wiki) List(ctx context.Context, namespace int, from, cursor string) (pages []Page, next string, err error) {
	params := pageQuery()
	params.Set("generator", "allpages")
	params.Set("gapnamespace", strconv.Itoa(namespace))
	params.Set("gaplimit", "max")
	if from != "" {
		params.Set("gapfrom", strings.TrimPrefix(underscored(from), w.namespaces[namespace]))
	}
	at, err := url.ParseQuery(cursor)
	if err != nil {
		return nil, "", err
	}
	pages, at, err = w.batch(ctx, params, at)
	return pages, at.Encode(), err
}

// batch returns the pages that a query gives at a continuation, with all their
// properties, and the continuation that follows them.
func (w *Wiki) batch(ctx context.Context, params, at url.Values) ([]Page, url.Values, error) {
	found := map[string]Page{}
	for more := true; more; more = at.Has("rvcontinue") {
		var result queryResult
		e, err := w.call(ctx, continued(params, at), &result)
		if err != nil {
			return nil, nil, err
		}
		for key, l := range result.pages() {
			if l.PageID > 0 {
				found[key] = l.addTo(found[key])
			}
		}
		next, err := e.next(at)
		if err != nil {
			return nil, nil, err
		}
		at = next
	}
	return slices.SortedFunc(maps.Values(found), func(a, b Page) int { return cmp.Compare(a.Title, b.Title) }), at, nil
}

// Lookup makes one attempt to learn what a title is now. It returns nil if there is
// no such page.
func (w *Wiki) Lookup(ctx context.Context, title string) (*Page, error) {
	params := pageQuery()
	params.Set("titles", title)
	pages, _, err := w.batch(ctx, params, nil)
	if len(pages) == 0 {
		return nil, err
	}
	return &pages[0], nil
}

// Missing returns those of the titles of which the wiki says that no such page exists.
func (w *Wiki) Missing(ctx context.Context, titles []string) ([]string, error) {
	// "|" would split a title in two, and no page has one.
	titles = slices.DeleteFunc(slices.Clone(titles), func(title string) bool { return strings.Contains(title, "|") })
	var missing []string
	for len(titles) > 0 {
		asked := titles[:fitting(titles)]
		titles = titles[len(asked):]
		var result queryResult
		err := w.retry(ctx, func() error {
			result = queryResult{}
			_, err := w.call(ctx, url.Values{"action": {"query"}, "titles": {strings.Join(asked, "|")}}, &result)
			return err
		})
		if err != nil {
			return nil, err
		}
		for _, l := range result.pages() {
			if title := underscored(l.Title); bool(l.Missing) && slices.Contains(asked, title) {
				missing = append(missing, title)
			}
		}
	}
	slices.Sort(missing)
	return missing, nil
}

// fitting returns how many of the titles go in one request.
func fitting(titles []string) int {
	size := 0
	for i, title := range titles {
		size += len(url.QueryEscape(title + "|"))
		if i == maxTitles || i > 0 && size > maxTitlesBytes {
			return i
		}
	}
	return len(titles)
}
