package reader

import (
	"cmp"
	"iter"
	"strings"

	"sitewarc/cdxj"
)

// firstLookBack is how many bytes of an index are read, at first, before the date that is
// asked for. That is some tens of captures.
const firstLookBack = 16 << 10

// lookBack lets a search near timestamp, or for the latest if that is empty, read little of
// a long history. It yields ever earlier timestamps from which to read url's captures. The
// last is "", for all of them, and for a short history it is the only one.
func (r *Reader) lookBack(url, timestamp string) iter.Seq[string] {
	return func(yield func(string) bool) {
		key := KeyOf(url) + " "
		for distance := int64(firstLookBack); ; distance *= 8 {
			from := ""
			for _, ix := range r.indexes {
				// The reading that follows meets any error in its turn.
				line, _ := ix.Before(key+cmp.Or(timestamp, "99999999999999"), distance)
				if rest, isOfKey := strings.CutPrefix(line, key); isOfKey {
					earlier, _, _ := strings.Cut(rest, " ")
					if _, err := cdxj.ParseTimestamp(earlier); err == nil {
						from = max(from, earlier)
					}
				}
			}
			if !yield(from) || from == "" {
				return
			}
		}
	}
}

// Between returns the [Reader.Versions] of url from one timestamp to another, both
// included. An empty one sets no bound.
func (r *Reader) Between(url, from, to string) Captures {
	return func(yield func(Capture, error) bool) {
		key := KeyOf(url) + " "
		for c, err := range r.Keys(key, key+from) {
			if err == nil && to != "" && c.Timestamp > to || !yield(c, err) {
				return
			}
		}
	}
}
