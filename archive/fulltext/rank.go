package fulltext

import (
	"cmp"
	"context"
	"errors"
	"math"
	"slices"

	"github.com/klauspost/compress/zstd"

	"sitewarc/archive/layout"
	"sitewarc/archive/reader"
)

// MaxRanked is how many matching texts are scored for a request with a limit. It bounds
// the time that a query takes, however large the archive.
const MaxRanked = 5000

// A table is one of an index's FTS5 tables.
type table struct{ name, score string }

// wordsTable scores by BM25, in which a word of the title counts as ten of the body.
func wordsTable() table  { return table{"words", "bm25(words, 10, 1)"} }
func titlesTable() table { return table{"titles", "bm25(titles)"} }

// A textID names a text among those of several indexes.
type textID struct {
	index int
	row   int64
}

// A rowRange is rows of the table texts, with both ends included.
type rowRange struct{ first, last int64 }

func allRows() rowRange { return rowRange{1, math.MaxInt64} }

// rowsOf returns a range that has the texts of a folder and those below it. It may have others too.
func (ix *index) rowsOf(ctx context.Context, folder string) (rows rowRange, err error) {
	if folder == "" {
		return allRows(), nil
	}
	const query = "SELECT coalesce(min(first), 0), coalesce(max(last), 0) FROM folders WHERE key BETWEEN ? AND ?"
	err = ix.db.QueryRowContext(ctx, query, folder, folder+"\x7f").Scan(&rows.first, &rows.last)
	return rows, err
}

// matches returns an SQL FROM clause, whose three parameters are an FTS5 expression and a [rowRange].
func (t table) matches() string { return t.name + "(?) WHERE rowid BETWEEN ? AND ?" }

// A ranking finds the hits of one request in several indexes.
type ranking struct {
	Request
	query   query
	indexes []*index
	decoder *zstd.Decoder
	reader  *reader.Reader // only for Latest

	rows     []rowRange       // by index, those that may hold a hit
	unranked bool             // too many texts match to score them
	matching map[textID]bool  // unless unranked, all the texts that match
	newest   map[int64]stored // by page, its newest capture that matches
	given    map[stored]bool
	hits     []stored
}

// errEnough ends a search that has more hits than its request asks for.
var errEnough = errors.New("there are enough hits")

