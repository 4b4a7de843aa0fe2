package fulltext

import (
	"context"
	"errors"
	"fmt"

	"github.com/klauspost/compress/zstd"

	"sitewarc/archive/reader"
)

// A Request is a query, and which of its hits are wanted.
type Request struct {
	// Query is words that a page must all have, "phrases", -word and prefix*.
	Query string
	// Selection narrows the captures. Of those left, each page's newest success that
	// matches is a hit. With AllVersions, every one that matches is.
	Selection reader.Selection
	// Folder, unless empty, narrows them to one of [reader.FolderOf] and those below it.
	Folder string
	// Latest searches only the capture that Selection chooses for each page.
	Latest bool
	// Offset hits are passed over, and then at most Limit are given, or all if it is 0.
	Offset, Limit int

	maxScored int // in place of MaxRanked, unless 0
}

// A Hit is a capture that matches.
type Hit struct {
	URL, Timestamp string
	Title, Snippet Marked
}

// Results answer a [Request].
type Results struct {
	Hits []Hit // the best first
	More bool  // there are others past the limit
	Cut  int   // how many payloads are longer than [MaxText], and were searched only so far
	// Unranked says that more than [MaxRanked] texts match, so that only titles decided the order.
	Unranked bool
}

// Find searches the sites and files that paths lead to, having brought their indexes up to date.
func Find(ctx context.Context, paths []string, request Request, observer Observer) (Results, error) {
	if len(request.Query) > maxQuery {
		return Results{}, ErrLongQuery
	}
	sources, passedOver, err := findSources(paths)
	if err != nil {
		return Results{}, err
	}
	for _, passed := range passedOver {
		observer.Notice(passed.String())
	}
	if !HasWords(request.Query) {
		return Results{}, nil
	}
	results, err := find(ctx, sources, request, observer, false)
	if needsRebuild(err) { // damage that only the query came upon
		results, err = find(ctx, sources, request, observer, true)
	}
	return results, err
}

func find(ctx context.Context, sources []source, request Request, observer Observer, afresh bool) (results Results, err error) {
	u := &updater{observer: observer}
	rank := ranking{Request: request, query: parseQuery(request.Query)}
	if rank.decoder, err = zstd.NewReader(nil, zstd.WithDecoderConcurrency(1), zstd.WithDecoderMaxMemory(4*MaxText)); err != nil {
		return Results{}, err
	}
	defer rank.decoder.Close()
	for _, s := range sources {
		var ix *index
		if ix, err = openIndex(ctx, s, afresh, u); err != nil {
			return Results{}, err
		}
		defer func() { err = errors.Join(err, ix.close()) }()
		var cut int
		if err := ix.db.QueryRowContext(ctx, "SELECT count(*) FROM texts WHERE cut").Scan(&cut); err != nil {
			return Results{}, err
		}
		results.Cut += cut
		rank.indexes = append(rank.indexes, ix)
	}
	found, err := rank.run(ctx)
	if err != nil {
		return Results{}, err
	}
	found = found[min(request.Offset, len(found)):]
	if request.Limit > 0 && len(found) > request.Limit {
		found, results.More = found[:request.Limit], true
	}
	results.Unranked = rank.unranked
	results.Hits, err = rank.describe(ctx, found)
	return results, err
}

// describe gives captures their titles and snippets.
func (r *ranking) describe(ctx context.Context, captures []stored) ([]Hit, error) {
	hits := make([]Hit, len(captures))
	for i, c := range captures {
		if i > 0 && c.textID == captures[i-1].textID {
			hits[i] = Hit{c.url, c.timestamp, hits[i-1].Title, hits[i-1].Snippet}
			continue
		}
		title, body, err := r.load(ctx, c.textID)
		if err != nil {
			return nil, err
		}
		hits[i] = Hit{c.url, c.timestamp, r.query.mark(title), r.query.snippet(body)}
	}
	return hits, nil
}

// load returns a text as it was indexed.
func (r *ranking) load(ctx context.Context, id textID) (title, body string, err error) {
	var b []byte
	row := r.indexes[id.index].db.QueryRowContext(ctx, "SELECT title, body FROM texts WHERE id = ?", id.row)
	if err := row.Scan(&title, &b); err != nil {
		return "", "", err
	}
	if b, err = r.decoder.DecodeAll(b, nil); err != nil {
		return "", "", fmt.Errorf("%w: %w", errRebuild, err)
	}
	return title, string(b), nil
}
