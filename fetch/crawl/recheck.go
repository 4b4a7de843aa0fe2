package crawl

import (
	"context"
	"slices"
	"time"

	"sitewarc/archive/parallel"
	"sitewarc/fetch/polite"
	"sitewarc/resume"
)

// maxRechecks ends the run on a site whose pages are all alike and never the same twice.
const maxRechecks = 5

// recheck runs when the queue is empty. It asks again for a sample of each group of
// replies that are alike, and queues the whole group if the sample has changed. Then
// it queues the items whose replies were held.
func (c *Crawl) recheck(ctx context.Context) (queued int, err error) {
	changed, err := c.changedGroups(ctx)
	if err != nil {
		return 0, err
	}
	if len(changed) > 0 {
		c.rechecks++
		// Dates count seconds, and every reader must take the new capture for the later one.
		if err := parallel.Sleep(ctx, time.Until(time.Now().Truncate(time.Second).Add(time.Second))); err != nil {
			return 0, err
		}
	}
	err = c.site.State().Update(func(tx *resume.Tx) error {
		for _, signature := range changed {
			c.watch.notePassed(signature)
			if err := tx.QueueAlike(c.listing, signature); err != nil {
				return err
			}
		}
		if err := tx.QueueHeld(c.listing); err != nil {
			return err
		}
		if len(changed) > 0 { // they are copies, perhaps of a block page
			if err := tx.QueueByKey(c.listing, string(asAlias)+" "); err != nil {
				return err
			}
		}
		queued, err = tx.Count(c.listing, resume.Queued)
		return err
	})
	return queued, err
}

// changedGroups returns the signatures of the groups whose sample has changed, and marks the others as checked.
func (c *Crawl) changedGroups(ctx context.Context) (changed []int64, err error) {
	if c.opts.NoBlockCheck || c.rechecks == maxRechecks {
		return nil, nil
	}
	signatures, err := c.site.State().SuspectSignatures(c.listing)
	if err != nil {
		return nil, err
	}
	for _, signature := range signatures {
		group, err := c.site.State().RepliesWith(c.listing, signature)
		if err != nil {
			return nil, err
		}
		same, err := c.checkGroup(ctx, group)
		if err != nil {
			return nil, err
		}
		if !same {
			changed = append(changed, signature)
		}
	}
	return changed, nil
}

// checkGroup reports whether a sample of a group gives the same replies again. It
// returns a [BlockedError] if a page that was good gives them too.
func (c *Crawl) checkGroup(ctx context.Context, group []resume.Reply) (same bool, err error) {
	var (
		t           task
		now         reply
		figuresVary bool
	)
	for _, before := range sampleOf(group) {
		if t, err = c.taskToAskAgain(before.Item); err != nil {
			return false, err
		}
		_, err = c.live.Client.Retry(ctx, func(polite.Attempt) (err error) {
			now, err = c.askOnce(ctx, t)
			return err
		})
		if err != nil || !now.signature.isLike(signatureIn(before)) {
			return false, unlessFailure(err)
		}
		figuresVary = figuresVary || now.signature.exact != before.Exact
	}
	if !t.anonymous {
		if err := c.stopIfBlocked(ctx, t, now); err != nil {
			return false, err
		}
	}
	return true, c.site.State().Update(func(tx *resume.Tx) error { return tx.MarkChecked(c.listing, group[0].Signature, figuresVary) })
}

func signatureIn(r resume.Reply) signature {
	return signature{loose: r.Signature, exact: r.Exact, denied: isDenial(r.Status)}
}

// sampleOf spreads a few picks over the replies that are not checked yet. There are at
// least two, since a block may take only some of the requests.
func sampleOf(group []resume.Reply) (sample []resume.Reply) {
	const share, least, most = 8, 2, 5
	group = slices.DeleteFunc(slices.Clone(group), func(r resume.Reply) bool { return r.Stage == resume.Checked })
	size := min(max(len(group)/share, least), most, len(group))
	for i := range size {
		sample = append(sample, group[i*(len(group)-1)/max(size-1, 1)])
	}
	return sample
}

func (c *Crawl) taskToAskAgain(item resume.Item) (task, error) {
	t, err := taskOf(item)
	v := c.judge(t.url, t.trail)
	t.anonymous = v.anonymous || v.isCut() // an earlier run may have had no credentials to fear for
	return t, err
}
