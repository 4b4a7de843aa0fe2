package dump

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"sitewarc/archive/weburl"
	"sitewarc/cdxj"
	"sitewarc/fetch"
	"sitewarc/resume"
)

// maxPageBytes bounds the items that are held before they go to the queue.
const maxPageBytes = 8 << 20

// List implements [fetch.Source].
func (d *Dump) List(ctx context.Context, cursor string, emit func(fetch.Page) error) error {
	urls := d.opts.URLs
	if urls == nil && !d.archive.KnownURLsOnly {
		return d.listQuery(ctx, d.opts.prefixQuery(), cursor, emit)
	}
	if urls == nil {
		var err error
		if urls, err = d.knownURLs(); err != nil {
			return err
		}
	}
	return d.listEach(ctx, urls, cursor, emit)
}

// listQuery lists the captures that are wanted among the rows of one query.
func (d *Dump) listQuery(ctx context.Context, q Query, cursor string, emit func(fetch.Page) error) error {
	page, size := fetch.Page{Cursor: cursor}, 0
	flush := func() error {
		full := page
		page, size = fetch.Page{Cursor: page.Cursor}, 0
		return emit(full)
	}
	s := newSelector(d.opts, d.archive.Unsorted, d.tempDir(), func(item resume.Item) error {
		page.Items = append(page.Items, item)
		if size += len(item.Key) + len(item.URL) + len(item.Data); size < maxPageBytes {
			return nil
		}
		return flush()
	})
	defer s.close()

	err := d.archive.List(ctx, q, cursor, func(rows []Row, next string) error {
		releases, otherCase := s.releases, s.otherCase
		if err := s.add(rows); err != nil {
			return err
		}
		// What the selector holds back is lost with the process, so the cursor stays
		// at the batch in which that began.
		switch {
		case !s.isHolding():
			page.Cursor = next
		case s.releases != releases:
			page.Cursor = cursor
		}
		if s.otherCase != otherCase {
			page.Notice = fmt.Sprintf("the archive also has %s, whose path differs from the seed's in case; "+
				"add it as a seed to take such URLs too", s.otherCase)
		}
		cursor = next
		return flush()
	})
	if err == nil {
		err = s.release()
	}
	if err != nil || page.Cursor == "" && len(page.Items) == 0 {
		return err
	}
	page.Cursor = ""
	return flush()
}

// listEach makes an exact query for each URL. The cursor is the URL that is being listed.
func (d *Dump) listEach(ctx context.Context, urls []string, cursor string, emit func(fetch.Page) error) error {
	for _, url := range slices.Sorted(slices.Values(urls)) {
		if url < cursor {
			continue
		}
		found := false
		err := d.listQuery(ctx, Query{URL: url, Match: Exact, From: d.opts.From, To: d.opts.until()}, "", func(page fetch.Page) error {
			found = found || len(page.Items) > 0
			return emit(fetch.Page{Items: page.Items, Cursor: url})
		})
		if err == nil && !found && d.opts.URLs != nil {
			err = emit(fetch.Page{Items: []resume.Item{{Key: url, URL: url, Incidental: true}}, Cursor: url})
		}
		if err != nil {
			return err
		}
	}
	return emit(fetch.Page{})
}

// knownURLs returns the seed, and one URL for each key in scope that the site has
// stored, or that another archive has listed and not served.
func (d *Dump) knownURLs() ([]string, error) {
	seed := d.opts.Filter.Seed.String()
	byKey := map[string]string{cdxj.Key(seed): seed}
	if d.site == nil {
		return []string{seed}, nil
	}
	for url, err := range d.site.State().KnownURLs() {
		if err != nil {
			return nil, err
		}
		if key := cdxj.Key(url); byKey[key] == "" && d.opts.wantsURL(url) {
			byKey[key] = url
		}
	}
	return slices.Collect(maps.Values(byKey)), nil
}

// prefixQuery asks for everything under the seed, and a little more: the final
// slash is left off, because the key of "/docs/" itself has none.
func (o Options) prefixQuery() Query {
	seed := o.Filter.Seed
	q := Query{URL: seed.Authority() + cmp.Or(strings.TrimRight(seed.Path, "/"), "/"), Match: Prefix, From: o.From, To: o.until()}
	switch {
	case o.Filter.Subdomains:
		q.URL, q.Match = weburl.Site(seed.URL), Domain
	case seed.Port != "":
		q.URL = seed.Scheme + "://" + q.URL // or the host would pass for a scheme
	}
	return q
}

// maxNearby is how many of a URL's captures around a date are kept to choose from.
const maxNearby = 2 * maxLookups

// listNear returns captures of a URL that a browser might use, the nearest to a date first.
func (d *Dump) listNear(ctx context.Context, url, timestamp string) (nearby []Row, err error) {
	key := cdxj.Key(url)
	err = d.archive.List(ctx, Query{URL: url, Match: Exact, Near: timestamp}, "", func(rows []Row, _ string) error {
		for _, r := range rows {
			if r.Status < 400 && r.Check() == nil && cdxj.Key(r.URL) == key {
				nearby = append(nearby, r)
			}
		}
		sortByDistance(nearby, url, timestamp)
		nearby = nearby[:min(len(nearby), maxNearby)]
		return nil
	})
	return nearby, err
}

func sortByDistance(rows []Row, url, timestamp string) {
	distance := func(r Row) cdxj.Distance { return cdxj.DistanceOf(timestamp, r.Timestamp, r.URL == url) }
	slices.SortStableFunc(rows, func(a, b Row) int { return distance(a).Compare(distance(b)) })
}

func (d *Dump) tempDir() string {
	if d.site == nil {
		return ""
	}
	return d.site.Temp()
}
