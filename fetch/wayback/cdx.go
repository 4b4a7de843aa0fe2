package wayback

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"slices"
	"strconv"

	"sitewarc/fetch/polite"
)

const (
	// Down to this page size, a 504 is the page's fault and costs no attempt.
	smallPage = 100
	// After this many pages in a row arrive, a halved page size doubles again.
	regrowAfter = 20
)

// pager walks the Wayback Machine's CDX API by resume keys. It asks for JSON,
// whose closing bracket proves a reply whole, and filters nothing on the server,
// where a status filter would drop the revisits.
type pager struct {
	*Archive
	fullSize, size, arrived int
}

// pages passes each page of a query to yield, with the key of the next page,
// which is "" after the last.
func (p *pager) pages(ctx context.Context, query url.Values, key string, yield func(rows []row, next string) error) error {
	seen := map[string]bool{key: true}
	for {
		rows, next, err := p.page(ctx, query, key)
		if err == nil && next != "" {
			if seen[next] {
				return polite.Failf("the archive repeats a resume key, so its listing would never end: try again later, or with another --cdx-page-size")
			}
			seen[next] = true
			rows, err = p.completeLastSecond(ctx, rows)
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

func (p *pager) page(ctx context.Context, query url.Values, key string) (rows []row, next string, err error) {
	query.Set("showResumeKey", "true")
	if query.Del("resumeKey"); key != "" {
		query.Set("resumeKey", key)
	}
	for {
		query.Set("limit", strconv.Itoa(p.size))
		rows, next, err = p.ask(ctx, query)
		if status, ok := errors.AsType[*polite.StatusError](err); !ok || status.Status != http.StatusGatewayTimeout {
			break
		}
		p.size, p.arrived = max(p.size/2, 1), 0
		if p.size < smallPage {
			break
		}
	}
	if err == nil {
		if p.arrived++; p.arrived%regrowAfter == 0 {
			p.size = min(2*p.size, p.fullSize)
		}
	}
	return rows, next, err
}

// completeLastSecond adds the rows that share the last one's key and timestamp. A
// resume key cannot point between them, so the next page may skip the rest.
func (p *pager) completeLastSecond(ctx context.Context, rows []row) ([]row, error) {
	if len(rows) == 0 {
		return rows, nil
	}
	last := rows[len(rows)-1]
	i := slices.IndexFunc(rows, func(r row) bool { return r.sameSecond(last) && r.check() == nil })
	if i < 0 {
		return rows, nil
	}
	more, _, err := p.ask(ctx, url.Values{"url": {rows[i].URL}, "matchType": {"exact"}, "from": {last.Timestamp}, "to": {last.Timestamp}})
	if status, ok := errors.AsType[*polite.StatusError](err); ok && (status.Status == http.StatusBadRequest || status.Status == http.StatusRequestURITooLong) {
		return rows, nil // replay could not be asked for such a URL either
	}
	return append(rows, slices.DeleteFunc(more, func(r row) bool { return !r.sameSecond(last) })...), err
}

func (p *pager) ask(ctx context.Context, query url.Values) (rows []row, next string, err error) {
	query.Set("output", "json")
	err = p.query(ctx, "/cdx/search/cdx", query, func(body io.Reader) (err error) {
		if rows, next, err = parseRows(body); err != nil {
			return unreadable(err)
		}
		return nil
	})
	return rows, next, err
}

// parseRows reads an array of rows: the column names, the captures, and if more
// is to come an empty row and the resume key.
func parseRows(body io.Reader) (rows []row, key string, err error) {
	dec := json.NewDecoder(body)
	if open, err := dec.Token(); err != nil || open != json.Delim('[') {
		return nil, "", errors.New("it is no JSON array")
	}
	var names []string
	ended := false
	for dec.More() {
		var values []string
		if err := dec.Decode(&values); err != nil {
			return nil, "", err
		}
		switch {
		case len(values) == 0:
			ended = true
		case ended && len(values) == 1:
			key = values[0]
		case len(values) == 1:
			return nil, "", fmt.Errorf("it breaks off with %.80q", values[0])
		case names == nil:
			if names = values; !slices.Contains(names, "timestamp") || !slices.Contains(names, "original") {
				return nil, "", errors.New("it does not name its columns")
			}
		default:
			rows = append(rows, newRow(func(wanted ...string) string {
				if i := slices.Index(names, wanted[0]); i >= 0 && i < len(values) {
					return values[i]
				}
				return ""
			}))
		}
	}
	if end, err := dec.Token(); err != nil || end != json.Delim(']') {
		return nil, "", io.ErrUnexpectedEOF
	}
	if _, err := dec.Token(); !errors.Is(err, io.EOF) {
		return nil, "", errors.New("something follows its end")
	}
	if ended && key == "" {
		return nil, "", errors.New("it lacks the resume key that it announces")
	}
	return rows, key, nil
}
