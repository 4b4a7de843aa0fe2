package export

import (
	"cmp"
	"iter"
	"slices"
	"sort"
	"sync"

	"sitewarc/archive/reader"
	"sitewarc/cdxj"
)

// A history is the versions that a link may lead to, however it spells its page. A
// version has a name if it is planned.
type history struct {
	page versions
	// others only share its key, such as a path in another case, which many old servers
	// took for the same. They are for a link that would otherwise lead nowhere.
	others versions
}

// versions are kept in several orders, since a page may have a hundred thousand and
// every other page may link to it.
type versions struct {
	all       timeline
	redirects timeline // those that may be; the line of a revisit need not have a status
	byPayload func() map[string]timeline
}

// A timeline is versions of one page, oldest first.
type timeline []*file

// historyKey is the same for all spellings of a page.
type historyKey struct{ key, page string }

func historyKeyOf(url string) historyKey { return historyKey{reader.KeyOf(url), reader.PageOf(url)} }

func newHistory(page string, files iter.Seq2[file, error]) (history, error) {
	var own, others timeline
	for f, err := range files {
		switch {
		case err != nil:
			return history{}, err
		case f.Page() == page:
			own = append(own, &f)
		default:
			others = append(others, &f)
		}
	}
	return history{newVersions(own), newVersions(others)}, nil
}

func (h history) size() int { return len(h.page.all) + len(h.others.all) }

func newVersions(all timeline) versions {
	slices.SortStableFunc(all, func(a, b *file) int { return cmp.Compare(a.Timestamp, b.Timestamp) })
	v := versions{all: all}
	for _, f := range all {
		if f.Status/100 == 3 || f.Status == 0 {
			v.redirects = append(v.redirects, f)
		}
	}
	v.byPayload = sync.OnceValue(func() map[string]timeline {
		groups := map[string]timeline{}
		for _, f := range all {
			id := f.PayloadID()
			groups[id] = append(groups[id], f)
		}
		return groups
	})
	return v
}

// byDistance returns the versions in the order of [cdxj.Distance] from a URL at a date,
// which is empty for the latest.
func (t timeline) byDistance(url, date string) iter.Seq[*file] {
	distance := func(f *file) cdxj.Distance { return cdxj.DistanceOf(date, f.Timestamp, f.Is(url)) }
	after := func(t timeline, timestamp string) int {
		return sort.Search(len(t), func(i int) bool { return t[i].Timestamp > timestamp })
	}
	return func(yield func(*file) bool) {
		earlier, later := t, timeline(nil)
		if date != "" {
			split := after(t, date)
			earlier, later = t[:split], t[split:]
		}
		for len(earlier)+len(later) > 0 {
			// The candidates are the nearest second on either side.
			var before, beyond timeline
			if len(earlier) > 0 {
				last := earlier[len(earlier)-1].Timestamp
				before = earlier[sort.Search(len(earlier), func(i int) bool { return earlier[i].Timestamp == last }):]
			}
			if len(later) > 0 {
				beyond = later[:after(later, later[0].Timestamp)]
			}
			next, other := before.exactFirst(url), beyond.exactFirst(url)
			if len(next) == 0 || len(other) > 0 && distance(other[0]).Less(distance(next[0])) {
				next, later = other, later[len(other):]
			} else {
				earlier = earlier[:len(earlier)-len(next)]
			}
			for _, f := range next {
				if !yield(f) {
					return
				}
			}
		}
	}
}

// exactFirst orders the versions of one second, so that those of this very URL lead.
func (t timeline) exactFirst(url string) timeline {
	if len(t) < 2 {
		return t
	}
	var exact, others timeline
	for _, f := range t {
		if f.Is(url) {
			exact = append(exact, f)
		} else {
			others = append(others, f)
		}
	}
	return append(exact, others...)
}

// nearest returns the nearest of the versions that accept, unless nil, takes.
func (t timeline) nearest(url, date string, accept func(*file) bool) (_ file, found bool) {
	for f := range t.byDistance(url, date) {
		if accept == nil || accept(f) {
			return *f, true
		}
	}
	return file{}, false
}
