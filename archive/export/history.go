package export

import (
	"cmp"
	"iter"
	"slices"
	"sort"

	"sitewarc/archive/reader"
	"sitewarc/cdxj"
)

// A version is a capture that a link may lead to. It has a name if it is planned.
type version struct {
	file
	exact bool // it has the link's very URL
}

// A history is the versions that a link may lead to, oldest first.
type history struct {
	page []version // of the link's page
	// others only share its key, such as a path in another case, which many old servers
	// took for the same. They are for a link that would otherwise lead nowhere.
	others []version
}

func newHistory(url string, files iter.Seq2[file, error]) (h history, _ error) {
	page := reader.PageOf(url)
	for f, err := range files {
		switch {
		case err != nil:
			return history{}, err
		case f.URL == url || f.Page() == page:
			h.page = append(h.page, version{f, f.Is(url)})
		default:
			h.others = append(h.others, version{file: f})
		}
	}
	slices.SortStableFunc(h.page, func(a, b version) int { // the exact spelling first in its second
		if a.Timestamp != b.Timestamp || a.exact == b.exact {
			return cmp.Compare(a.Timestamp, b.Timestamp)
		} else if a.exact {
			return -1
		}
		return 1
	})
	return h, nil
}

func (h history) size() int { return len(h.page) + len(h.others) }

// byDistance returns the versions of one part of a history, starting with the nearest to
// a date, or with the latest if that is empty.
func byDistance(versions []version, date string) iter.Seq[version] {
	distance := func(v version) cdxj.Distance { return cdxj.DistanceOf(date, v.Timestamp, v.exact) }
	return func(yield func(version) bool) {
		split := sort.Search(len(versions), func(i int) bool { return date != "" && versions[i].Timestamp > date })
		for earlier, later := versions[:split], versions[split:]; len(earlier)+len(later) > 0; {
			lastSecond := sort.Search(len(earlier), func(i int) bool { return earlier[i].Timestamp == earlier[len(earlier)-1].Timestamp })
			var next []version
			if len(earlier) == 0 || len(later) > 0 && distance(later[0]).Less(distance(earlier[lastSecond])) {
				next, later = later[:1], later[1:]
			} else {
				earlier, next = earlier[:lastSecond], earlier[lastSecond:]
			}
			for _, v := range next {
				if !yield(v) {
					return
				}
			}
		}
	}
}

// nearest returns the nearest of the versions that accept, unless nil, takes.
func nearest(versions []version, date string, accept func(version) bool) (_ file, found bool) {
	for v := range byDistance(versions, date) {
		if accept == nil || accept(v) {
			return v.file, true
		}
	}
	return file{}, false
}
