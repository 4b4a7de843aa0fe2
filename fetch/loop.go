package fetch

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"sitewarc/archive/site"
	"sitewarc/fetch/polite"
	"sitewarc/resume"
)

// Options are the settings of a run that every source shares.
type Options struct {
	Workers     int  // requests at once to one host
	RetryFailed bool // queue earlier failures again
	Restart     bool // forget cursors and failures
}

// Loop runs sources into a sink.
type Loop[P Product] struct {
	Options
	Client   *polite.Client
	Sink     Sink[P]
	Observer Observer

	number   int64 // of this run, in the sink's state
	claims   claimTable
	mu       sync.Mutex
	progress Progress
}

// Run lists and fetches each source in turn. A source that cannot be listed does
// not stop the next; a local error or a host that is down does, with the work
// still queued. The counts are true whatever the error.
func (l *Loop[P]) Run(ctx context.Context, sources ...Source[P]) (site.Run, error) {
	l.progress = Progress{Run: site.Run{StartedAt: time.Now().UTC().Truncate(time.Second)}}
	state := l.Sink.State()
	listings, err := l.begin(sources)
	if err != nil {
		return l.progress.Run, err
	}
	var errs []error
	for i, source := range sources {
		listErr, stopErr := l.take(ctx, source, listings[i])
		if errs = append(errs, listErr, stopErr); stopErr != nil {
			break
		}
	}
	errs = append(errs, state.Update((*resume.Tx).ResolveFailed), l.count(listings))
	err = errors.Join(errs...)

	run := l.progress.Run
	run.FinishedAt = time.Now().UTC().Truncate(time.Second)
	if err != nil {
		run.Error = err.Error()
	}
	run.Complete = err == nil && !run.Capped && run.Queued == 0 && run.Failed == 0
	return run, err
}

// take runs a source's pass. A listing that stopped at its cap goes on if skipped
// items have made room for all that it parked.
func (l *Loop[P]) take(ctx context.Context, source Source[P], listing *resume.Listing) (listErr, stopErr error) {
	for {
		listErr, stopErr = newPass(l, source, listing).run(ctx)
		if listErr != nil || stopErr != nil || listing.Finished {
			return listErr, stopErr
		}
		if parked, err := l.Sink.State().Count(listing.ID, resume.Parked); parked > 0 || err != nil {
			return nil, err
		}
	}
}

// begin numbers the run, and marks every listing unfinished until it gets to its end.
func (l *Loop[P]) begin(sources []Source[P]) ([]*resume.Listing, error) {
	var listings []*resume.Listing
	err := l.Sink.State().Update(func(tx *resume.Tx) error {
		runs, err := tx.Get(resume.Runs)
		if err != nil {
			return err
		}
		l.number = runs + 1
		for _, source := range sources {
			listing, err := l.prepare(tx, source)
			if err != nil {
				return err
			}
			listings = append(listings, listing)
		}
		return tx.Set(resume.Runs, l.number)
	})
	if err != nil {
		return nil, err
	}
	return listings, l.countQueue(listings)
}

func (l *Loop[P]) prepare(tx *resume.Tx, source Source[P]) (*resume.Listing, error) {
	scope := source.Scope()
	listing, err := tx.Listing(scope.Key)
	if err != nil {
		return nil, err
	}
	if l.Restart {
		err = tx.Restart(listing)
	}
	if err == nil {
		err = source.Prepare(tx, listing)
	}
	if l.RetryFailed && err == nil {
		err = tx.RetryFailed(listing.ID)
	}
	if err == nil {
		err = tx.Cap(listing, scope.Limit)
	}
	if err != nil {
		return nil, err
	}
	listing.Finished = false
	return listing, tx.SaveListing(listing)
}

// count replaces the running counts that the state knows better.
func (l *Loop[P]) count(listings []*resume.Listing) (err error) {
	if l.progress.Discovered, err = l.Sink.State().Discovered(l.number); err != nil {
		return fmt.Errorf("counting captures: %w", err)
	}
	if l.progress.FailedElsewhere, err = l.Sink.State().FailedElsewhere(listings); err != nil {
		return fmt.Errorf("counting failures: %w", err)
	}
	return l.countQueue(listings)
}

func (l *Loop[P]) countQueue(listings []*resume.Listing) error {
	run := &l.progress.Run
	var parked int
	for state, sum := range map[resume.State]*int{resume.Queued: &run.Queued, resume.Failed: &run.Failed, resume.Missing: &run.Missing, resume.Parked: &parked} {
		*sum = 0
		for _, listing := range listings {
			n, err := l.Sink.State().Count(listing.ID, state)
			if err != nil {
				return fmt.Errorf("counting the queue: %w", err)
			}
			*sum += n
		}
	}
	run.Capped = parked > 0
	return nil
}

// observe changes the progress and tells the observer, which change may call too.
func (l *Loop[P]) observe(change func(*Progress)) {
	l.mu.Lock()
	defer l.mu.Unlock()
	change(&l.progress)
	l.Observer.Progress(l.progress)
}
