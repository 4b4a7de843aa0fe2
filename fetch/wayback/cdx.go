package wayback

import (
	"context"
	"errors"
	"io"
	"net/http"
	"net/url"
	"slices"
	"strconv"

	"sitewarc/fetch/dump"
	"sitewarc/fetch/polite"
)

const (
	// Down to this page size, a 504 is the page's fault and costs no attempt.
	smallPage = 100
	// After this many pages in a row arrive, a halved page size doubles again.
	regrowAfter = 20
)

// Causes of a listing's failure, for which the user may have a remedy.
var (
	ErrRepeatedKey = errors.New("the archive repeats a resume key, so its listing would never end")
	ErrKeyRefused  = errors.New("the archive refuses to go on with the listing")
)

// Index is the Wayback Machine's CDX API, which it walks by resume keys. It asks for
// JSON, whose closing bracket proves a reply whole, and filters nothing on the server,
// where a status filter would drop the revisits. It makes one listing at a time.
type Index struct {
	server                  dump.Server
	fullSize, size, arrived int
}

// NewIndex returns the index at a server's URL, which it asks for pageSize rows at a time.
func NewIndex(server dump.Server, pageSize int) *Index {
	return &Index{server: server, fullSize: pageSize, size: pageSize}
}

// List implements [dump.Lister]. The cursor is a resume key.
func (x *Index) List(ctx context.Context, q dump.Query, key string, yield func(rows []dump.Row, next string) error) error {
	seen := map[string]bool{key: true}
	for {
		rows, next, err := x.page(ctx, parameters(q), key)
		if err == nil && next != "" {
			if seen[next] {
				return &polite.Failure{Err: ErrRepeatedKey}
			}
			seen[next] = true
			rows, err = x.completeLastSecond(ctx, rows)
		}
		if err == nil {
			err = yield(rows, next)
		}
		if err != nil || next == "" {
			return err
		}
		key = next
	}
}

// parameters returns a query as all CDX servers take it.
func parameters(q dump.Query) url.Values {
	query := url.Values{"url": {q.URL}, "matchType": {string(q.Match)}, "output": {"json"}}
	for name, value := range map[string]string{"from": q.From, "to": q.To} {
		if value != "" {
			query.Set(name, value)
		}
	}
	return query
}

func (x *Index) page(ctx context.Context, query url.Values, key string) (rows []dump.Row, next string, err error) {
	query.Set("showResumeKey", "true")
	if key != "" {
		query.Set("resumeKey", key)
	}
	for {
		query.Set("limit", strconv.Itoa(x.size))
		rows, next, err = x.ask(ctx, query)
		if statusOf(err) != http.StatusGatewayTimeout {
			break
		}
		x.size, x.arrived = max(x.size/2, 1), 0
		if x.size < smallPage {
			break
		}
	}
	switch {
	case key != "" && errors.Is(err, dump.ErrNotAnArchive):
		return nil, "", polite.Failf("%w (HTTP %d)", ErrKeyRefused, statusOf(err))
	case err != nil:
		return nil, "", err
	}
	x.arrived++
	if x.arrived%regrowAfter == 0 {
		x.size = min(2*x.size, x.fullSize)
	}
	return rows, next, nil
}

// completeLastSecond adds the rows that share the last one's key and timestamp. A
// resume key cannot point between them, so the next page may skip the rest.
func (x *Index) completeLastSecond(ctx context.Context, rows []dump.Row) ([]dump.Row, error) {
	if len(rows) == 0 {
		return rows, nil
	}
	last := rows[len(rows)-1]
	i := slices.IndexFunc(rows, func(r dump.Row) bool { return r.SameSecond(last) && r.Check() == nil })
	if i < 0 {
		return rows, nil
	}
	more, _, err := x.ask(ctx, parameters(dump.Query{URL: rows[i].URL, Match: dump.Exact, From: last.Timestamp, To: last.Timestamp}))
	if status := statusOf(err); status == http.StatusBadRequest || status == http.StatusRequestURITooLong {
		return rows, nil // replay could not be asked for such a URL either
	}
	return append(rows, slices.DeleteFunc(more, func(r dump.Row) bool { return !r.SameSecond(last) })...), err
}

func (x *Index) ask(ctx context.Context, query url.Values) (rows []dump.Row, next string, err error) {
	const roomForARow = 1 << 10
	limit, size := max(maxHeldSize, x.fullSize*roomForARow), 0
	err = x.server.Query(ctx, x.server.URL+"?"+query.Encode(), func(body io.Reader) (err error) {
		next, err = newLineReader(body, func(line *Line) error {
			rows = append(rows, line.Row())
			size += sizeOf(rows[len(rows)-1])
			if size > limit {
				return polite.Failf("%w of %d MiB for a page", dump.ErrReplyTooLarge, limit>>20)
			}
			return nil
		}).readTable()
		return err
	})
	return rows, next, err
}

// statusOf returns the status that is the cause of err, or 0.
func statusOf(err error) int {
	if cause, ok := errors.AsType[*polite.StatusError](err); ok {
		return cause.Status
	}
	return 0
}
