package resume

import (
	"cmp"
	"encoding/json"
	"iter"
)

// State says what has become of an item.
type State string

// The states of an item.
const (
	Queued   State = "queued"
	Done     State = "done"
	Failed   State = "failed"
	Missing  State = "missing"  // a requisite that is not to be had
	Shadowed State = "shadowed" // the archive serves its twin in its place
	Ignored  State = "ignored"  // a row of a listing that makes no sense
	Skipped  State = "skipped"  // it turned out not to be wanted
	Parked   State = "parked"   // the cap leaves no room for it
	Waiting  State = "waiting"  // it needs a capture that is not stored yet
)

// Item is one thing to fetch.
type Item struct {
	ID         int64
	Key        string // identifies it within its listing
	Version    string // listing it with another version queues it again
	Host       string // "" for the source's own; other hosts are scheduled apart
	URL        string
	Timestamp  string
	Referrer   string // the page that led to it
	Incidental bool   // not part of the scope itself, as a requisite is; no cap counts it
	Depth      int    // listing it less deep queues it again
	Data       string // the source's own
}

func (i *Item) columns() []any {
	return []any{&i.ID, &i.Key, &i.Version, &i.Host, &i.URL, &i.Timestamp, &i.Referrer, &i.Incidental, &i.Depth, &i.Data}
}

// Outcome is how an item ended.
type Outcome struct {
	State    State
	Attempts int
	Reason   string
	RecordID string // the capture that settled it; if that is lost, the item is queued again
}

// Listed is what Enqueue did.
type Listed int

// The results of Enqueue.
const (
	Repeated Listed = iota // this run had listed it already
	Known                  // an earlier run had
	Added                  // it is queued now, and was not before
	OverCap                // there is no room, so it is parked
)

type sighting struct {
	id, run int64
	version string
	depth   int
	state   State
}

func (s *sighting) columns() []any { return []any{&s.id, &s.run, &s.version, &s.depth, &s.state} }

// "OR FAIL" spares SQLite a journal for the statement; an error undoes the transaction anyway.

// Enqueue notes that a run listed item, and queues it if it is new or changed.
func (tx *Tx) Enqueue(l *Listing, run int64, item Item) (Listed, error) {
	seen, err := first[sighting](tx.Queries, `SELECT id, run, version, depth, state FROM items WHERE key = ? AND listing = ?`, item.Key, l.ID)
	switch {
	case err != nil:
		return Repeated, err
	case seen == nil:
		listed, state := l.admit(item)
		return listed, tx.exec(`INSERT OR FAIL INTO items (listing, key, version, host, url, timestamp, referrer,
			incidental, depth, data, run, state) VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)`,
			l.ID, item.Key, item.Version, item.Host, item.URL, item.Timestamp, item.Referrer,
			item.Incidental, item.Depth, item.Data, run, string(state))
	case seen.version != item.Version, item.Depth < seen.depth:
		listed, state := Added, Queued
		switch seen.state {
		case Queued:
			listed = Known
		case Parked:
			listed, state = OverCap, Parked
		case Skipped:
			listed, state = l.admit(item)
		}
		return listed, tx.exec(`UPDATE items SET version = ?, url = ?, timestamp = ?, depth = ?, data = ?, run = ?,
			state = ?, attempts = 0, reason = '' WHERE id = ?`, item.Version, item.URL, item.Timestamp, item.Depth, item.Data, run, string(state), seen.id)
	case seen.state == Parked:
		return OverCap, nil
	case seen.run != run:
		return Known, tx.exec(`UPDATE items SET run = ? WHERE id = ?`, run, seen.id)
	}
	return Repeated, nil
}

// Finish records how item ended, unless it has been listed anew since it was read.
// One that is skipped gives back its room under l's cap.
func (tx *Tx) Finish(l *Listing, item Item, o Outcome) error {
	n, err := tx.change(`UPDATE OR FAIL items SET state = ?, attempts = ?, reason = ?, record_id = ?
		WHERE id = ? AND version = ? AND depth = ?`,
		string(o.State), o.Attempts, o.Reason, o.RecordID, item.ID, item.Version, item.Depth)
	if o.State == Skipped && !item.Incidental {
		l.size -= n
	}
	return err
}

