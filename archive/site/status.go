package site

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"slices"

	"sitewarc/archive/layout"
	"sitewarc/resume"
)

// Status is where a site stands now.
type Status struct {
	Site    string `json:"site"`
	Running bool   `json:"running"` // a command is writing to it
	// Complete says that every listing got to its end, and nothing is queued, parked or failed.
	Complete bool `json:"complete"`

	Totals      Holding                       `json:"totals"`
	Collections map[layout.Collection]Holding `json:"collections"`
	// Lacks is the collections of which a copy has not every WARC. Their captures are not counted.
	Lacks []layout.Collection `json:"lacks,omitempty"`

	UnfinishedListings int64         `json:"unfinished_listings"`
	UnfinishedKeys     []string      `json:"-"`
	Queued             int64         `json:"queued"`
	Parked             int64         `json:"parked"` // links at which a crawl stopped, beyond which there may be more pages
	Failed             int64         `json:"failed"`
	Missing            int64         `json:"missing"`
	Shadowed           int64         `json:"shadowed"`
	Failures           []FailureKind `json:"failures"` // commonest first
	LastRun            Run           `json:"last_run"`
}

// Holding is what a site or a collection stores.
type Holding struct {
	resume.Totals
	// Saved is what revisits save, against storing each capture whole. It is nil
	// for a packed copy, which has no state to tell.
	Saved *int64 `json:"bytes_saved"`
}

// FailureKind counts the failures that have one reason.
type FailureKind struct {
	Reason string `json:"reason"`
	Count  int64  `json:"count"`
}

// CountCaptures returns how many captures a site's state has, and how many are revisits.
func CountCaptures(site layout.Dir) (captures, revisits int64, err error) {
	state, err := resume.OpenReadOnly(site.State())
	if err != nil {
		return 0, 0, err
	}
	defer state.Close()
	return state.CountCaptures()
}

// ReadStatus changes nothing, and works while a run is going. It reads the whole
// state. For a packed copy, which has none, it gives what the report says of
// the collections that are there.
func ReadStatus(dir string) (Status, error) {
	site := layout.Dir(dir)
	report, reportErr := ReadReport(site)
	s := Status{
		Site: dir, Running: site.IsBeingWritten(), LastRun: report.Run,
		Failures: []FailureKind{}, Collections: map[layout.Collection]Holding{},
	}
	state, err := resume.OpenReadOnly(site.State())
	switch {
	case errors.Is(err, fs.ErrNotExist) && (reportErr == nil || s.Running):
		s.Lacks, err = report.narrow(site)
		s.Complete = report.Complete && s.Lacks == nil
		s.Queued, s.Failed, s.Missing = int64(report.Queued), int64(report.Failed), int64(report.Missing)
		s.hold(report)
		return s, err
	case errors.Is(err, fs.ErrNotExist):
		return s, site.NeedsRepair(fmt.Errorf("%s has no state and no report", dir))
	case resume.IsCorrupt(err):
		return s, site.NeedsRepair(err)
	case err != nil:
		return s, err
	}
	defer state.Close()
	if err := report.Sum(state); err != nil {
		return s, err
	}
	s.hold(report)
	err = errors.Join(s.countSaved(state), s.countWork(state), checkFiles(site, state))
	return s, err
}

func (s *Status) hold(report Report) {
	s.Totals.Totals = report.Totals
	for _, c := range layout.Collections() {
		s.Collections[c] = Holding{Totals: report.Collections[c]}
	}
}

func (s *Status) countSaved(state *resume.DB) error {
	s.Totals.Saved = new(int64)
	for _, c := range layout.Collections() {
		bytes, err := state.Saved(string(c))
		if err != nil {
			return err
		}
		s.Collections[c] = Holding{s.Collections[c].Totals, &bytes}
		*s.Totals.Saved += bytes
	}
	return nil
}

func (s *Status) countWork(state *resume.DB) error {
	listings, err := state.Listings()
	if err != nil {
		return err
	}
	for _, listing := range listings {
		if !listing.Finished {
			s.UnfinishedListings++
			s.UnfinishedKeys = append(s.UnfinishedKeys, listing.Key)
		}
	}
	tallies, err := state.Tallies()
	sums := map[resume.State]int64{}
	for _, tally := range tallies {
		sums[tally.State] += tally.Count
		if tally.State == resume.Failed {
			s.Failures = append(s.Failures, FailureKind{tally.Reason, tally.Count})
		}
	}
	s.Queued = sums[resume.Queued] + sums[resume.Parked]
	s.Failed, s.Missing, s.Shadowed = sums[resume.Failed], sums[resume.Missing], sums[resume.Shadowed]
	held, heldErr := state.CountHeld()
	parked, parkedErr := state.CountParked()
	s.Queued, s.Parked = s.Queued+held, parked
	s.Complete = !s.Running && s.UnfinishedListings+s.Queued+s.Parked+s.Failed == 0
	if len(listings) == 0 { // they were lost, or nothing was fetched
		s.Complete = s.Complete && s.LastRun.Complete
	}
	return errors.Join(err, heldErr, parkedErr)
}

// checkFiles returns an error if a WARC or a sidecar is gone or has the wrong size.
func checkFiles(l layout.Dir, state *resume.DB) error {
	warcs, err := state.WARCs()
	if err == nil {
		_, err = findWARCs(l, warcs)
	}
	for path, group := range sidecarsOf(l, warcs) {
		if err == nil && !slices.ContainsFunc(group, unpublished) {
			if err = checkSidecar(path, group); err != nil {
				err = l.NeedsRepair(fmt.Errorf("%w, so replay misses captures until the next run", err))
			}
		}
	}
	if l.IsBeingWritten() { // the writer may have changed them meanwhile
		return nil
	}
	return err
}

// narrow makes the totals of a site's report true of the copy that it is in, which
// may lack collections, and has other sizes. It returns the collections that fall short.
func (r *Report) narrow(copied layout.Dir) (lacks []layout.Collection, err error) {
	whole := r.Collections
	r.Totals, r.Collections = resume.Totals{}, map[layout.Collection]resume.Totals{}
	for _, c := range layout.Collections() {
		paths, err := copied.CurrentWARCs(c)
		if err != nil {
			return nil, err
		}
		warcs, err := copied.LatestWARCs(c) // a pack holds several
		if err != nil {
			return nil, err
		}
		totals := whole[c]
		if int64(len(warcs)) < totals.WARCs {
			totals, lacks = resume.Totals{}, append(lacks, c)
		}
		totals.WARCs, totals.Bytes = int64(len(warcs)), 0
		for _, path := range paths {
			info, err := os.Stat(path)
			if err != nil {
				return nil, err
			}
			totals.Bytes += info.Size()
		}
		r.Collections[c] = totals
		r.Totals.Add(totals)
	}
	return lacks, nil
}