// run returns the hits in order, and stops once it has more than the request asks for.
func (r *ranking) run(ctx context.Context) (_ []stored, err error) {
	if wanted := r.Selection.Collections; len(wanted) > 0 && !slices.Contains(wanted, layout.Content) {
		return nil, nil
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
	for _, ix := range r.indexes {
		rows, err := ix.rowsOf(ctx, r.Folder)
		if err != nil {
			return nil, err
		}
		r.rows = append(r.rows, rows)
	}
	r.newest, r.given = map[int64]stored{}, map[stored]bool{}
	if err := r.search(ctx); err != nil && !errors.Is(err, errEnough) {
		return nil, err
	}
	return r.hits, nil
}

// search offers the captures that match, the best first.
func (r *ranking) search(ctx context.Context) (err error) {
	offer := func(c stored) error { return r.offer(ctx, c) }
	if r.unranked, err = r.tooMany(ctx, wordsTable()); err != nil {
		return err
	}
	if r.unranked {
		if err := r.searchTitles(ctx); err != nil {
			return err
		}
		return r.inIndexOrder(ctx, wordsTable(), offer)
	}
	texts, err := r.score(ctx, wordsTable())
	if err != nil {
		return err
	}
	r.matching = make(map[textID]bool, len(texts))
	for _, text := range texts {
		r.matching[text.textID] = true
	}
	return r.capturesOf(ctx, texts, offer)
}

// searchTitles offers the captures that match, and have all the wanted terms in their titles.
func (r *ranking) searchTitles(ctx context.Context) error {
	offer := func(c stored) error {
		if len(r.query.unwanted) > 0 { // which the body may have
			if matches, err := r.matches(ctx, c.textID); !matches {
				return err
			}
		}
		return r.offer(ctx, c)
	}
	tooMany, err := r.tooMany(ctx, titlesTable())
	if err != nil {
		return err
	}
	if tooMany {
		return r.inIndexOrder(ctx, titlesTable(), offer)
	}
	texts, err := r.score(ctx, titlesTable())
	if err != nil {
		return err
	}
	return r.capturesOf(ctx, texts, offer)
}

// tooMany reports whether more texts match than are scored.
func (r *ranking) tooMany(ctx context.Context, t table) (bool, error) {
	if r.Limit == 0 {
		return false, nil
	}
	total, most := 0, r.mostScored()
	for i, ix := range r.indexes {
		n, err := ix.count(ctx, t, r.query.expression(), r.rows[i], most+1-total)
		if err != nil {
			return false, err
		}
		total += n
		if total > most {
			return true, nil
		}
	}
	return false, nil
}

func (r *ranking) mostScored() int { return cmp.Or(r.maxScored, MaxRanked) }

// count returns how many texts match an FTS5 expression, up to a limit.
func (ix *index) count(ctx context.Context, t table, expression string, rows rowRange, limit int) (n int, err error) {
	query := "SELECT count(*) FROM (SELECT 1 FROM " + t.matches() + " LIMIT ?)"
	err = ix.db.QueryRowContext(ctx, query, expression, rows.first, rows.last, limit).Scan(&n)
	return n, err
}

type scoredText struct {
	textID
	score float64 // the lower the better
}

// score returns the texts that match, the best first.
func (r *ranking) score(ctx context.Context, t table) (texts []scoredText, err error) {
	for i, ix := range r.indexes {
		text, rows := scoredText{textID: textID{index: i}}, r.rows[i]
		telling, err := r.tellingTerms(ctx, ix, t)
		if err != nil {
			return nil, err
		}
		query, args := "SELECT rowid, "+t.score+" FROM "+t.matches(), []any{r.query.expression(), rows.first, rows.last}
		if len(telling) > 0 && len(telling) < len(r.query.wanted)+len(r.query.unwanted) {
			query += " AND +rowid IN (SELECT rowid FROM " + t.matches() + ")" // with the plus, each runs once
			args = append([]any{expressionOf(telling, " AND "), rows.first, rows.last}, args...)
		}
		err = ix.each(ctx, []any{&text.row, &text.score}, func() error {
			texts = append(texts, text)
			return nil
		}, query, args...)
		if err != nil {
			return nil, err
		}
	}
	slices.SortFunc(texts, func(a, b scoredText) int {
		return cmp.Or(cmp.Compare(a.score, b.score), cmp.Compare(a.index, b.index), cmp.Compare(a.row, b.row))
	})
	return texts, nil
}

// tellingTerms returns the wanted terms but for the words that very many texts have. Those
// hardly change the order, and BM25 would count all the texts that have them.
func (r *ranking) tellingTerms(ctx context.Context, ix *index, t table) (telling []term, err error) {
	most := 4 * r.mostScored()
	for _, wanted := range r.query.wanted {
		texts := 0
		if r.Limit > 0 && len(r.query.wanted) > 1 && len(wanted.words) == 1 && !wanted.prefix {
			if texts, err = ix.count(ctx, t, expressionOf([]term{wanted}, ""), allRows(), most); err != nil {
				return nil, err
			}
		}
		if texts < most {
			telling = append(telling, wanted)
		}
	}
	return telling, nil
}

// capturesOf visits the captures of each text in turn.
func (r *ranking) capturesOf(ctx context.Context, texts []scoredText, visit func(stored) error) error {
	for _, text := range texts {
		if err := r.captures(ctx, text.index, visit, "captures WHERE text = ?"+newestFirst, text.row); err != nil {
			return err
		}
	}
	return nil
}

// inIndexOrder visits the captures that match, in the order in which they were indexed.
func (r *ranking) inIndexOrder(ctx context.Context, t table, visit func(stored) error) error {
	for i, rows := range r.rows {
		from := t.name + "(?) AS found CROSS JOIN captures ON text = found.rowid WHERE found.rowid BETWEEN ? AND ?"
		if err := r.captures(ctx, i, visit, from, r.query.expression(), rows.first, rows.last); err != nil {
			return err
		}
	}
	return nil
}
