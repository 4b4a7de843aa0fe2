package wayback

import (
	"context"
	"errors"
	"io"
	"maps"
	"math"
	"net/http"
	"net/url"
	"strconv"
	"strings"

	"sitewarc/fetch/dump"
	"sitewarc/fetch/polite"
)

const (
	batchSize     = 5000
	maxSameSecond = 10_000
	nearbyRows    = 50 // asked for around a date
	// pywbDefaultLimit is where pywb ends a listing, without a sign, unless told otherwise.
	pywbDefaultLimit = 100_000
)

// ErrListingCut says that an archive ends its listing early, and cannot be asked for the rest.
var ErrListingCut = errors.New("the archive ends its listing at 100,000 rows, so there may be more")

// PywbIndex is a CDX server that has no resume keys, as pywb's has none. A plain index
// comes as one reply, and a ZipNum one as numbered pages.
type PywbIndex struct {
	Server dump.Server
	// Basic says that it may be OutbackCDX or the like, which has no pages, and takes
	// dates only on an exact query.
	Basic bool
	// WholePages says that no limit cuts a numbered page short.
	WholePages bool
	// Row, if set, replaces [Line.Row].
	Row func(*Line) dump.Row
}

// List implements [dump.Lister]. The cursor is a page number.
func (x PywbIndex) List(ctx context.Context, q dump.Query, cursor string, yield func(rows []dump.Row, next string) error) error {
	if x.Basic && q.Match != dump.Exact {
		q.From, q.To = "", ""
	}
	query := parameters(q)
	query.Set("allowFuzzy", "false") // or a query with no rows is answered for another URL
	if q.Near != "" && !x.Basic {
		query.Set("closest", q.Near)
		query.Set("limit", strconv.Itoa(nearbyRows))
		b := batch{index: x, yield: yield}
		if _, err := x.read(ctx, query, b.add); err != nil {
			return err
		}
		return b.flush()
	}
	pages, err := x.countPages(ctx, query)
	if err != nil {
		return err
	}
	query.Set("limit", strconv.Itoa(math.MaxInt32))
	first, _ := strconv.Atoi(cursor) // "" is page 0
	for page := first; page < max(pages, 1); page++ {
		b := batch{index: x, yield: yield, next: strconv.Itoa(page)}
		if pages > 0 {
			query.Set("page", b.next)
		}
		isPywb, err := x.read(ctx, query, b.add)
		if err == nil && isPywb && (pages == 0 || !x.WholePages) {
			err = x.readRest(ctx, query, &b)
		}
		if err != nil {
			return err
		}
		if pages > 0 {
			b.next = strconv.Itoa(page + 1)
		}
		if err := b.flush(); err != nil {
			return err
		}
	}
	return nil
}

// countPages returns 0 for a plain index, which answers with a row instead.
func (x PywbIndex) countPages(ctx context.Context, query url.Values) (pages int, err error) {
	if x.Basic {
		return 0, nil
	}
	query = maps.Clone(query)
	query.Set("showNumPages", "true")
	query.Set("limit", "1")
	errEnough := errors.New("the first line tells")
	_, err = x.read(ctx, query, func(line *Line) error {
		pages, _ = strconv.Atoi(string(line.Pages))
		return errEnough
	})
	if errors.Is(err, errEnough) {
		return pages, nil
	}
	return pages, err
}

// read passes each line of a reply to use, and reports whether it had pywb's format.
func (x PywbIndex) read(ctx context.Context, query url.Values, use func(*Line) error) (isPywb bool, err error) {
	err = x.Server.Query(ctx, x.Server.URL+"?"+query.Encode(), func(body io.Reader) (err error) {
		isPywb, err = newLineReader(body, use).readAny()
		return err
	})
	if refusal, ok := errors.AsType[*dump.Refusal](err); ok && refusal.Status == http.StatusNotFound {
		if strings.Contains(refusal.ContentType, "json") {
			return false, nil // some servers answer so when there are no rows
		}
	}
	return isPywb, err
}

// batch gathers rows for a [dump.Lister]'s yield.
type batch struct {
	index PywbIndex
	yield func(rows []dump.Row, next string) error
	next  string

	rows     []dump.Row
	size     int
	last     dump.Row
	count    int // of all rows so far
	inSecond int // of those that share the last one's key and second
}

func (b *batch) add(line *Line) error {
	r := line.Row()
	if b.index.Row != nil {
		r = b.index.Row(line)
	}
	if !r.SameSecond(b.last) {
		b.inSecond = 0
		if len(b.rows) >= batchSize || b.size > maxHeldSize/2 {
			if err := b.flush(); err != nil {
				return err
			}
		}
	}
	b.rows, b.last, b.size = append(b.rows, r), r, b.size+sizeOf(r)
	b.count++
	b.inSecond++
	if b.inSecond > maxSameSecond || b.size > maxHeldSize {
		return polite.Failf("%w of %d rows, or 16 MiB, for one URL and second", dump.ErrReplyTooLarge, maxSameSecond)
	}
	return nil
}

func (b *batch) flush() error {
	rows := b.rows
	b.rows, b.size = nil, 0
	return b.yield(rows, b.next)
}
