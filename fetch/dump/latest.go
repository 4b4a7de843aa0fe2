package dump

import (
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"net/http"
	"slices"
	"strings"

	"sitewarc/archive/record"
	"sitewarc/archive/weburl"
)

// Under [Options.At], the selector holds back each page's latest capture until no later
// row can be of that page. A page's spellings can have several keys, since not every
// session ID is left out of a key, so the latest of each key go through a sorter.

// maxFallbacks bounds the earlier captures that are kept with a page's latest.
const maxFallbacks = 8

// hold makes l a candidate for the latest capture of its page.
func (s *selector) hold(l listed) error {
	page := weburl.Page(l.URL)
	if earlier, exists := s.latest[page]; exists {
		l = s.merge(earlier, l)
	}
	s.latest[page] = l
	if len(s.latest) > maxKnown {
		return s.sortLatest()
	}
	return nil
}

func (s *selector) isHolding() bool { return len(s.latest) > 0 || s.sorting }

// sortLatest moves the candidates that are in memory to the sorter.
func (s *selector) sortLatest() error {
	for page, l := range s.latest {
		data, _ := json.Marshal(l) // strings and numbers always marshal
		if err := s.sorter.Add(fmt.Appendf(nil, "%s\t%s", page, data)); err != nil {
			return err
		}
		s.sorting = true
	}
	clear(s.latest)
	return nil
}

// release chooses the latest capture of each page that is held back.
func (s *selector) release() error {
	if err := s.sortLatest(); err != nil || !s.sorting {
		return err
	}
	defer s.close()
	s.releases++
	var page string
	var latest listed
	for line, err := range s.sorter.All() {
		var l listed
		linePage, data, _ := bytes.Cut(line, []byte("\t"))
		if err := cmp.Or(err, json.Unmarshal(data, &l)); err != nil {
			return err
		}
		if string(linePage) == page {
			latest = s.merge(latest, l)
			continue
		}
		if page != "" {
			if err := s.choose(latest.item()); err != nil {
				return err
			}
		}
		page, latest = string(linePage), l
	}
	return s.choose(latest.item())
}

// close discards what is held back. The selector can be used again.
func (s *selector) close() {
	s.sorting = false
	_ = s.sorter.Close() // it holds nothing that is needed
}

// pathOfKey returns the part of a key that no session ID changes.
func pathOfKey(key string) string {
	if i := strings.IndexAny(key, "?;"); i >= 0 {
		return key[:i]
	}
	return key
}

// merge returns the later of two captures of a page, with the other among its fallbacks.
// Within a second, a redirect gives way, and otherwise the one that was listed first wins.
func (s *selector) merge(first, second listed) listed {
	chain := slices.Concat([]listed{first}, first.Fallbacks, []listed{second}, second.Fallbacks)
	for i := range chain {
		chain[i].Fallbacks = nil
	}
	rank := func(l listed) int {
		if record.IsRedirect(l.Status) {
			return 1
		}
		return 0
	}
	slices.SortStableFunc(chain, func(a, b listed) int { return cmp.Or(cmp.Compare(b.Timestamp, a.Timestamp), rank(a)-rank(b)) })
	latest := chain[0]
	// An earlier revisit with the latest's digest would fare no better.
	chain = slices.DeleteFunc(chain[1:], func(l listed) bool {
		return l.Status == 0 && l.Digest != "" && l.Digest == latest.Digest && l.Timestamp != latest.Timestamp
	})
	for len(chain) > maxFallbacks {
		i := s.leastUseful(chain)
		chain = slices.Delete(chain, i, i+1)
	}
	latest.Fallbacks = chain
	return latest
}

// leastUseful chooses the fallback to do without: the oldest revisit of something
// unwanted, or else the oldest of all. It spares the newest 200, or if there is none
// the newest whose status is certain.
func (s *selector) leastUseful(chain []listed) int {
	for i, l := range slices.Backward(chain) {
		if l.Likely != 0 && !s.wantsStatus(l.Likely) {
			return i
		}
	}
	spared := slices.IndexFunc(chain, func(l listed) bool { return l.Status == http.StatusOK })
	if spared < 0 {
		spared = slices.IndexFunc(chain, func(l listed) bool { return l.Status != 0 })
	}
	oldest := len(chain) - 1
	if spared == oldest {
		return oldest - 1
	}
	return oldest
}
