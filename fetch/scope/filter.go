package scope

import (
	"fmt"
	"net/url"
	"regexp"
	"slices"
	"strings"

	"sitewarc/archive/weburl"
)

// Filter decides which URLs belong to a seed.
type Filter struct {
	Seed       Seed
	Subdomains bool
	Query      []QueryPair // all must hold, as must those of the seed's own query
	Include    []*regexp.Regexp
	Exclude    []*regexp.Regexp
}

// QueryPair is a parameter of a query, decoded.
type QueryPair struct{ Key, Value string }

// ParseQuery splits a query into its pairs. It never fails, since archived URLs
// obey no standard.
func ParseQuery(query string) []QueryPair {
	var pairs []QueryPair
	for part := range strings.SplitSeq(strings.ReplaceAll(strings.TrimPrefix(query, "?"), "+", " "), "&") {
		if key, value, _ := strings.Cut(part, "="); part != "" {
			pairs = append(pairs, QueryPair{weburl.Unescape(key), weburl.Unescape(value)})
		}
	}
	return pairs
}

// Matches reports whether a URL is under the seed and passes every filter.
func (f Filter) Matches(rawURL string) bool {
	u, ok := weburl.Split(rawURL)
	if !ok || !f.Under(u) || f.Excludes(rawURL) {
		return false
	}
	if wanted := f.pairs(); len(wanted) > 0 {
		pairs := ParseQuery(u.Query)
		if slices.ContainsFunc(wanted, func(pair QueryPair) bool { return !slices.Contains(pairs, pair) }) {
			return false
		}
	}
	return len(f.Include) == 0 || weburl.MatchAny(f.Include, rawURL)
}

// Excludes reports whether --exclude rules a URL out. That binds requisites too.
func (f Filter) Excludes(rawURL string) bool { return weburl.MatchAny(f.Exclude, rawURL) }

// Under reports whether u has the seed's host and path prefix. A prefix that ends
// in a slash also takes the folder's name without it.
func (f Filter) Under(u weburl.URL) bool {
	site, seedSite := weburl.Site(u), weburl.Site(f.Seed.URL)
	if !u.IsHTTP() || (site != seedSite && (!f.Subdomains || !strings.HasSuffix(site, "."+seedSite))) {
		return false
	}
	path, prefix := weburl.Unescape(u.Path), weburl.Unescape(f.Seed.Path)
	return strings.HasPrefix(path, prefix) || path+"/" == prefix
}

// Key spells out the filter, the same for seeds that differ only in scheme or "www.".
func (f Filter) Key() string {
	var pairs []string
	for _, pair := range f.pairs() {
		pairs = append(pairs, url.QueryEscape(pair.Key)+"="+url.QueryEscape(pair.Value))
	}
	slices.Sort(pairs)
	return fmt.Sprintf("%s%s subdomains=%t query=%s include=%q exclude=%q",
		weburl.Site(f.Seed.URL), f.Seed.Path, f.Subdomains, strings.Join(slices.Compact(pairs), "&"), f.Include, f.Exclude)
}

func (f Filter) pairs() []QueryPair { return append(ParseQuery(f.Seed.Query), f.Query...) }
