package crawl

import (
	"net/http"
	"slices"

	"sitewarc/fetch"
	"sitewarc/resume"
)

// A wall is a block that spares the witness, as when a login has expired and the
// home page is public. It cannot be told from a section that has always been
// closed, so the crawl goes on. But it never replaces a page that was good.

const (
	wallStreak = 3 // replies alike, among those that prompted a check
	maxWalls   = 64
)

func (w *watch) noteWall(s *suspect) {
	gone := s.symptom.status == http.StatusNotFound || s.symptom.status == http.StatusGone
	w.mu.Lock()
	defer w.mu.Unlock()
	if !gone && len(filter(w.held, s.isLike)) >= wallStreak && !slices.Contains(w.walls, s.symptom) {
		w.walls = append(w.walls[max(0, len(w.walls)-maxWalls):], s.symptom)
	}
}

// wallOf returns the symptom of a reply that is a wall.
func (c *Crawl) wallOf(job *fetch.Job, t task, r reply) (symptom, bool) {
	s, telling := symptomOf(r, t)
	shared, watched := c.watches.Load(job.Host)
	if !telling || !watched {
		return s, false
	}
	w, _ := shared.(*watch)
	w.mu.Lock()
	defer w.mu.Unlock()
	return s, slices.Contains(w.walls, s)
}

// refuseWall returns a failure if a wall would take the place of another, good page.
func (c *Crawl) refuseWall(wall symptom, t task, latest *resume.Record) error {
	if latest == nil || latest.ReplayStatus() != http.StatusOK {
		return nil
	}
	before, err := c.readStored(latest, t)
	if was, _ := symptomOf(before, t); err != nil || was == wall {
		return err
	}
	return fetch.Failf("a page that was good now answers as many others do: %v; try fresh --cookies, or store it with --no-block-check", wall)
}
