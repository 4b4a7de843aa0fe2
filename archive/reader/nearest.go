package reader

import (
	"errors"
	"fmt"
	"slices"

	"sitewarc/archive/record"
	"sitewarc/archive/weburl"
	"sitewarc/cdxj"
)

// ErrNoCapture is the cause when a [Reader] holds no capture of a URL.
var ErrNoCapture = errors.New("no capture")

// A match is how well a capture that shares a URL's key stands for that URL.
type match int

const (
	noMatch   match = iota
	respelled       // it only redirects to another spelling of the page, which would hide the page
	sameKey         // such as a path in another case, which many old servers took for the same
	samePage
)

// Nearest returns the capture of url's page that is closest to timestamp, as
// [cdxj.Distance] measures it; the latest if timestamp is empty. If the page has
// none, one that only shares its key will do, and last a redirect between two of its
// spellings. If accept is not nil, only captures that it accepts count. Without any,
// the cause is [ErrNoCapture].
func (r *Reader) Nearest(url, timestamp string, accept func(Capture) bool) (Capture, error) {
	if timestamp != "" {
		if _, err := cdxj.ParseTimestamp(timestamp); err != nil {
			return Capture{}, err
		}
	}
	var best Capture
	var bestDistance cdxj.Distance
	bestMatch, page := noMatch, PageOf(url)
	for c, err := range r.Versions(url) {
		if err != nil {
			return Capture{}, err
		}
		m, distance := sameKey, cdxj.DistanceOf(timestamp, c.Timestamp, c.Is(url))
		if c.URL == url || c.Page() == page {
			m = samePage
		}
		better := func() bool { return m > bestMatch || m == bestMatch && distance.Less(bestDistance) }
		if better() && r.redirectsToItself(c) {
			m = respelled
		}
		if better() && (accept == nil || accept(c)) {
			best, bestMatch, bestDistance = c, m, distance
		} else if bestMatch == samePage && timestamp != "" && c.Timestamp > max(timestamp, best.Timestamp) &&
			bestDistance.Less(cdxj.DistanceOf(timestamp, c.Timestamp, true)) {
			break // the rest are further still
		}
	}
	if bestMatch == noMatch {
		return Capture{}, fmt.Errorf("%w of %q", ErrNoCapture, url)
	}
	return best, nil
}

func (r *Reader) redirectsToItself(c Capture) bool {
	if !record.IsRedirect(c.Status) {
		return false
	}
	location := r.location(c)
	target, err := weburl.Resolve(c.URL, location)
	return location != "" && err == nil && weburl.Page(target) == c.Page()
}

// location returns a capture's Location header, or "". Opening it reports any damage.
func (r *Reader) location(c Capture) string {
	if _, head, _ := r.Headers(c); head != nil {
		return head.Fields.Get("Location")
	}
	return ""
}

// Latest returns the capture that a user means by a URL: the latest successful one of
// its page at or before a timestamp, which may be empty, or else the latest of any
// status. A success of that very second is taken even if it is partial. The spelling
// breaks a tie, and other pages that share the URL's key come last. Without any, the
// cause is [ErrNoCapture].
func (r *Reader) Latest(url, timestamp string) (Capture, error) {
	var successes []Capture // the latest of each page
	for c, err := range r.Select(Selection{At: timestamp}, r.Versions(url)) {
		if err != nil {
			return Capture{}, err
		}
		successes = append(successes, c)
	}
	var best Capture
	bestRank, page := "", PageOf(url)
	for c, err := range r.Select(Selection{At: timestamp, AllVersions: true}, r.Versions(url)) {
		if err != nil {
			return Capture{}, err
		}
		chosen := slices.ContainsFunc(successes, func(s Capture) bool {
			return s == c || s.Timestamp == c.Timestamp && c.HasContent() && s.Page() == c.Page() && r.completenessOf(c) == whole
		})
		named := c.Timestamp == timestamp && c.HasContent()
		// "true" sorts after "false".
		if rank := fmt.Sprint(c.Page() == page, named, chosen, c.Timestamp, c.Is(url)); rank > bestRank {
			best, bestRank = c, rank
		}
	}
	if bestRank == "" {
		return Capture{}, fmt.Errorf("%w of %q", ErrNoCapture, url)
	}
	return best, nil
}
