package fetch

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"sync/atomic"

	"sitewarc/archive/parallel"
	"sitewarc/fetch/polite"
	"sitewarc/resume"
)

// Job is an item being fetched. It holds one of its lane's worker slots while
// its source works on it, and none while it waits.
type Job struct {
	resume.Item
	Attempt polite.Attempt

	workers *workerState
	claims  *claimTable
	lane    *lane
	list    func([]resume.Item, []resume.CutItem) error
	hasSlot bool
	claimed []string
}

// workerState is what all the jobs of a pass share.
type workerState struct {
	busy atomic.Int64  // jobs that hold a slot
	idle chan struct{} // nudged when that falls to none
}

// Claim makes this job the only one working on key, such as a payload's digest,
// until its result is committed or this attempt fails. If another job has the
// claim, Claim waits for that to end and returns false: what the caller wanted
// may be stored by now. Either way, the caller then looks at the state again.
func (j *Job) Claim(ctx context.Context, key string) (bool, error) {
	held := j.tryClaim(key)
	if held == nil {
		return true, nil
	}
	j.freeSlot()
	if err := parallel.Await(ctx, held); err != nil {
		return false, err
	}
	return false, j.takeSlot(ctx)
}

// AwaitClaim returns when the job has the claim on key.
func (j *Job) AwaitClaim(ctx context.Context, key string) (err error) {
	for claimed := false; !claimed && err == nil; {
		claimed, err = j.Claim(ctx, key)
	}
	return err
}

// List queues items and notes cuts at once, in a commit of their own. It is for a job
// that has too many to keep in memory for its [Result].
func (j *Job) List(next []resume.Item, leftOut []resume.CutItem) error { return j.list(next, leftOut) }

// Holds reports whether the job has the claim on key.
func (j *Job) Holds(key string) bool { return slices.Contains(j.claimed, key) }

// tryClaim returns nil if the job has the claim now, and else the end of another's.
func (j *Job) tryClaim(key string) <-chan struct{} {
	if key == "" || j.Holds(key) {
		return nil
	}
	held := j.claims.take(key)
	if held == nil {
		j.claimed = append(j.claimed, key)
	}
	return held
}

func (j *Job) freeClaims() {
	j.claims.release(j.claimed)
	j.claimed = nil
}

func (j *Job) takeSlot(ctx context.Context) error {
	if j.hasSlot {
		return nil
	}
	if err := parallel.Acquire(ctx, j.lane.slots); err != nil {
		return err
	}
	j.hasSlot = true
	j.workers.busy.Add(1)
	return nil
}

func (j *Job) freeSlot() {
	if !j.hasSlot {
		return
	}
	j.hasSlot = false
	<-j.lane.slots
	if j.workers.busy.Add(-1) == 0 {
		select {
		case j.workers.idle <- struct{}{}:
		default:
		}
	}
}

// end lets other jobs have this one's claims and its room.
func (j *Job) end() {
	j.freeClaims()
	<-j.lane.room
	j.lane.running.Done()
}

// work takes a job through its attempts. The job ends when its outcome is committed.
func (p *pass[P]) work(ctx context.Context, job *Job) {
	var result Result[P]
	attempts, err := p.Client.Retry(ctx, func(at polite.Attempt) error {
		err := job.takeSlot(ctx)
		if err != nil {
			return err
		}
		job.Attempt = at
		result, err = p.source.Fetch(ctx, job)
		p.observe(func(progress *Progress) { progress.Attempts++ })
		if err != nil {
			result.Close()
			job.freeClaims()
			job.freeSlot()
		}
		return err
	})
	if err != nil {
		state := stateAfter(job.Item, err)
		if state == resume.Queued || ctx.Err() != nil {
			p.stop(err)
			job.end()
			return
		}
		result = Result[P]{State: state, Reason: err.Error()}
	}
	result.State = cmp.Or(result.State, resume.Done)
	o := &outcome[P]{Result: result, item: job.Item, attempts: attempts, committed: job.end}
	p.results <- o // before the slot is freed, so that a slow disk slows the workers
	job.freeSlot()
}

// stateAfter returns the state that err leaves an item in. One that stays
// queued was not at fault, and the run cannot go on.
func stateAfter(item resume.Item, err error) resume.State {
	_, failed := errors.AsType[*polite.Failure](err)
	_, down := errors.AsType[*polite.HostDown](err)
	switch {
	case (failed || down) && item.Host != "" && item.Incidental:
		return resume.Missing
	case failed, down && item.Host != "":
		return resume.Failed
	}
	return resume.Queued
}
