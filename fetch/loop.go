package fetch

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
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

// Loop runs sources into a sink. With several providers, it calls the sink from several
// goroutines.
type Loop[P Product] struct {
	Options
	Client   *polite.Client
	Sink     Sink[P]
	Observer Observer

	number   int64                      // of this run, in the sink's state
	listings map[string]*resume.Listing // by key
	claims   claimTable
	relisted resume.Span // changed only inside a transaction

	mu       sync.Mutex
	progress Progress
	listers  int // those that are at work
}

// Task is a source in a run that fetches from several providers.
type Task[P Product] struct {
	Source[P]
	Provider string // such as the name of an archive
}

// Run lists and fetches each source in turn. A source that cannot be listed does
// not stop the next; a local error or a host that is down does, with the work
// still queued. The counts are true whatever the error.
func (l *Loop[P]) Run(ctx context.Context, sources ...Source[P]) (site.Run, error) {
	return l.RunStages(ctx, Tasks(sources...))
}

// Tasks returns sources as the tasks of one provider.
func Tasks[P Product](sources ...Source[P]) (tasks []Task[P]) {
	for _, source := range sources {
		tasks = append(tasks, Task[P]{Source: source})
	}
	return tasks
}

// RunStages is [Loop.Run] for stages, one after another. Within a stage, providers work
// side by side, each on its own tasks in turn. A provider that is down stops no other.
func (l *Loop[P]) RunStages(ctx context.Context, stages ...[]Task[P]) (site.Run, error) {
	l.progress = Progress{Run: site.Run{StartedAt: time.Now().UTC().Truncate(time.Second)}}
	l.relisted = resume.Span{}
	state, tasks := l.Sink.State(), slices.Concat(stages...)
	lastRecord, err := state.LastRecordID()
	if err == nil {
		err = l.begin(tasks)
	}
	if err != nil {
		return l.progress.Run, err
	}
	ctx, stop := context.WithCancelCause(ctx)
	defer stop(nil)
	providers := providersOf(tasks)
	for _, stage := range stages {
		l.runStage(ctx, stop, stage, providers)
	}

	var errs []error
	for _, p := range providers {
		errs = append(errs, p.errs...)
		if len(providers) > 1 {
			l.progress.Sources = append(l.progress.Sources, p.counts())
		}
	}
	if cause := context.Cause(ctx); !slices.Contains(errs, cause) {
		errs = append(errs, cause)
	}
	err = errors.Join(append(errs, state.Update((*resume.Tx).ResolveFailed), l.count(lastRecord))...)
	run := l.progress.Run
	run.FinishedAt = time.Now().UTC().Truncate(time.Second)
	if err != nil {
		run.Error = err.Error()
	}
	run.Complete = err == nil && !run.Capped && run.Queued == 0 && run.Failed == 0
	return run, err
}

// runStage calls stop for an error that is no provider's own.
func (l *Loop[P]) runStage(ctx context.Context, stop context.CancelCauseFunc, stage []Task[P], providers []*provider) {
	var running sync.WaitGroup
	for _, p := range providers {
		running.Go(func() {
			for _, task := range stage {
				if task.Provider != p.name || p.stopped || ctx.Err() != nil {
					continue
				}
				listErr, stopErr := l.take(ctx, task.Source, p)
				p.errs, p.stopped = append(p.errs, listErr, stopErr), stopErr != nil
				if _, down := errors.AsType[*polite.HostDown](stopErr); p.stopped && !down {
					stop(stopErr)
				}
			}
		})
	}
	running.Wait()
	// What one provider stored may settle what failed at another.
	for _, task := range stage {
		if len(providers) > 1 && ctx.Err() == nil {
			p := providers[slices.IndexFunc(providers, func(p *provider) bool { return p.name == task.Provider })]
			if err := task.Finish(newPass(l, task.Source, p)); err != nil {
				stop(err)
			}
		}
	}
}

// take runs a source's pass. A listing that stopped at its cap goes on if skipped
// items have made room for all that it parked.
func (l *Loop[P]) take(ctx context.Context, source Source[P], from *provider) (listErr, stopErr error) {
	for {
		p := newPass(l, source, from)
		listErr, stopErr = p.run(ctx)
		if listErr != nil || stopErr != nil || p.listing.Finished {
			return listErr, stopErr
		}
		if parked, err := l.Sink.State().Count(p.listing.ID, resume.Parked); parked > 0 || err != nil {
			return nil, err
		}
	}
}

// begin numbers the run, and marks every listing unfinished until it gets to its end.
func (l *Loop[P]) begin(tasks []Task[P]) error {
	l.listings = map[string]*resume.Listing{}
	err := l.Sink.State().Update(func(tx *resume.Tx) error {
		runs, err := tx.Get(resume.Runs)
		l.number = runs + 1
		for _, task := range tasks {
			if key := task.Scope().Key; err == nil && l.listings[key] == nil {
				l.listings[key], err = l.prepare(tx, task.Source)
			}
		}
		if err != nil {
			return err
		}
		return tx.Set(resume.Runs, l.number)
	})
	if err != nil {
		return err
	}
	return l.countQueue()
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

// count replaces the running counts that the state knows better. The run's records
// follow the one with the given ID.
func (l *Loop[P]) count(lastRecord int64) error {
	state, run := l.Sink.State(), &l.progress.Run
	var errs [3]error
	run.Discovered, errs[0] = state.Discovered(l.number, l.relisted)
	run.FailedElsewhere, errs[1] = state.FailedElsewhere(slices.Collect(maps.Values(l.listings)))
	run.Mismatched, errs[2] = state.MismatchesAfter(lastRecord)
	if err := cmp.Or(errs[:]...); err != nil {
		return fmt.Errorf("counting captures: %w", err)
	}
	return l.countQueue()
}

func (l *Loop[P]) countQueue() (err error) {
	run, listings := &l.progress.Run, slices.Collect(maps.Values(l.listings))
	var parked int
	for state, n := range map[resume.State]*int{
		resume.Queued: &run.Queued, resume.Failed: &run.Failed, resume.Missing: &run.Missing, resume.Parked: &parked,
	} {
		if *n, err = l.Sink.State().CountIn(listings, state); err != nil {
			return fmt.Errorf("counting the queue: %w", err)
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
