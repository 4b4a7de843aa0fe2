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
	s := nearestSearch{reader: r, url: url, page: PageOf(url), timestamp: timestamp, accept: accept}
	to := ""
	for from := range r.lookBack(url, timestamp) {
		if err := s.consider(r.Between(url, from, to)); err != nil {
			return Capture{}, err
		}
		if s.isNearerThan(from) {
			break
		}
		to = from
	}
	if s.match == noMatch {
		return Capture{}, fmt.Errorf("%w of %q", ErrNoCapture, url)
	}
	return s.best, nil
}

// A nearestSearch keeps the best of the captures that it has considered.
type nearestSearch struct {
	reader               *Reader
	url, page, timestamp string
	accept               func(Capture) bool

	best     Capture
	match    match
	distance cdxj.Distance
}

// consider reads captures, which come oldest first, until the rest are too late to be better.
func (s *nearestSearch) consider(captures Captures) error {
	for c, err := range captures {
		if err != nil {
			return err
		}
		m, distance := sameKey, cdxj.DistanceOf(s.timestamp, c.Timestamp, c.Is(s.url))
		if c.URL == s.url || c.Page() == s.page {
			m = samePage
		}
		better := func() bool { return m > s.match || m == s.match && distance.Less(s.distance) }
		if better() && s.reader.redirectsToItself(c) {
			m = respelled
		}
		if better() && (s.accept == nil || s.accept(c)) {
			s.best, s.match, s.distance = c, m, distance
		} else if s.timestamp != "" && c.Timestamp > max(s.timestamp, s.best.Timestamp) && s.isNearerThan(c.Timestamp) {
			break
		}
	}
	return nil
}

// isNearerThan reports whether the best so far beats any capture that is as far away as timestamp.
func (s *nearestSearch) isNearerThan(timestamp string) bool {
	return s.match == samePage && s.distance.Less(cdxj.DistanceOf(s.timestamp, timestamp, true))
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
func (r *Reader) Latest(url, timestamp string) (best Capture, err error) {
	for from := range r.lookBack(url, timestamp) {
		best, err = r.latestOf(r.Between(url, from, timestamp), url, timestamp)
		switch {
		case errors.Is(err, ErrNoCapture):
		case err != nil || from == "":
			return best, err
		case best.Page() == PageOf(url) && best.HasContent() && r.completenessOf(best) == whole:
			return best, nil // no earlier one can be better
		}
	}
	return best, err
}

// latestOf is [Reader.Latest] among some of url's versions.
func (r *Reader) latestOf(versions Captures, url, timestamp string) (Capture, error) {
	var successes []Capture // the latest of each page
	for c, err := range r.Select(Selection{}, versions) {
		if err != nil {
			return Capture{}, err
		}
		successes = append(successes, c)
	}
	var best Capture
	bestRank, page := "", PageOf(url)
	for c, err := range r.Select(Selection{AllVersions: true}, versions) {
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
