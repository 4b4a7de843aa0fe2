package wayback

import (
	"cmp"
	"maps"
	"net/http"
	"slices"
	"strings"

	"sitewarc/archive/record"
	"sitewarc/archive/weburl"
	"sitewarc/resume"
)

// Bounds on what is remembered of one SURT key, however many captures it has.
const (
	maxKnown     = 50_000
	maxTwins     = 64
	maxFallbacks = 8
)

// selector turns rows, in the archive's order, into the captures to fetch.
type selector struct {
	Options
	key    string            // the SURT key of the rows at hand
	known  map[string]row    // by digest, a row of this key with a status; a 200 if any
	latest map[string]listed // by URL, for --at
	chosen []resume.Item

	otherCase string // the first URL that is out of scope only for the case of its path
}

// add takes rows that hold every row of each second that they touch.
func (s *selector) add(rows []row) {
	for len(rows) > 0 {
		n := 1
		for n < len(rows) && rows[n].sameSecond(rows[0]) {
			n++
		}
		s.addSecond(rows[:n])
		rows = rows[n:]
	}
}

func (s *selector) addSecond(rows []row) {
	if rows[0].Key != s.key || s.known == nil {
		s.endKey()
		s.key = rows[0].Key
	}
	if len(s.known) > maxKnown {
		clear(s.known)
	}
	for _, r := range rows {
		if r.Status != 0 && r.Digest != "" && s.known[r.Digest].Status != http.StatusOK {
			s.known[r.Digest] = r
		}
	}
	distinct := make([]listed, 0, 1)
	for _, r := range rows {
		l := s.resolve(r)
		repeated := slices.ContainsFunc(distinct, func(other listed) bool { return other.Status == l.Status && other.id() == l.id() })
		if !repeated {
			distinct = append(distinct, l)
		}
	}
	for i, l := range distinct {
		for j, twin := range distinct[:min(len(distinct), maxTwins)] {
			if j != i {
				l.Twins = append(l.Twins, twin.row)
			}
		}
		s.consider(l)
	}
}

// resolve gives a revisit the status and type of the 200 that it stands for. An
// empty payload proves nothing: redirects have it too.
func (s *selector) resolve(r row) listed {
	l := listed{row: r}
	switch known := s.known[r.Digest]; {
	case known.Status == http.StatusOK && r.Digest != record.EmptyDigest && (r.Status == 0 || r.Status == http.StatusOK):
		l.Status, l.MIME = http.StatusOK, cmp.Or(r.MIME, known.MIME)
	case r.Status == 0 && known.Status != http.StatusOK:
		l.Likely = known.Status
	}
	return l
}

func (s *selector) consider(l listed) {
	u, isURL := weburl.Split(l.URL)
	if isURL && u.IsHTTP() && !s.Filter.Matches(l.URL) {
		s.noteCase(u)
		return
	}
	if l.check() != nil {
		s.chosen = append(s.chosen, l.oddItem())
		return
	}
	if c, told := l.collection(); !s.wantsDate(l.Timestamp) || (l.Status != 0 && !s.wantsStatus(l.Status)) || (told && !s.wantsCollection(c)) {
		return
	}
	if s.At == "" {
		s.chosen = append(s.chosen, l.item())
		return
	}
	url := u.String()
	earlier, exists := s.latest[url]
	switch {
	case !exists:
	case earlier.Timestamp > l.Timestamp:
		return
	case earlier.Timestamp == l.Timestamp: // replay serves one of the two
		l.Fallbacks = earlier.Fallbacks
		earlier.Fallbacks = s.fallbacks(l, "")
		l = earlier
	default:
		l.Fallbacks = s.fallbacks(earlier, l.Digest)
	}
	s.latest[url] = l
}

// fallbacks puts a capture before its own fallbacks. Revisits with the digest of
// the one that replaces it would fare no better.
func (s *selector) fallbacks(earlier listed, digest string) []listed {
	chain := append([]listed{{row: earlier.row, Twins: earlier.Twins, Likely: earlier.Likely}}, earlier.Fallbacks...)
	chain = slices.DeleteFunc(chain, func(l listed) bool { return l.Status == 0 && l.Digest == digest && digest != "" })
	if len(chain) > maxFallbacks {
		i := s.leastUseful(chain)
		chain = slices.Delete(chain, i, i+1)
	}
	return chain
}

// leastUseful chooses the fallback to do without: the oldest revisit of something
// unwanted, or else the oldest of all, but never the newest whose status is certain.
func (s *selector) leastUseful(chain []listed) int {
	for i, l := range slices.Backward(chain) {
		if l.Likely != 0 && !s.wantsStatus(l.Likely) {
			return i
		}
	}
	oldest := len(chain) - 1
	if slices.IndexFunc(chain, func(l listed) bool { return l.Status != 0 }) == oldest {
		return oldest - 1
	}
	return oldest
}

func (s *selector) noteCase(u weburl.URL) {
	if s.otherCase != "" || s.Filter.Under(u) {
		return
	}
	folded, url := s.Filter, u.String()
	folded.Seed.Path, u.Path = strings.ToLower(folded.Seed.Path), strings.ToLower(u.Path)
	if folded.Under(u) {
		s.otherCase = url
	}
}

// endKey releases what --at has held back.
func (s *selector) endKey() {
	if s.known == nil {
		s.known, s.latest = map[string]row{}, map[string]listed{}
	}
	if len(s.latest) > 0 {
		for _, url := range slices.Sorted(maps.Keys(s.latest)) {
			s.chosen = append(s.chosen, s.latest[url].item())
		}
	}
	clear(s.known)
	clear(s.latest)
}

// take returns the captures chosen since the last call.
func (s *selector) take() []resume.Item {
	items := s.chosen
	s.chosen = nil
	return items
}
