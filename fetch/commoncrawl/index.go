// Package commoncrawl speaks to Common Crawl, or to a mirror of it. Each crawl has an
// index of its own, whose rows give the place of a record in a WARC or ARC file.
//
// [Index] is the [dump.Lister], and [Files] the [dump.Retriever].
package commoncrawl

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"io"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"sync"

	"sitewarc/cdxj"
	"sitewarc/fetch/dump"
	"sitewarc/fetch/wayback"
)

const (
	maxCrawlList = 4 << 20
	// nearbyCrawls is how many crawls are asked for captures around a date. Asking them
	// all would take minutes for each URL.
	nearbyCrawls = 3
)

// Index is an index server.
type Index struct {
	Server dump.Server

	mu     sync.Mutex
	crawls []crawl // oldest first, once they have been asked for
}

// crawl is an entry of collinfo.json.
type crawl struct {
	ID       string
	API      string `json:"cdx-api"`
	From, To string // "" if it does not say
}

// List implements [dump.Lister]. The cursor is a crawl's ID and a page number.
func (x *Index) List(ctx context.Context, q dump.Query, cursor string, yield func(rows []dump.Row, next string) error) error {
	crawls, err := x.crawlsFor(ctx, q)
	if err != nil {
		return err
	}
	id, page, _ := strings.Cut(cursor, " ")
	first := slices.IndexFunc(crawls, func(c crawl) bool { return c.ID == id })
	if first < 0 {
		first, page = 0, ""
	}
	for i := first; i < len(crawls); i++ {
		index := wayback.PywbIndex{Server: x.Server, WholePages: true, Row: rowOf}
		index.Server.URL = x.addressOf(crawls[i])
		err := index.List(ctx, q, page, func(rows []dump.Row, next string) error { return yield(rows, crawls[i].ID+" "+next) })
		if err == nil && i+1 < len(crawls) {
			err = yield(nil, crawls[i+1].ID)
		}
		if err != nil {
			return err
		}
		page = ""
	}
	return nil
}

// addressOf never leaves the server: a mirror's list of crawls may be a copy that
// still names the original's addresses.
func (x *Index) addressOf(c crawl) string {
	if strings.HasPrefix(c.API, x.Server.URL+"/") && !strings.Contains(c.API, "?") {
		return c.API
	}
	return x.Server.URL + "/" + url.PathEscape(c.ID) + "-index"
}

// crawlsFor returns the crawls that overlap a query's dates, or are nearest to its one.
func (x *Index) crawlsFor(ctx context.Context, q dump.Query) ([]crawl, error) {
	crawls, err := x.allCrawls(ctx)
	crawls = slices.DeleteFunc(slices.Clone(crawls), func(c crawl) bool {
		return c.To != "" && c.To < q.From || q.To != "" && c.From > q.To
	})
	if q.Near == "" {
		return crawls, err
	}
	distance := func(c crawl) cdxj.Distance { return cdxj.DistanceOf(q.Near, max(c.From, min(q.Near, c.To)), true) }
	slices.SortStableFunc(crawls, func(a, b crawl) int { return distance(a).Compare(distance(b)) })
	return crawls[:min(len(crawls), nearbyCrawls)], err
}

func (x *Index) allCrawls(ctx context.Context) ([]crawl, error) {
	x.mu.Lock()
	defer x.mu.Unlock()
	if x.crawls != nil {
		return x.crawls, nil
	}
	var crawls []crawl
	err := x.Server.Query(ctx, x.Server.URL+"/collinfo.json", func(body io.Reader) error {
		if err := json.NewDecoder(io.LimitReader(body, maxCrawlList)).Decode(&crawls); err != nil {
			return dump.Unreadable(err)
		}
		if len(crawls) == 0 || slices.ContainsFunc(crawls, func(c crawl) bool { return c.ID == "" }) {
			return dump.Unreadable(errors.New("collinfo.json names no crawls"))
		}
		return nil
	})
	if err != nil {
		return nil, err
	}
	for i, c := range crawls {
		crawls[i].From, _, _ = cdxj.Period(c.From) // "" if it is no date, and then the crawl overlaps all
		_, crawls[i].To, _ = cdxj.Period(c.To)
	}
	slices.SortStableFunc(crawls, func(a, b crawl) int { return cmp.Compare(a.From, b.From) })
	x.crawls = crawls
	return crawls, nil
}

// rowOf adds to a row the place of its record.
func rowOf(line *wayback.Line) dump.Row {
	r := line.Row()
	offset, offsetErr := strconv.ParseInt(string(line.Offset), 10, 64)
	length, lengthErr := strconv.ParseInt(string(line.Length), 10, 64)
	p := place{file: string(line.Filename), offset: offset, length: length}
	switch {
	case line.MIME == cdxj.RevisitMIME && r.Digest == "":
		r.Problem = "it says only that the page had not changed"
	case offsetErr != nil || lengthErr != nil || !p.isValid():
		r.Problem = "it names no usable place in a file"
	default:
		r.Where = p.String()
	}
	return r
}
