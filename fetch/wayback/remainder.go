package wayback

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"net/url"
	"regexp"
	"strings"

	"sitewarc/fetch/dump"
	"sitewarc/fetch/polite"
)

// An operator's query_limit ends pywb's reply without a sign. But pywb filters rows before
// it counts them, so a filter can ask for the rows after the last one that came.

// remainder is a part of what follows a row in a listing.
type remainder struct {
	filters []string
	holds   func(dump.Row) bool // what the filters mean
}

var errFilterIgnored = errors.New("the server ignores filters")

// readRest adds what follows the batch's last row, until nothing more comes.
func (x PywbIndex) readRest(ctx context.Context, query url.Values, b *batch) error {
	exact := query.Get("matchType") == string(dump.Exact)
	for parts := remaindersAfter(b.last, exact); len(parts) > 0; {
		part, last, count := parts[0], b.last, b.count
		filtered := maps.Clone(query)
		filtered["filter"] = part.filters
		_, err := x.read(ctx, filtered, func(line *Line) error {
			if !part.holds(line.Row()) {
				return errFilterIgnored
			}
			return b.add(line)
		})
		switch refused := errors.Is(err, errFilterIgnored) || statusOf(err) == http.StatusBadRequest; {
		case refused && count == pywbDefaultLimit:
			return &polite.Failure{Err: ErrListingCut}
		case refused:
			return nil
		case err != nil:
			return err
		case b.last.SameSecond(last):
			parts = parts[1:]
		default:
			parts = remaindersAfter(b.last, exact)
		}
	}
	return nil
}

// maxCompared is how many characters of a key one filter compares, which bounds the
// length of its pattern and the depth of its brackets.
const maxCompared = 100

// remaindersAfter returns, in order, parts that cover last's second and all after it.
func remaindersAfter(last dump.Row, exact bool) []remainder {
	key, date := last.Key, last.Timestamp
	parts := []remainder{{
		// The reply may have ended within that second.
		filters: []string{"=urlkey:" + key, "~timestamp:" + regexp.QuoteMeta(date) + "|" + sortsAfter(date)},
		holds:   func(r dump.Row) bool { return r.Key == key && r.Timestamp >= date },
	}, {
		// That second may be all that fits in a reply.
		filters: []string{"=urlkey:" + key, "~timestamp:(?!" + regexp.QuoteMeta(date) + ")" + sortsAfter(date)},
		holds:   func(r dump.Row) bool { return r.Key == key && r.Timestamp > date },
	}}
	if exact {
		return parts
	}
	for end := len(key); end > 0; {
		start := max(end-maxCompared, 0)
		pattern := regexp.QuoteMeta(key[:start]) + sortsAfter(key[start:end])
		if end < len(key) { // the parts before have covered the keys that go on from here
			pattern = regexp.QuoteMeta(key[:start]) + "(?!" + regexp.QuoteMeta(key[start:end]) + ")" + sortsAfter(key[start:end])
		}
		parts = append(parts, remainder{[]string{"~urlkey:" + pattern}, func(r dump.Row) bool { return r.Key > key }})
		end = start
	}
	return parts
}

// sortsAfter returns a Python pattern for the start of any string that sorts after text.
func sortsAfter(text string) string {
	var pattern strings.Builder
	for _, c := range []byte(text) {
		fmt.Fprintf(&pattern, `([^\0-\x%02x]|%s`, c, regexp.QuoteMeta(string(rune(c))))
	}
	return pattern.String() + "." + strings.Repeat(")", len(text))
}
