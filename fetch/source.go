// Package fetch is the one run loop.
//
// A [Source] lists items into the queue and fetches one at a time. A [Loop]
// schedules them per host, retries them, and commits what they produce to a
// [Sink] in groups.
package fetch

import (
	"context"

	"sitewarc/archive/capture"
	"sitewarc/archive/site"
	"sitewarc/resume"
)

// Source is one scope at one place, such as a seed at the Wayback Machine.
type Source[P Product] interface {
	Scope() Scope
	// Prepare may change the listing before a run takes anything from the queue,
	// which it sees as the last run left it. The loop saves the listing.
	Prepare(tx *resume.Tx, listing *resume.Listing) error
	// List passes pages of items to emit, from where cursor points, and returns
	// emit's error at once. After a [polite.Transient] it is called again, with the
	// cursor of the last page emitted.
	List(ctx context.Context, cursor string, emit func(Page) error) error
	// Fetch makes one attempt at an item, on one of several goroutines. After a
	// crash it may be given an item that is stored already, so it looks first.
	Fetch(ctx context.Context, job *Job) (Result[P], error)
	// Finish is called when the queue is empty, unless the run was stopped.
	Finish(rest Unsettled[P]) error
}

// A SettleFunc ends an item from what is stored, with no request, or reports that it cannot.
type SettleFunc[P Product] func(item resume.Item) (result Result[P], settled bool, err error)

// Unsettled is the failed and waiting items of a source's listing.
type Unsettled[P Product] interface {
	// Settle offers each of them to settle, and commits the results. It gives them
	// the benefit of what was stored later, such as their payload under another date.
	Settle(settle SettleFunc[P]) error
}

// Scope describes what a source lists.
type Scope struct {
	Name string // for people
	// Key holds everything that decides which items are listed. A cursor and a
	// queue belong to one key.
	Key   string
	Limit int // the most items to take, across runs; 0 for all
	// ClaimOf, unless nil, tells from an item alone what its job would [Job.Claim].
	// The loop offers those claims in the order of listing, so that the first item
	// gets one, and not the quickest.
	ClaimOf func(item resume.Item) string
	// Recheck, unless nil, is called each time the queue has run empty. It may queue
	// finished items again, and returns how many. An error stops the run.
	Recheck func(ctx context.Context) (queued int, err error)
}

// Page is a part of a listing.
type Page struct {
	Items []resume.Item
	// Cursor is where listing goes on after these items. That of the last page
	// is where the next run starts.
	Cursor string
	Notice string // something for the user to know, if not empty
}

// Result is what fetching an item gave. All of it commits together.
type Result[P Product] struct {
	State    resume.State // Done, if left empty
	Reason   string
	Held     string // the WARC-Record-ID of a stored capture that settles the item
	Products []P
	Next     []resume.Item
	LeftOut  []resume.CutItem
	Also     func(*resume.Tx) error // unless nil, what else the source keeps in the state
	Stored   []capture.Receipt      // of what the source has committed by itself, for the counts
	Notices  []string
}

// Close discards the products.
func (r Result[P]) Close() {
	for _, product := range r.Products {
		_ = product.Close() // leftovers are swept at the next start
	}
}

// Product is something to be written, such as an [capture.Entry].
type Product interface {
	// Receipt says what writing it did. Before that, only Bytes is known.
	Receipt() capture.Receipt
	Close() error
}

// Sink is where products go, such as an [site.Site].
type Sink[P Product] interface {
	State() *resume.DB
	// Commit makes products durable, and then runs also in the transaction that
	// records them. After an error nothing more is committed.
	Commit(products []P, also func(*resume.Tx) error) error
}

// Observer follows a run. Its methods are called one at a time, and must be quick.
type Observer interface {
	Progress(Progress)
	Failure(resume.Ended)
	Notice(text string)
}

// Progress is where a run stands.
type Progress struct {
	site.Run
	Scope    string `json:"scope"`   // the name of the one being worked on
	Listing  bool   `json:"listing"` // it is still being listed
	Attempts int    `json:"attempts"`
	Finished int    `json:"finished"` // items that have left the queue
}
