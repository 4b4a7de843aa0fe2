package fetch

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"sync/atomic"

	"sitewarc/archive/parallel"
	"sitewarc/archive/site"
	"sitewarc/fetch/polite"
	"sitewarc/resume"
)

// pass is one source's part of a run. Its lister, its lanes and its committer
// work side by side.
type pass[P Product] struct {
	*Loop[P]
	Sink    Sink[P] // in place of the loop's
	source  Source[P]
	scope   Scope
	listing *resume.Listing // changed only inside a transaction
	recent  recent          // likewise

	stop    context.CancelCauseFunc
	listed  atomic.Bool // the lister has returned
	changed signal      // the queue has grown, or work has ended
	workers workerState
	results chan *outcome[P]
}

func newPass[P Product](l *Loop[P], source Source[P], from *provider) *pass[P] {
	scope := source.Scope()
	return &pass[P]{
		Loop: l, Sink: providerSink[P]{l.Sink, from},
		source: source, scope: scope, listing: l.listings[scope.Key],
		workers: workerState{idle: make(chan struct{}, 1)},
		results: make(chan *outcome[P], maxGroup/4),
	}
}

// run returns why the listing ended early, and why the work did. What was
// listed before a listing error is still fetched.
func (p *pass[P]) run(ctx context.Context) (listErr, stopErr error) {
	ctx, p.stop = context.WithCancelCause(ctx)
	defer p.stop(nil)
	p.observe(func(progress *Progress) {
		p.listers++
		progress.Scope, progress.Listing = p.scope.Name, true
	})

	var lister, committer sync.WaitGroup
	lister.Go(func() {
		listErr = p.list(ctx)
		p.observe(func(progress *Progress) {
			p.listers--
			progress.Listing = p.listers > 0
		})
		p.listed.Store(true)
		p.changed.fire()
	})
	committer.Go(p.commitGroups)
	p.schedule(ctx)
	lister.Wait()
	close(p.results)
	committer.Wait()

	if ctx.Err() == nil {
		if err := p.source.Finish(p); err != nil {
			p.stop(err)
		}
	}
	return listErr, context.Cause(ctx)
}

var errCapped = errors.New("the listing is at its cap")

// list fills the queue. Errors that are not the source's stop the whole pass.
func (p *pass[P]) list(ctx context.Context) error {
	err := ListAll(ctx, p.Client, p.source.List, p.listing.Cursor, p.addPage)
	if err == nil {
		err = p.Sink.State().Update(func(tx *resume.Tx) error {
			p.listing.Finished = true
			return tx.SaveListing(p.listing)
		})
	}
	_, failed := errors.AsType[*polite.Failure](err)
	_, down := errors.AsType[*polite.HostDown](err)
	switch {
	case err == nil, errors.Is(err, errCapped), ctx.Err() != nil:
		return nil
	case failed, down:
		return fmt.Errorf("listing %s: %w", p.scope.Name, err)
	}
	p.stop(err)
	return nil
}

// ListFunc is a source's List method.
type ListFunc func(ctx context.Context, cursor string, emit func(Page) error) error

// ListAll runs a listing to its end. Each page gets its own attempts.
func ListAll(ctx context.Context, c *polite.Client, list ListFunc, cursor string, emit func(Page) error) error {
	for advanced := true; advanced; {
		_, err := c.Retry(ctx, func(polite.Attempt) error {
			from := cursor
			err := list(ctx, from, func(page Page) error {
				cursor = page.Cursor
				return emit(page)
			})
			_, transient := errors.AsType[*polite.Transient](err)
			advanced = transient && cursor != from
			if advanced {
				return parallel.Sleep(ctx, c.RetryDelay(1))
			}
			return err
		})
		if err != nil {
			return err
		}
	}
	return nil
}

// addPage queues a page's items, a part at a time so that work on them can begin.
// Only the last part moves the cursor.
func (p *pass[P]) addPage(page Page) error {
	const part = 4 * readSize
	for ; len(page.Items) > part; page.Items = page.Items[part:] {
		if err := p.addPart(Page{Items: page.Items[:part]}, false); err != nil {
			return err
		}
	}
	return p.addPart(page, true)
}

// addPart leaves the cursor if it meets the cap, so a higher cap goes on from the page's start.
func (p *pass[P]) addPart(page Page, last bool) error {
	var added tally
	err := p.Sink.State().Update(func(tx *resume.Tx) error {
		if err := p.enqueueListed(tx, page.Items, &added); err != nil {
			return err
		}
		if last && !added.capped {
			p.listing.Cursor = page.Cursor
		}
		return tx.SaveListing(p.listing)
	})
	if err != nil {
		return err
	}
	p.observe(func(progress *Progress) {
		added.addTo(progress)
		if page.Notice != "" {
			p.Observer.Notice(page.Notice)
		}
	})
	p.changed.fire()
	if added.capped {
		return errCapped
	}
	return nil
}

// tally counts what enqueue did, to be shown once it is committed.
type tally struct {
	discovered, queued, removed int
	capped                      bool
}

func (t tally) addTo(progress *Progress) {
	progress.Discovered += t.discovered
	progress.Queued += t.queued
	progress.Skipped += t.removed
	progress.Capped = progress.Capped || t.capped
}

// enqueueListed is enqueue for the items of a listing, which an earlier run has mostly had.
func (p *pass[P]) enqueueListed(tx *resume.Tx, items []resume.Item, t *tally) error {
	if p.number == 1 {
		return p.enqueue(tx, items, t)
	}
	var others []resume.Item
	for len(items) > 0 {
		n, err := tx.Relist(p.listing, p.number, &p.relisted, items)
		if err != nil {
			return err
		}
		for _, item := range items[:n] {
			if !item.Incidental {
				t.discovered++
			}
		}
		if n == 0 {
			others, n = append(others, items[0]), 1
		}
		items = items[n:]
	}
	return p.enqueue(tx, others, t)
}

func (p *pass[P]) enqueue(tx *resume.Tx, items []resume.Item, t *tally) error {
	items = slices.DeleteFunc(slices.Clone(items), p.recent.has)
	if len(items) == 0 {
		return nil
	}
	wanted, err := site.WithoutRemoved(tx.Queries, items)
	if err != nil {
		return err
	}
	t.removed += len(items) - len(wanted)
	for _, item := range wanted {
		listed, err := tx.Enqueue(p.listing, p.number, item)
		if err != nil {
			return err
		}
		if listed == resume.Added {
			t.queued++
		}
		if (listed == resume.Added || listed == resume.Known) && !item.Incidental {
			t.discovered++
		}
		if listed == resume.OverCap {
			t.capped = true
		} else {
			p.recent.add(item)
		}
	}
	return nil
}

// signal wakes everyone who waits for the next change.
type signal struct {
	mu   sync.Mutex
	next chan struct{}
}

// wait returns a channel that the next fire closes. Take it before looking at
// the thing that may change.
func (s *signal) wait() <-chan struct{} {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.next == nil {
		s.next = make(chan struct{})
	}
	return s.next
}

func (s *signal) fire() {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.next != nil {
		close(s.next)
		s.next = nil
	}
}
