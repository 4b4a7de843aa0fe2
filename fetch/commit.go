package fetch

import (
	"cmp"
	"time"

	"sitewarc/archive/site"
	"sitewarc/resume"
)

// A group shares the cost of its syncs. It is committed when it is full, when no
// worker is left to add to it, or after a short wait.
const (
	maxGroup      = 256
	maxGroupBytes = 8 << 20
	maxLinger     = 100 * time.Millisecond
)

// outcome is a result on its way to the sink.
type outcome[P Product] struct {
	Result[P]
	item      resume.Item
	attempts  int
	committed func() // called after the commit, even a failed one
}

func (o *outcome[P]) ended() resume.Ended {
	e := resume.Ended{Item: o.item, Outcome: resume.Outcome{State: o.State, Attempts: o.attempts, Reason: o.Reason, RecordID: o.Held}}
	if len(o.Products) > 0 {
		e.RecordID = cmp.Or(e.RecordID, o.Products[len(o.Products)-1].Receipt().RecordID)
	}
	return e
}

// commitGroups commits results until their channel is closed. It goes on after an
// interrupt, so that finished downloads are kept.
func (p *pass[P]) commitGroups() {
	var err error
	for first := range p.results {
		group := p.gather(first)
		if err == nil {
			if err = p.commit(group); err != nil {
				p.stop(err)
			}
		}
		for _, o := range group {
			o.Close()
			o.committed()
		}
		p.changed.fire()
	}
}

func (p *pass[P]) gather(o *outcome[P]) []*outcome[P] {
	linger := time.NewTimer(maxLinger)
	defer linger.Stop()
	var group []*outcome[P]
	var size int64
	for ; o != nil; o = p.nextResult(linger.C) {
		group = append(group, o)
		for _, product := range o.Products {
			size += product.Receipt().Bytes
		}
		if len(group) == maxGroup || size >= maxGroupBytes {
			break
		}
	}
	return group
}

// nextResult returns nil when the group should wait no longer.
func (p *pass[P]) nextResult(deadline <-chan time.Time) *outcome[P] {
	for p.workers.busy.Load() > 0 || len(p.results) > 0 {
		select {
		case o := <-p.results:
			return o
		case <-deadline:
			return nil
		case <-p.workers.idle:
		}
	}
	return nil
}

func (p *pass[P]) commit(group []*outcome[P]) error {
	var products []P
	for _, o := range group {
		products = append(products, o.Products...)
	}
	var added tally
	err := p.Sink.Commit(products, func(tx *resume.Tx) error {
		for _, o := range group {
			if err := p.record(tx, o, &added); err != nil {
				return err
			}
		}
		unparked, err := tx.Unpark(p.listing)
		added.queued += unparked
		return err
	})
	if err != nil {
		return err
	}
	p.observe(func(progress *Progress) {
		added.addTo(progress)
		for _, o := range group {
			o.addTo(progress)
			for _, text := range o.Notices {
				p.Observer.Notice(text)
			}
			if o.State == resume.Failed {
				p.Observer.Failure(o.ended())
			}
		}
	})
	return nil
}

// record notes an outcome in the state, with the items that it leads to.
func (p *pass[P]) record(tx *resume.Tx, o *outcome[P], added *tally) error {
	if err := tx.Finish(p.listing, o.item, o.ended().Outcome); err != nil {
		return err
	}
	if err := p.addLinks(tx, o.Next, o.LeftOut, added); err != nil || o.Also == nil {
		return err
	}
	return o.Also(tx)
}

// listAhead implements [Job.List].
func (p *pass[P]) listAhead(next []resume.Item, leftOut []resume.CutItem) error {
	var added tally
	if err := p.Sink.State().Update(func(tx *resume.Tx) error { return p.addLinks(tx, next, leftOut, &added) }); err != nil {
		return err
	}
	p.observe(added.addTo)
	p.changed.fire()
	return nil
}

func (p *pass[P]) addLinks(tx *resume.Tx, next []resume.Item, leftOut []resume.CutItem, added *tally) error {
	if err := p.enqueue(tx, next, added); err != nil {
		return err
	}
	for _, cut := range leftOut {
		if err := p.leaveOut(tx, cut); err != nil {
			return err
		}
	}
	return nil
}

func (p *pass[P]) leaveOut(tx *resume.Tx, cut resume.CutItem) error {
	if p.recent.hasKey(cut.Key) {
		return nil
	}
	p.recent.add(resume.Item{Key: cut.Key, Version: resume.CutVersion})
	if kept, err := site.WithoutRemoved(tx.Queries, []resume.Item{cut.Item}); len(kept) == 0 {
		return err
	}
	return tx.AddCut(p.listing, p.number, cut)
}

func (o *outcome[P]) addTo(progress *Progress) {
	progress.Queued = max(0, progress.Queued-1)
	progress.Finished++
	switch o.State {
	case resume.Failed:
		progress.Failed++
	case resume.Missing:
		progress.Missing++
	case resume.Shadowed:
		progress.Shadowed++
	case resume.Ignored:
		progress.Ignored++
	case resume.Skipped:
		progress.Skipped++
	case resume.Done, resume.Queued, resume.Parked, resume.Waiting:
	}
	for _, receipt := range o.Stored {
		progress.Count(receipt)
	}
	for _, product := range o.Products {
		progress.Count(product.Receipt())
	}
}

// Settle implements [Unsettled].
func (p *pass[P]) Settle(settle SettleFunc[P]) error {
	if err := p.settleItems(resume.Failed, settle); err != nil {
		return err
	}
	return p.settleItems(resume.Waiting, settle)
}

func (p *pass[P]) settleItems(state resume.State, settle SettleFunc[P]) error {
	for after := int64(0); ; {
		items, err := p.Sink.State().Next(p.listing.ID, state, "", after, readSize)
		if len(items) == 0 {
			return err
		}
		for _, item := range items {
			after = item.ID
			result, settled, err := settle(item)
			if settled && err == nil {
				result.State = cmp.Or(result.State, resume.Done)
				err = p.commit([]*outcome[P]{{Result: result, item: item}})
				result.Close()
			}
			if err != nil {
				return err
			}
		}
	}
}
