package crawl

import (
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"time"

	"sitewarc/archive/layout"
	"sitewarc/archive/record"
	"sitewarc/cdxj"
	"sitewarc/resume"
)

// Refresh says which stored captures to ask for again.
type Refresh struct {
	OlderThan time.Duration `json:"older_than"`
	All       bool          `json:"all"` // media and style too
}

// plan is what the queue was made for. It is kept as the listing's cursor.
type plan struct {
	Origin string `json:"origin"` // the seed's, as its items spell it
	Rules  string `json:"rules"`  // the settings that decide what is wanted
	Depths bool   `json:"depths"` // items know how deep they are
	// Software says that items know the software of the pages that link to them. An older
	// queue is made anew from the stored pages, so that the rules apply to all of it.
	Software bool `json:"software"`

	// The last refresh. It holds until the next, so that a retry of its failures is a request.
	Refresh    Refresh `json:"refresh"`
	Since      string  `json:"since"`      // captures before this timestamp are stale; "" if none is
	Refreshing bool    `json:"refreshing"` // the queue was not seen empty since

	notice   string
	loggedIn bool // so a file that redirected, perhaps to the login page, may now be served
}

// Prepare implements [fetch.Source]. New settings and a new refresh both queue
// every item again, and each is then judged by what is stored.
func (c *Crawl) Prepare(tx *resume.Tx, listing *resume.Listing) error {
	c.listing = listing.ID
	var old plan
	_ = json.Unmarshal([]byte(listing.Cursor), &old) // a new listing has none
	queued, err := tx.Count(listing.ID, resume.Queued)
	failed, failedErr := tx.Count(listing.ID, resume.Failed)
	held, heldErr := tx.CountHeld()
	if err = errors.Join(err, failedErr, heldErr); err != nil {
		return err
	}
	queued += int(held)
	c.plan = plan{Origin: c.seed.Origin(), Rules: c.settings(), Depths: c.opts.Depth != nil, Refresh: old.Refresh, Since: old.Since}
	c.plan.Software, c.plan.loggedIn = true, c.opts.Session.LoggedIn()
	again := c.plan.Rules != old.Rules
	switch asked := c.opts.Refresh; {
	case old.Refreshing && queued > 0 && (asked == nil || *asked == old.Refresh):
		c.plan.Refreshing, c.plan.notice = true, "going on with the refresh that was left unfinished"
	case asked != nil:
		// Timestamps count seconds, so a refresh begins with one of its own.
		start := time.Now().Truncate(time.Second).Add(time.Second)
		time.Sleep(time.Until(start))
		c.plan.Refresh, c.plan.Since = *asked, cdxj.Timestamp(start.Add(-asked.OlderThan))
		c.plan.Refreshing, again = true, true
		if err := tx.ForgetChanges(listing.ID); err != nil {
			return err
		}
		if old.Refreshing && queued > 0 || failed > 0 { // what the last one owes is still due
			c.plan.Since = max(c.plan.Since, old.Since)
		}
	case again && failed == 0:
		c.plan.Since = "" // the last refresh was not of what only these settings take
	}

	if c.opts.RetryDoubtful {
		if err := tx.QueueDoubtful(listing.ID); err != nil {
			return err
		}
	}
	switch {
	case c.plan.Depths && !old.Depths, !old.Software, c.plan.Origin != old.Origin:
		err = tx.Restart(listing)
	case again:
		err = errors.Join(tx.ForgetCuts(listing.ID), tx.Requeue(listing.ID)) // the pages list the cuts anew
	}
	cursor, _ := json.Marshal(c.plan) // it has only plain fields
	listing.Cursor = string(cursor)
	return err
}

func (c *Crawl) settings() string {
	o, depth := c.opts, -1
	if o.Depth != nil {
		depth = *o.Depth
	}
	return fmt.Sprintf("%s collections=%v depth=%d robots=%t skips=%t sessions=%t repeats=%d empty=%d private=%t "+
		"rules=%s allow=%q browser=%s size=%d",
		o.Filter.Key(), slices.Compact(slices.Sorted(slices.Values(o.Collections))), depth,
		!o.IgnoreRobots, !o.NoSkipList, o.KeepSessionIDs, o.MaxRepeats, o.MaxEmpty, o.AllowPrivate, c.rules.key(), o.Allow, o.Browser,
		o.MaxBodySize)
}

// isFresh reports whether a stored capture will do for an item of some role.
func (p plan) isFresh(rec *resume.Record, as role) bool {
	switch {
	case rec == nil:
		return false
	case rec.Timestamp >= p.Since:
		return true
	case p.Refresh.All, as == asSitemap, as == asRobots:
		return false
	}
	return rec.Collection != string(layout.Content) || as == asFile && record.IsRedirect(rec.Status) && !p.loggedIn
}
