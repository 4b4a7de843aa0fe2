package crawl

import (
	"cmp"
	"maps"
	"net/http"
	"slices"

	"sitewarc/resume"
)

// A wall is a block that spares the witness, as when a login has expired and some
// pages are public. It cannot be told from a section that has always been closed,
// so the crawl goes on. But it never replaces a page that was good.

const (
	wallStreak = 3 // replies alike, among those that prompted a check
	// Pages that used to differ and now answer alike show a wall too. One page under
	// several URLs can do that by chance, but mostly as it grows.
	wallWeight, lossWeight = 10, 4
	maxSymptoms            = 4096
)

// walls is what many of one host's replies have had in common.
type walls struct {
	streaks map[symptom]bool
	turns   map[symptom][]turn
}

// A turn is a good page's change into something else.
type turn struct {
	from   string // a hash of the good page
	weight int
}

// turnOf compares a reply with its URL's latest capture, if there is one.
func (c *Crawl) turnOf(t task, r reply, now symptom, latest *resume.Record) (turn, error) {
	if latest == nil || latest.ReplayStatus() != http.StatusOK || latest.Digest == r.digest || now.isGone() {
		return turn{}, nil
	}
	before, err := c.readStored(latest, t)
	was, _ := symptomOf(before, t)
	switch from := cmp.Or(was.body, latest.Digest); {
	case err != nil || was == now:
		return turn{}, err
	case r.status != http.StatusOK || r.look.Letters < before.look.Letters-alikeBytes:
		return turn{from, lossWeight}, nil
	default:
		return turn{from, 1}, nil
	}
}

// count notes a turn, and reports whether it is the one that shows a wall.
func (w *walls) count(to symptom, t turn) bool {
	if t.weight == 0 || w.replacesMany(to) || slices.Contains(w.turns[to], t) {
		return false
	}
	if w.turns == nil {
		w.turns = map[symptom][]turn{}
	}
	if len(w.turns) >= maxSymptoms {
		maps.DeleteFunc(w.turns, func(_ symptom, turns []turn) bool { return len(turns) < wallStreak })
	}
	w.turns[to] = append(w.turns[to], t)
	return w.replacesMany(to)
}

func (w *walls) replacesMany(s symptom) bool {
	weight := 0
	for _, t := range w.turns[s] {
		weight += t.weight
	}
	return weight >= wallWeight
}

// note remembers a symptom that so many replies of an acquitted streak shared.
func (w *walls) note(s symptom, alike int) {
	if w.streaks == nil || len(w.streaks) == maxSymptoms {
		w.streaks = map[symptom]bool{}
	}
	w.streaks[s] = w.streaks[s] || alike >= wallStreak && !s.isGone()
}
