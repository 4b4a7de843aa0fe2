package fulltext

import (
	"cmp"
	"context"
	"slices"

	"sitewarc/archive/layout"
	"sitewarc/archive/reader"
	"sitewarc/cdxj"
)

// A textID names a text among those of several indexes.
type textID struct {
	index int
	row   int64
}

// stored is a capture as an index has it.
type stored struct {
	textID
	page                    int64
	url, request, timestamp string
	successful              bool
}

// A ranking finds the hits of one request in several indexes.
type ranking struct {
	Request
	query   query
	indexes []*index

	matching [][]int64        // for each index, the rows of the texts that match, sorted
	newest   map[int64]stored // by page, its newest capture that matches
	reader   *reader.Reader   // only for Latest
}

// run returns the hits in order, and stops once it has more than the request asks for.
func (r *ranking) run(ctx context.Context) (hits []stored, err error) {
	if wanted := r.Selection.Collections; len(wanted) > 0 && !slices.Contains(wanted, layout.Content) {
		return nil, nil
	}
	texts, err := r.rankTexts(ctx)
	if err != nil || len(texts) == 0 {
		return nil, err
	}
	if r.Latest {
		var paths []string
		for _, ix := range r.indexes {
			paths = append(paths, ix.paths()...)
		}
		if r.reader, err = reader.Open(ctx, paths...); err != nil {
			return nil, err
		}
		defer r.reader.Close()
	}
	r.newest = map[int64]stored{}
	given := map[stored]bool{}
	for _, text := range texts {
		captures, err := r.captures(ctx, text.index, "text", text.row)
		if err != nil {
			return nil, err
		}
		for _, c := range captures {
			isHit, err := r.isHit(ctx, c)
			if err != nil {
				return nil, err
			}
			// Two sites may hold one capture.
			if same := (stored{page: c.page, url: c.url, timestamp: c.timestamp}); isHit && !given[same] {
				given[same] = true
				hits = append(hits, c)
			}
			if r.Limit > 0 && len(hits) > r.Offset+r.Limit {
				return hits, nil
			}
		}
	}
	return hits, nil
}

type scoredText struct {
	textID
	score float64 // the lower the better
}

// rankTexts returns the texts that match, the best first. It scores them by BM25, in which a
// word of the title counts as ten of the body.
func (r *ranking) rankTexts(ctx context.Context) (texts []scoredText, err error) {
	r.matching = make([][]int64, len(r.indexes))
	for i, ix := range r.indexes {
		text := scoredText{textID: textID{index: i}}
		rows, err := ix.db.QueryContext(ctx, //nolint:rowserrcheck // each does
			"SELECT rowid, bm25(words, 10, 1) FROM words WHERE words MATCH ? ORDER BY rowid", r.query.expression())
		err = each(rows, err, []any{&text.row, &text.score}, func() {
			texts, r.matching[i] = append(texts, text), append(r.matching[i], text.row)
		})
		if err != nil {
			return nil, err
		}
	}
	slices.SortFunc(texts, func(a, b scoredText) int {
		return cmp.Or(cmp.Compare(a.score, b.score), cmp.Compare(a.index, b.index), cmp.Compare(a.row, b.row))
	})
	return texts, nil
}

// captures returns those of one index that have a text or a page, and that the selection
// admits, the newest first.
func (r *ranking) captures(ctx context.Context, index int, column string, value int64) (admitted []stored, err error) {
	c := stored{textID: textID{index: index}}
	rows, err := r.indexes[index].db.QueryContext(ctx, //nolint:rowserrcheck // each does
		"SELECT text, page, url, request, timestamp, successful FROM captures WHERE "+column+" = ? ORDER BY timestamp DESC, url", value)
	err = each(rows, err, []any{&c.row, &c.page, &c.url, &c.request, &c.timestamp, &c.successful}, func() {
		line := cdxj.Line{URL: c.url, Timestamp: c.timestamp}
		if (c.successful || r.Selection.AllVersions) && r.Selection.Admits(reader.Capture{Line: line}) {
			admitted = append(admitted, c)
		}
	})
	return admitted, err
}

// isHit reports whether a capture that matches is the one to show of its page.
func (r *ranking) isHit(ctx context.Context, c stored) (bool, error) {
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
	newest, known := r.newest[c.page]
	if known {
		return c == newest, nil
	}
	for i := range r.indexes {
		versions, err := r.captures(ctx, i, "page", c.page)
		if err != nil {
			return false, err
		}
		for _, v := range versions {
			if _, matches := slices.BinarySearch(r.matching[i], v.row); matches && v.timestamp > newest.timestamp {
				newest = v
			}
		}
	}
	r.newest[c.page] = newest
	return c == newest, nil
}
