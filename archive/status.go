package archive

import (
	"errors"
	"fmt"
	"io/fs"

	"sitewarc/archive/disk"
	"sitewarc/resume"
)

// Status is where a site stands now.
type Status struct {
	Site    string `json:"site"`
	Running bool   `json:"running"` // a command is writing to it
	// Complete says that every listing got to its end, and nothing is queued or failed.
	Complete bool `json:"complete"`

	Totals      Holding                `json:"totals"`
	Collections map[Collection]Holding `json:"collections"`

	UnfinishedListings int64         `json:"unfinished_listings"`
	Unfinished         []string      `json:"unfinished,omitempty"` // their sources and filters
	Queued             int64         `json:"queued"`
	Failed             int64         `json:"failed"`
	Missing            int64         `json:"missing"`
	Shadowed           int64         `json:"shadowed"`
	Failures           []FailureKind `json:"failures"` // commonest first
	LastRun            Run           `json:"last_run"`
}

// Holding is what a site or a collection stores.
type Holding struct {
	resume.Totals
	Saved int64 `json:"bytes_saved"` // by revisits, against storing each capture whole
}

// FailureKind counts the failures that have one reason.
type FailureKind struct {
	Reason string `json:"reason"`
	Count  int64  `json:"count"`
}

// ReadStatus changes nothing, and works while a run is going. It reads the whole
// state. For a packed copy, which has none, it gives what the report says.
func ReadStatus(dir string) (Status, error) {
	site := Layout(dir)
	report, reportErr := ReadReport(site)
	s := Status{Site: dir, Running: site.IsBeingWritten(), LastRun: report.Run, Failures: []FailureKind{}, Collections: map[Collection]Holding{}}
	state, err := resume.OpenReadOnly(site.State())
	switch {
	case errors.Is(err, fs.ErrNotExist) && (reportErr == nil || s.Running):
		s.Complete, s.Queued, s.Failed, s.Missing = report.Complete, int64(report.Queued), int64(report.Failed), int64(report.Missing)
		err = s.hold(report, func(string) (int64, error) { return 0, nil })
		return s, err
	case errors.Is(err, fs.ErrNotExist):
		return s, site.needsRepair(fmt.Errorf("%s has no state and no report", dir))
	case resume.IsCorrupt(err):
		return s, site.needsRepair(err)
	case err != nil:
		return s, err
	}
	defer state.Close()
	if err := report.Sum(state); err != nil {
		return s, err
	}
	err = errors.Join(s.hold(report, state.Saved), s.countWork(state), site.checkPresent(state))
	return s, err
}

func (s *Status) hold(report Report, saved func(collection string) (int64, error)) error {
	s.Totals.Totals = report.Totals
	for _, c := range Collections() {
		bytes, err := saved(string(c))
		if err != nil {
			return err
		}
		s.Collections[c] = Holding{report.Collections[c], bytes}
		s.Totals.Saved += bytes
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
			s.Unfinished = append(s.Unfinished, listing.Key)
		}
	}
	tallies, err := state.Tallies()
	sums := map[resume.State]int64{}
	for _, tally := range tallies {
		if sums[tally.State] += tally.Count; tally.State == resume.Failed {
			s.Failures = append(s.Failures, FailureKind{tally.Reason, tally.Count})
		}
	}
	s.Queued, s.Failed, s.Missing, s.Shadowed = sums[resume.Queued]+sums[resume.Parked], sums[resume.Failed], sums[resume.Missing], sums[resume.Shadowed]
	s.Complete = !s.Running && s.UnfinishedListings+s.Queued+s.Failed == 0
	if len(listings) == 0 { // they were lost, or nothing was fetched
		s.Complete = s.Complete && s.LastRun.Complete
	}
	return err
}

// checkPresent returns an error if a WARC that the state knows is gone.
func (l Layout) checkPresent(state *resume.DB) error {
	warcs, err := state.WARCs()
	for _, w := range warcs {
		// A crash may have come between sealing an open one and noting that.
		if w.Sealed && !disk.Exists(l.PathOf(w)) && !l.IsBeingWritten() {
			return l.needsRepair(fmt.Errorf("%s is missing", l.PathOf(w)))
		}
	}
	return err
}