// "state <> 'done'" lets SQLite use the partial index.
const (
	inState     = `FROM items WHERE state <> 'done' AND state = ?`
	itemColumns = `id, key, version, host, url, timestamp, referrer, incidental, depth, data`
)

// Next returns up to limit of a host's items in a state other than Done, in the
// order of listing, from after the item with the given ID.
func (q Queries) Next(listing int64, state State, host string, after int64, limit int) ([]Item, error) {
	return list[Item](q, `SELECT `+itemColumns+` `+inState+` AND listing = ? AND host = ? AND id > ? ORDER BY id LIMIT ?`,
		string(state), listing, host, after, limit)
}

// EachBatch passes to use the items of the listing with a key, of its source's own host,
// that are in a state other than Done. Use may change the state.
func (q Queries) EachBatch(listingKey string, state State, use func([]Item) error) error {
	const batchSize = 1000
	listing, err := scalar[int64](q, `SELECT id FROM listings WHERE key = ?`, listingKey)
	for after := int64(0); err == nil; {
		items, nextErr := q.Next(listing, state, "", after, batchSize)
		if len(items) == 0 {
			return nextErr
		}
		after, err = items[len(items)-1].ID, use(items)
	}
	return err
}

func (o *Outcome) columns() []any { return []any{&o.State, &o.Attempts, &o.Reason, &o.RecordID} }

// ItemIn returns where an item stands in the listing with a key, or nil if it is not in it.
func (q Queries) ItemIn(listingKey, itemKey string) (*Outcome, error) {
	return first[Outcome](q, `SELECT state, attempts, reason, record_id FROM items
		WHERE key = ? AND listing = (SELECT id FROM listings WHERE key = ?)`, itemKey, listingKey)
}

// FirstURL returns the URL of a listing's first item, or "".
func (q Queries) FirstURL(listing int64) (string, error) {
	return scalar[string](q, `SELECT url FROM items WHERE listing = ? ORDER BY id LIMIT 1`, listing)
}

// NextHost returns the first host after the given one that has items queued, or "".
func (q Queries) NextHost(listing int64, after string) (string, error) {
	return scalar[string](q, `SELECT host `+inState+` AND listing = ? AND host > ? ORDER BY host LIMIT 1`, string(Queued), listing, after)
}

// Count returns how many of a listing's items are in a state other than Done. A
// requisite that is missing for the pages of several years counts once.
func (q Queries) Count(listing int64, state State) (int, error) {
	if state == Missing {
		return scalar[int](q, `SELECT count(DISTINCT url) `+inState+` AND listing = ?`, string(state), listing)
	}
	return scalar[int](q, `SELECT count(*) `+inState+` AND listing = ?`, string(state), listing)
}

// IsListed reports whether a listing has an item with the given key, in any state.
func (q Queries) IsListed(listing int64, key string) (bool, error) {
	return scalar[bool](q, `SELECT true FROM items WHERE key = ? AND listing = ?`, key, listing)
}

// Discovered returns how many wanted items a run listed, incidental ones aside. The span
// is the one that [Tx.Relist] has kept for it.
func (q Queries) Discovered(run int64, span Span) (int, error) {
	return scalar[int](q, `SELECT count(DISTINCT key) FROM items
		WHERE (run = ? OR +id BETWEEN ? AND ?) AND NOT incidental AND state NOT IN ('skipped', 'parked')`, run, span.First, span.Last)
}

// CountIn is [Queries.Count] for several listings. What more than one has failed or
// missed counts once.
func (q Queries) CountIn(listings []*Listing, state State) (int, error) {
	what := cmp.Or(map[State]string{Missing: "DISTINCT url", Failed: "DISTINCT key"}[state], "*")
	return scalar[int](q, `SELECT count(`+what+`) `+inState+` AND listing IN (SELECT value FROM json_each(?))`,
		string(state), idsOf(listings))
}

