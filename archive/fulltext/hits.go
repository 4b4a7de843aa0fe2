package fulltext

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"sitewarc/archive/reader"
	"sitewarc/cdxj"
)

// stored is a capture as an index has it.
type stored struct {
	textID
	page                    int64
	url, request, timestamp string
	successful              bool
}

const newestFirst = " ORDER BY timestamp DESC, url"

// captures visits those that the selection admits, of the rows that an SQL FROM clause gives in one index.
func (r *ranking) captures(ctx context.Context, index int, visit func(stored) error, from string, args ...any) error {
	c := stored{textID: textID{index: index}}
	return r.indexes[index].each(ctx, []any{&c.row, &c.page, &c.url, &c.request, &c.timestamp, &c.successful}, func() error {
		if r.admits(c) {
			return visit(c)
		}
		return nil
	}, "SELECT text, page, url, request, timestamp, successful FROM "+from, args...)
}

func (r *ranking) admits(c stored) bool {
	return (c.successful || r.Selection.AllVersions) &&
		r.Selection.Admits(reader.Capture{Line: cdxj.Line{URL: c.url, Timestamp: c.timestamp}}) &&
		(r.Folder == "" || strings.HasPrefix(reader.FolderOf(c.url), r.Folder))
}

// offer takes a capture that matches as the next hit, if it is one to show.
func (r *ranking) offer(ctx context.Context, c stored) error {
	same := stored{page: c.page, url: c.url, timestamp: c.timestamp} // two sites may hold one capture
	if isHit, err := r.isHit(ctx, c); !isHit || r.given[same] {
		return err
	}
	r.given[same], r.hits = true, append(r.hits, c)
	if r.Limit > 0 && len(r.hits) > r.Offset+r.Limit {
		return errEnough
	}
	return nil
}

// isHit reports whether a capture that matches is the one to show of its page.
func (r *ranking) isHit(ctx context.Context, c stored) (_ bool, err error) {
	switch {
	case r.Selection.AllVersions:
		return true, nil
	case r.Latest:
		for chosen, err := range r.reader.Select(r.Selection, r.reader.Versions(cmp.Or(c.request, c.url))) {
			if err != nil || chosen.URL == c.url && chosen.Timestamp == c.timestamp {
				return err == nil, err
			}
		}
		return false, nil
	}
	if _, known := r.newest[c.page]; !known {
		if r.newest[c.page], err = r.newestMatch(ctx, c); err != nil {
			return false, err
		}
	}
	return c == r.newest[c.page], nil
}

// newestMatch returns the newest capture that matches of the page of c, which does.
func (r *ranking) newestMatch(ctx context.Context, c stored) (stored, error) {
	var newer []stored
	for i := range r.indexes {
		err := r.captures(ctx, i, func(v stored) error {
			if v.timestamp > c.timestamp && v.row != 0 {
				newer = append(newer, v)
			}
			return nil
		}, "captures WHERE page = ?", c.page)
		if err != nil {
			return stored{}, err
		}
	}
	slices.SortStableFunc(newer, func(a, b stored) int { return cmp.Compare(b.timestamp, a.timestamp) })
	for _, v := range slices.CompactFunc(newer, func(a, b stored) bool { return a.textID == b.textID }) {
		if matches, err := r.matches(ctx, v.textID); matches || err != nil {
			return v, err
		}
	}
	return c, nil
}

// matches reports whether a text matches the query. Reading the text is quicker than
// asking FTS5 about one row, for which it may gather all the rows of a prefix.
func (r *ranking) matches(ctx context.Context, id textID) (bool, error) {
	if !r.unranked {
		return r.matching[id], nil
	}
	title, body, err := r.load(ctx, id)
	return err == nil && r.query.matches(title, body), err
}
