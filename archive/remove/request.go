package remove

import (
	"cmp"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"sitewarc/archive/layout"
	"sitewarc/archive/reader"
	"sitewarc/archive/record"
	"sitewarc/archive/weburl"
)

// Request says what to remove. A capture must have one of the URLs or prefixes if any
// are given, and meet each of the other conditions that is set.
type Request struct {
	URLs        []string
	Exact       bool // only those spellings of their pages
	Prefixes    []string
	From, To    string // timestamps
	Digests     []string
	Collections []layout.Collection
	Confirmed   bool // otherwise the captures are only listed
}

// Errors of a [Request].
var (
	ErrNothingNamed = errors.New("nothing to remove is named")
	ErrEmptyURL     = errors.New("one of the URLs is empty")
	ErrNoHost       = errors.New("one of the URLs is only a path, with no host")
)

// rule is one way for a capture to be selected, but for its collection.
type rule struct {
	layout.Takedown
	number   int
	typed    string // what the user named, if anything
	list     layout.TakedownList
	matched  bool // it has selected a capture
	overlaps bool // it covers what another rule selected, or an earlier takedown
}

// rules is a request's rules.
type rules struct {
	Request
	all   []*rule
	union layout.TakedownList // spares most captures the question of which rule
}

var sha256Digest = regexp.MustCompile(`(?i)^sha-?256:\w{52,64}=*$`)

func (req Request) rules() (*rules, error) {
	var places []layout.Takedown
	for i, url := range slices.Concat(req.URLs, req.Prefixes) {
		url = strings.TrimSpace(url)
		if url == "" {
			return nil, ErrEmptyURL
		}
		if strings.HasPrefix(url, "/") && !strings.HasPrefix(url, "//") {
			return nil, ErrNoHost
		}
		if i < len(req.URLs) {
			places = append(places, layout.Takedown{URL: spell(url), Exact: req.Exact})
		} else {
			places = append(places, layout.Takedown{Prefix: spell(strings.TrimSuffix(url, "*"))})
		}
	}
	if places == nil && req.From+req.To == "" && len(req.Digests)+len(req.Collections) == 0 {
		return nil, ErrNothingNamed
	}
	for _, digest := range req.Digests {
		if record.NormalDigest(digest) == "" && !sha256Digest.MatchString(digest) {
			return nil, fmt.Errorf("%.80q is not a digest; write it as sha1:..., or as the 40 hex digits of a SHA-1", digest)
		}
	}
	r := &rules{Request: req}
	for _, t := range orZero(places) {
		for _, digest := range orZero(req.Digests) {
			t.From, t.To, t.Digest = req.From, req.To, reader.PayloadKey(digest)
			added := &rule{Takedown: t, number: len(r.all), typed: cmp.Or(t.URL, t.Prefix, digest)}
			added.list.Add(t)
			r.union.Add(t)
			r.all = append(r.all, added)
		}
	}
	return r, nil
}

// NamesVersions reports whether a request is for captures of some dates or collections.
// Such a request selects nothing in an output without captures, such as a wiki's XML dump.
func (req Request) NamesVersions() bool { return req.From+req.To != "" || len(req.Collections) > 0 }

// Matcher returns a function that tells which of the request's URLs, prefixes and digests
// select something that is kept outside the WARCs, spelled as in [Summary.Unmatched].
func (req Request) Matcher() (func(url, digest string) []string, error) {
	r, err := req.rules()
	return func(url, digest string) (named []string) {
		s := layout.Subject{URL: url, Digest: digest}
		if req.NamesVersions() || !r.union.Covers(s) {
			return nil
		}
		for _, rule := range r.all {
			if rule.list.Covers(s) {
				named = append(named, rule.typed)
			}
		}
		return named
	}, err
}

// orZero stands for "any" where a request gives no values.
func orZero[T any](values []T) []T {
	if len(values) == 0 {
		return make([]T, 1)
	}
	return values
}

// spell returns a URL as the takedown list has it, which is without a password.
func spell(url string) string {
	url = weburl.TargetURI(weburl.WithScheme(url))
	if u, ok := weburl.Split(url); ok {
		u.User, _, _ = strings.Cut(u.User, ":")
		if u.User != "" {
			u.User = strings.TrimSuffix(u.User, "@") + "@"
		}
		return u.String()
	}
	return url
}

// find returns the first rule that selects a capture, or nil.
func (r *rules) find(s layout.Subject) *rule {
	if !r.union.Covers(s) {
		return nil
	}
	covers := func(candidate *rule) bool { return candidate.list.Covers(s) }
	first := r.all[slices.IndexFunc(r.all, covers)]
	for _, other := range r.all[first.number+1:] {
		other.overlaps = other.overlaps || covers(other)
	}
	return first
}

// unmatched returns what the user named in vain: no capture has it, and no line of the
// site's list shows that an earlier takedown removed it.
func (r *rules) unmatched(dir layout.Dir) ([]string, error) {
	for t, err := range dir.Takedowns() {
		if err != nil {
			return nil, err
		}
		s := layout.Subject{URL: cmp.Or(t.URL, t.Prefix), Timestamp: cmp.Or(r.From, r.To), Digest: t.Digest}
		if first := r.find(s); first != nil {
			first.overlaps = true
		}
	}
	found := map[string]bool{"": true}
	for _, rule := range r.all {
		found[rule.typed] = found[rule.typed] || rule.matched || rule.overlaps
	}
	var unmatched []string
	for _, rule := range r.all {
		if !found[rule.typed] {
			found[rule.typed], unmatched = true, append(unmatched, rule.typed)
		}
	}
	return unmatched, nil
}
