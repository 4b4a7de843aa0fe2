package wayback

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"math"
	"net/url"
	"strconv"

	"sitewarc/fetch/polite"
)

// pywbDefaultLimit is where pywb ends a listing, without a sign, unless told otherwise.
const pywbDefaultLimit = 100_000

// pywbPages is [pager.pages] for pywb, which has no resume keys. A plain index
// comes as one reply, passed on in pieces; a ZipNum one as numbered pages, whose
// numbers serve as keys.
func (a *Archive) pywbPages(ctx context.Context, query url.Values, key string, size int, yield func(rows []row, next string) error) error {
	query.Set("output", "json")
	query.Set("allowFuzzy", "false") // or a query with no rows is answered for another URL
	pages, err := a.countPages(ctx, query)
	if err != nil {
		return err
	}
	query.Set("limit", strconv.Itoa(math.MaxInt32))
	first, _ := strconv.Atoi(key) // "" is page 0
	for page := first; page < max(pages, 1); page++ {
		if pages > 0 {
			query.Set("page", strconv.Itoa(page))
		}
		var rows []row
		count, err := a.pywbLines(ctx, query, func(line map[string]any) error {
			r := newRow(func(names ...string) string { return pywbField(line, names[len(names)-1]) })
			if len(rows) >= size && !r.sameSecond(rows[len(rows)-1]) {
				if err := yield(rows, strconv.Itoa(page)); err != nil {
					return err
				}
				rows = nil
			}
			rows = append(rows, r)
			return nil
		})
		if err == nil {
			err = yield(rows, strconv.Itoa(page))
		}
		if err == nil && count == pywbDefaultLimit {
			err = polite.Failf("the archive ends its listing at %d rows, so there may be more: dump it in parts, with --from and --to or deeper seeds", count)
		}
		if err != nil {
			return err
		}
	}
	return yield(nil, "")
}

// countPages returns 0 for a plain index, which answers with a row instead.
func (a *Archive) countPages(ctx context.Context, query url.Values) (pages int, err error) {
	query.Set("showNumPages", "true")
	defer query.Del("showNumPages")
	query.Set("limit", "1")
	_, err = a.pywbLines(ctx, query, func(line map[string]any) error {
		pages, _ = strconv.Atoi(pywbField(line, "pages"))
		return nil
	})
	return pages, err
}

// pywbLines passes each object of a reply to use, and counts them.
func (a *Archive) pywbLines(ctx context.Context, query url.Values, use func(map[string]any) error) (count int, err error) {
	err = a.query(ctx, "/cdx", query, func(body io.Reader) error {
		dec := json.NewDecoder(body)
		dec.UseNumber()
		for ; ; count++ {
			var line map[string]any
			if err := dec.Decode(&line); errors.Is(err, io.EOF) {
				return nil
			} else if err != nil {
				return unreadable(err)
			}
			if message := pywbField(line, "message"); message != "" && line["url"] == nil {
				return unreadable(errors.New(message))
			}
			if err := use(line); err != nil {
				return err
			}
		}
	})
	if errors.Is(err, errNoCaptures) {
		err = nil
	}
	return count, err
}

// errNoCaptures is how some pywb deployments answer a query with no rows.
var errNoCaptures = errors.New("no captures found")

func pywbField(line map[string]any, name string) string {
	if line[name] == nil {
		return ""
	}
	return fmt.Sprint(line[name])
}