// FailedElsewhere counts the failures that none of the given listings has.
func (q Queries) FailedElsewhere(listings []*Listing) (int, error) {
	return scalar[int](q, `SELECT count(*) FROM (SELECT 1 `+inState+`
		GROUP BY key HAVING NOT max(listing IN (SELECT value FROM json_each(?))))`, string(Failed), idsOf(listings))
}

// idsOf returns a JSON array.
func idsOf(listings []*Listing) string {
	ids := []int64{}
	for _, l := range listings {
		ids = append(ids, l.ID)
	}
	array, _ := json.Marshal(ids) // numbers always marshal
	return string(array)
}

// RetryFailed queues a listing's failed and missing items again.
func (tx *Tx) RetryFailed(listing int64) error {
	return tx.exec(`UPDATE items SET state = 'queued' WHERE state <> 'done' AND state IN ('failed', 'missing') AND listing = ?`, listing)
}

// Requeue queues all of a listing's items again. Those that have no room under a
// cap, being parked or skipped, are left for [Tx.Cap] to admit.
func (tx *Tx) Requeue(listing int64) error {
	return tx.exec(`UPDATE items SET state = iif(state = 'skipped' AND NOT incidental, 'parked', 'queued'), attempts = 0, reason = ''
		WHERE listing = ? AND state NOT IN ('queued', 'parked')`, listing)
}

// Supply settles a missing requisite with a capture that has been stored since.
func (tx *Tx) Supply(item int64, recordID string) error {
	return tx.exec(`UPDATE items SET state = 'done', reason = '', record_id = ? WHERE id = ?`, recordID, item)
}

// ResolveFailed clears the failures that another listing has since fetched.
func (tx *Tx) ResolveFailed() error {
	return tx.exec(`UPDATE items SET state = 'done', reason = '', record_id = other.record_id FROM items other
		WHERE items.state <> 'done' AND items.state IN ('failed', 'missing')
		AND other.key = items.key AND other.version = items.version AND other.state = 'done'`)
}

// RequeueLost queues the items whose captures are no longer among the records, and
// counts them.
func (tx *Tx) RequeueLost() (int, error) {
	return tx.change(`UPDATE items SET state = 'queued', record_id = '' WHERE state = 'done' AND record_id <> ''
		AND NOT EXISTS (SELECT 1 FROM records WHERE records.record_id = items.record_id)`)
}

// Ended is an item and its outcome.
type Ended struct {
	Item
	Outcome
}

func (e *Ended) columns() []any { return append(e.Item.columns(), &e.State, &e.Attempts, &e.Reason) }

// Failures streams the unresolved failures of all listings, each once.
func (q Queries) Failures() iter.Seq2[Ended, error] { return q.ended(Failed, "key") }

// IgnoredRows streams the rows of all listings that made no sense, each once.
func (q Queries) IgnoredRows() iter.Seq2[Ended, error] { return q.ended(Ignored, "key") }

// ShadowedRows streams the captures of all listings whose twin is served, each once.
func (q Queries) ShadowedRows() iter.Seq2[Ended, error] { return q.ended(Shadowed, "key") }

// MissingRequisites streams the requisites that were not to be had, each URL once.
func (q Queries) MissingRequisites() iter.Seq2[Ended, error] { return q.ended(Missing, "url") }

// MissingIn streams each missing item of the listings whose key has one of the prefixes.
func (q Queries) MissingIn(prefixes ...string) iter.Seq2[Item, error] {
	array, _ := json.Marshal(prefixes) // strings always marshal
	return all[Item](q, `SELECT `+itemColumns+` `+inState+`
		AND listing IN (SELECT listings.id FROM listings, json_each(?) p WHERE instr(listings.key, p.value) = 1)`,
		string(Missing), string(array))
}

func (q Queries) ended(state State, distinct string) iter.Seq2[Ended, error] {
	return all[Ended](q, `SELECT `+itemColumns+`, state, max(attempts), reason `+inState+` GROUP BY `+distinct+` ORDER BY url, timestamp`, string(state))
}
