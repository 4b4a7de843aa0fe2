package crawl

import (
	"cmp"
	"fmt"
	"net/http"
	"path"
	"strings"

	"sitewarc/archive/weburl"
)

// symptom is what the pages of a blocked or closed site have in common.
type symptom struct {
	status int
	place  string // that it redirects to
	body   string // a hash
}

// symptomOf reports false for a reply that says nothing either way: pictures are
// often served while pages are blocked, even those that are linked like pages.
func symptomOf(r reply, t task) (symptom, bool) {
	s := symptom{status: r.status}
	switch {
	case s.isDenial():
	case r.location != "":
		to, _ := weburl.Split(r.location)
		if s.place = r.location; !leadsByQuery(t.url, to, r.status) {
			s.place, _, _ = strings.Cut(r.location, "?")
		}
		return s, to.Path != t.url.Path || to.Query != t.url.Query // or else the site has moved, page for page
	case r.isHTML:
		s.body = fmt.Sprint(r.wording)
	case t.Role == asPage && !r.isFile:
		s.body = r.digest
	default:
		return s, false
	}
	return s, true
}

// leadsByQuery reports whether a redirect's query chooses a page, as a moved forum's does.
// That of a login or a notice only says where we came from, in whatever words.
func leadsByQuery(from, to weburl.URL, status int) bool {
	permanent := status == http.StatusMovedPermanently || status == http.StatusPermanentRedirect
	sameScript := path.Base(to.Path) == path.Base(from.Path) && to.Query == from.Query
	origin := cmp.Or(strings.TrimPrefix(from.Query, "?"), from.Path)
	return permanent && (sameScript || !strings.Contains(weburl.Unescape(to.Query), weburl.Unescape(origin)))
}

func (s symptom) isGone() bool { return s.status == http.StatusNotFound || s.status == http.StatusGone }

func (s symptom) isDenial() bool {
	return s.status == http.StatusUnauthorized || s.status == http.StatusForbidden
}

// lastStreak returns how many replies alike prompt a check when no more are to come.
func (s symptom) lastStreak() int {
	switch {
	case s.isDenial():
		return 1
	case s.status >= http.StatusBadRequest:
		return blockStreak / 3 // every site has a few dead links
	}
	return 3
}

func (s symptom) String() string {
	switch {
	case s.isDenial():
		return fmt.Sprintf("HTTP %d", s.status)
	case s.place != "":
		return "a redirect to " + s.place
	}
	return fmt.Sprintf("the same text but for its numbers (HTTP %d)", s.status)
}
