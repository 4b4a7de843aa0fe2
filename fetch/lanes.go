package fetch

import (
	"context"
	"sync"

	"sitewarc/archive/parallel"
	"sitewarc/resume"
)

// Each host has a lane with workers of its own, so a slow host holds up no other.
const (
	maxOtherLanes = 8 // besides the source's own
	otherWorkers  = 2
	// window bounds a lane's items in memory. Most of them are waiting: for a
	// commit, a claim or their next attempt.
	window   = 1024
	readSize = 256
)

// lane is what the jobs of one host share.
type lane struct {
	slots   chan struct{}  // one for each job that a source is working on
	room    chan struct{}  // one for each job that has not ended
	running sync.WaitGroup // the jobs, and the goroutines that work on them
}

// schedule keeps a lane running for each host with work, until there is none
// and the listing has ended.
func (p *pass[P]) schedule(ctx context.Context) {
	var lanes sync.WaitGroup
	defer lanes.Wait()
	running := map[string]bool{}
	ended := make(chan string, maxOtherLanes+1)
	for ctx.Err() == nil {
		changed, listed := p.changed.wait(), p.listed.Load()
		hosts, err := p.waitingHosts(running)
		if err != nil {
			p.stop(err)
			return
		}
		for _, host := range hosts {
			running[host] = true
			lanes.Go(func() {
				p.runLane(ctx, host)
				ended <- host
			})
		}
		if listed && len(running) == 0 {
			if !p.recheck(ctx) {
				return
			}
			continue
		}
		select {
		case host := <-ended:
			delete(running, host)
		case <-changed:
		case <-ctx.Done():
		}
	}
}

// recheck lets the source queue finished items again, and reports whether it did.
func (p *pass[P]) recheck(ctx context.Context) bool {
	if p.scope.Recheck == nil {
		return false
	}
	queued, err := p.scope.Recheck(ctx)
	if err != nil {
		p.stop(err)
	}
	p.observe(func(progress *Progress) { progress.Queued += queued })
	return queued > 0
}

// waitingHosts returns hosts that have work and no lane, as many as may start.
func (p *pass[P]) waitingHosts(running map[string]bool) ([]string, error) {
	state := p.Sink.State()
	var hosts []string
	room := maxOtherLanes - len(running)
	if running[""] {
		room++
	} else if items, err := state.Next(p.listing.ID, resume.Queued, "", 0, 1); err != nil {
		return nil, err
	} else if len(items) > 0 {
		hosts = append(hosts, "")
	}
	for host := ""; room > 0; {
		var err error
		if host, err = state.NextHost(p.listing.ID, host); host == "" || err != nil {
			return hosts, err
		}
		if !running[host] {
			hosts = append(hosts, host)
			room--
		}
	}
	return hosts, nil
}

// runLane starts a job for each of a host's queued items, in order, and returns
// when they have all ended and there are no more.
func (p *pass[P]) runLane(ctx context.Context, host string) {
	workers := p.Workers
	if host != "" {
		workers = min(workers, otherWorkers)
	}
	l := &lane{slots: make(chan struct{}, workers), room: make(chan struct{}, max(window, workers))}
	defer l.running.Wait()
	spare := make(chan *Job)
	defer close(spare)

	for after := int64(0); ctx.Err() == nil; {
		changed, idle := p.changed.wait(), len(l.room) == 0
		items, err := p.Sink.State().Next(p.listing.ID, resume.Queued, host, after, readSize)
		if err != nil {
			p.stop(err)
		}
		if len(items) == 0 {
			if idle {
				return
			}
			select {
			case <-changed:
			case <-ctx.Done():
			}
		}
		for _, item := range items {
			job := &Job{Item: item, workers: &p.workers, claims: &p.claims, lane: l, list: p.listAhead}
			if parallel.Acquire(ctx, l.room) != nil || job.takeSlot(ctx) != nil {
				return
			}
			if p.scope.ClaimOf != nil {
				job.tryClaim(p.scope.ClaimOf(item))
			}
			after = item.ID
			p.start(ctx, job, spare)
		}
	}
}

// start gives a job to a spare goroutine, whose stack has grown already, or else to a new one.
func (p *pass[P]) start(ctx context.Context, job *Job, spare chan *Job) {
	job.lane.running.Add(1)
	select {
	case spare <- job:
	default:
		job.lane.running.Go(func() {
			for ; job != nil; job = <-spare {
				p.work(ctx, job)
			}
		})
	}
}
