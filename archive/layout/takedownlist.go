package layout

import (
	"cmp"
	"hash/fnv"
	"regexp"
	"slices"
	"strings"

	"sitewarc/archive/record"
	"sitewarc/archive/weburl"
	"sitewarc/resume"
)

// Subject is a capture, or something to fetch, as a takedown sees it. What is not
// known yet is left empty, and then meets no condition.
type Subject struct {
	URL, Timestamp, Digest string
	Collection             Collection
	Resource               bool // it came from no server, as a replacement does
	Fetched                bool // by sitewarc
}

// SubjectOf describes a capture in the state.
func SubjectOf(rec resume.Record) Subject {
	return Subject{rec.URL, rec.Timestamp, rec.Digest, Collection(rec.Collection), rec.Type == "resource", rec.Source != ""}
}

// TakedownList answers questions about takedowns. It keeps hashes in place of URLs and
// digests, since it can name a million captures. A nil list is empty. It is safe for
// concurrent use once nothing more is added.
type TakedownList struct {
	byPage  map[uint64][]takedownRule
	general []takedownRule // those with no URL
	lines   int
}

type takedownRule struct {
	url      uint64
	exact    bool
	limits   *takedownLimits // nil if there are none
	captures []namedCapture
}

type takedownLimits struct {
	prefix, from, to, digest string
	collection               Collection
	namedOnly                bool // the rule covers nothing but its captures
}

type namedCapture struct {
	url, timestamp, digest uint64
	sha1                   bool
}

// Add adds a line.
func (l *TakedownList) Add(t Takedown) {
	l.lines++
	rule := takedownRule{url: spellingHash(t.URL), exact: t.Exact}
	limits := takedownLimits{"", t.From, t.To, digestKey(t.Digest), t.Collection, t.Timestamp != "" && t.Collection == ""}
	if t.Prefix != "" {
		limits.prefix = weburl.Page(t.Prefix)
	}
	if limits != (takedownLimits{}) {
		rule.limits = &limits
	}
	if t.Timestamp != "" {
		t.Captures = append(slices.Clip(t.Captures), RemovedCapture{Timestamp: t.Timestamp})
	}
	for _, c := range t.Captures {
		rule.captures = append(rule.captures, nameOf(cmp.Or(c.URL, t.URL), c.Timestamp, c.Digest))
	}
	if t.URL == "" {
		l.general = append(l.general, rule)
		return
	}
	if l.byPage == nil {
		l.byPage = map[uint64][]takedownRule{}
	}
	page := hash(weburl.Page(t.URL))
	l.byPage[page] = append(l.byPage[page], rule)
}

// Empty reports whether the list has no line.
func (l *TakedownList) Empty() bool { return l.Len() == 0 }

// Len returns how many lines the list has.
func (l *TakedownList) Len() int {
	if l == nil {
		return 0
	}
	return l.lines
}

// Mentions reports whether any line names the page of url.
func (l *TakedownList) Mentions(url string) bool {
	return !l.Empty() && l.byPage[hash(weburl.Page(url))] != nil
}

// Covers reports whether s meets the conditions of a line, or is named by one. No run
// may request or store it. An import may, as a replacement, unless the list also
// [TakedownList.Removes] it.
func (l *TakedownList) Covers(s Subject) bool {
	return l.any(s, func(rule takedownRule, s Subject, name namedCapture) bool {
		return rule.covers(s, name) || slices.ContainsFunc(rule.captures, func(c namedCapture) bool { return c.is(name, s) })
	})
}

// Removes reports whether a capture is one that was taken down, which must be shown
// and stored nowhere. That is one which a line names, the same payload from a server at
// another date or spelling that the line covers, or any with a digest that it gives.
//
// A line may name no captures, as none does in format version 1. It removes those that
// sitewarc fetched from its very URL, since no run has done that after the takedown.
func (l *TakedownList) Removes(s Subject) bool {
	return l.any(s, func(rule takedownRule, s Subject, name namedCapture) bool {
		covered := rule.covers(s, name)
		if covered && (rule.limits != nil && rule.limits.digest != "" || len(rule.captures) == 0 && s.Fetched && rule.url == name.url) {
			return true
		}
		repeats := covered && !s.Resource && s.Digest != "" && digestKey(s.Digest) != record.EmptyDigest
		return slices.ContainsFunc(rule.captures, func(c namedCapture) bool { return c.is(name, s) || repeats && c.digest == name.digest })
	})
}

// derivedURL matches what other tools put before a page's URL to name what they derive
// from it, its text included, such as Brozzler's "screenshot:" and Browsertrix's "urn:text:".
var derivedURL = regexp.MustCompile(`^([^/?#]+:)[^:/?#]+://`)

// any tests the rules that may concern s, and those of the page that s is derived from.
func (l *TakedownList) any(s Subject, test func(takedownRule, Subject, namedCapture) bool) bool {
	if l.Empty() {
		return false
	}
	if own := l.byPage[hash(weburl.Page(s.URL))]; len(own)+len(l.general) > 0 {
		name := nameOf(s.URL, s.Timestamp, s.Digest)
		passes := func(rule takedownRule) bool { return test(rule, s, name) }
		if slices.ContainsFunc(own, passes) || slices.ContainsFunc(l.general, passes) {
			return true
		}
	}
	if strings.HasPrefix(s.URL, "http") {
		return false
	}
	prefix := derivedURL.FindStringSubmatch(s.URL)
	if prefix == nil {
		return false
	}
	s.URL = s.URL[len(prefix[1]):]
	return l.any(s, test)
}

func (r takedownRule) covers(s Subject, name namedCapture) bool {
	if r.exact && r.url != name.url {
		return false
	}
	l := r.limits
	return l == nil || !l.namedOnly &&
		(l.from == "" || s.Timestamp >= l.from) && (l.to == "" || s.Timestamp != "" && s.Timestamp <= l.to) &&
		(l.collection == "" || l.collection == s.Collection) && (l.digest == "" || l.digest == digestKey(s.Digest)) &&
		(l.prefix == "" || strings.HasPrefix(weburl.Page(s.URL), l.prefix))
}

// is compares c with the name of s. Where their digests cannot be compared, URL and
// date suffice, except for what may be a replacement.
func (c namedCapture) is(name namedCapture, s Subject) bool {
	return c.url == name.url && c.timestamp == name.timestamp && (c.digest == name.digest || !s.Resource && (!c.sha1 || !name.sha1))
}

func nameOf(url, timestamp, digest string) namedCapture {
	key := digestKey(digest)
	return namedCapture{spellingHash(url), hash(timestamp), hash(key), strings.HasPrefix(key, "sha1:")}
}

func spellingHash(url string) uint64 {
	return hash(weburl.Normal(weburl.TargetURI(weburl.WithScheme(url))))
}

func digestKey(digest string) string {
	return cmp.Or(record.NormalDigest(digest), strings.ToLower(digest))
}

func hash(text string) uint64 {
	h := fnv.New64a()
	_, _ = h.Write([]byte(text)) // a hash cannot fail
	return h.Sum64()
}
