package dump

import (
	"cmp"
	"net/http"
	"strings"

	"sitewarc/archive/record"
	"sitewarc/archive/weburl"
	"sitewarc/cdxj"
	"sitewarc/resume"
)

// Bounds on what is remembered of one SURT key, however many captures it has.
const (
	maxKnown = 50_000
	maxTwins = 64
)

// selector turns rows, in the archive's order, into the captures to fetch.
type selector struct {
	Options
	unsorted bool // see [Archive.Unsorted]
	choose   func(resume.Item) error

	key       string         // the SURT key of the rows at hand
	known     map[string]Row // by digest, a row of this key with a status; a 200 if any
	otherCase string         // the first URL that is out of scope only for the case of its path

	// What is held back under [Options.At].
	latest   map[string]listed // by page
	sorter   *cdxj.Sorter
	sorting  bool // the sorter has lines
	releases int
}

// newSelector returns a selector that passes its choices to choose. The caller closes it.
func newSelector(opts Options, unsorted bool, tempDir string, choose func(resume.Item) error) *selector {
	return &selector{
		Options: opts, unsorted: unsorted, choose: choose,
		known: map[string]Row{}, latest: map[string]listed{}, sorter: cdxj.NewSorter(tempDir),
	}
}

// add takes rows that hold every row of each second that they touch.
func (s *selector) add(rows []Row) error {
	for len(rows) > 0 {
		n := 1
		for n < len(rows) && rows[n].SameSecond(rows[0]) {
			n++
		}
		if err := s.beginKey(rows[0].Key); err != nil {
			return err
		}
		if err := s.addSecond(rows[:n]); err != nil {
			return err
		}
		rows = rows[n:]
	}
	return nil
}

func (s *selector) beginKey(key string) error {
	previous := s.key
	if key != previous || len(s.known) > maxKnown {
		clear(s.known)
	}
	s.key = key
	if !s.isHolding() || s.unsorted || pathOfKey(key) == pathOfKey(previous) {
		return nil
	}
	return s.release()
}

func (s *selector) addSecond(rows []Row) error {
	for _, r := range rows {
		if r.Status != 0 && r.Digest != "" && s.known[r.Digest].Status != http.StatusOK {
			s.known[r.Digest] = r
		}
	}
	if len(rows) == 1 {
		return s.consider(s.resolve(rows[0]))
	}
	type identity struct {
		id     string
		status int
	}
	var distinct []listed
	seen := map[identity]bool{}
	for _, r := range rows {
		l := s.resolve(r)
		if id := (identity{l.id(), l.Status}); !seen[id] {
			seen[id], distinct = true, append(distinct, l)
		}
	}
	for i, l := range distinct {
		for j, twin := range distinct[:min(len(distinct), maxTwins)] {
			if j != i {
				l.Twins = append(l.Twins, twin.Row)
			}
		}
		if err := s.consider(l); err != nil {
			return err
		}
	}
	return nil
}

// resolve gives a revisit the status and type of the 200 that it stands for. An
// empty payload proves nothing: redirects have it too.
func (s *selector) resolve(r Row) listed {
	l := listed{Row: r}
	switch known := s.known[r.Digest]; {
	case known.Status == http.StatusOK && r.Digest != record.EmptyDigest && (r.Status == 0 || r.Status == http.StatusOK):
		l.Status, l.MIME = http.StatusOK, cmp.Or(r.MIME, known.MIME)
	case r.Status == 0 && known.Status != http.StatusOK:
		l.Likely = known.Status
	}
	return l
}

func (s *selector) consider(l listed) error {
	if u, isURL := weburl.Split(l.URL); isURL && u.IsHTTP() && !s.wantsURL(l.URL) {
		s.noteCase(u)
		return nil
	}
	collection, told := l.collection()
	wanted := s.wantsDate(l.Timestamp) && (l.Status == 0 || s.wantsStatus(l.Status)) && (!told || s.wantsCollection(collection))
	switch {
	case !wanted && l.Problem != "":
		return nil
	case l.Check() != nil:
		return s.choose(l.oddItem())
	case !wanted:
		return nil
	case s.At != "":
		return s.hold(l)
	}
	return s.choose(l.item())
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
