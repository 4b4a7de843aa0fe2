package resume

import (
	"iter"
	"strings"
)

// A URL that a crawl leaves out is an item that is skipped or missing, with a reason
// that [Cut.Reason] wrote. Being an item, it is reached by takedowns and restarts.

// Cut is why a crawl left a URL out.
type Cut struct{ Kind, Rule string }

// The kinds of cut beyond which there may be pages that the user wants. A site with
// one is not complete.
const (
	EndlessSeries = "empty_pages"  // the next link of a series that looks endless
	UnreadLinks   = "unread_links" // a page that is too large for all its links to be read
	Unrendered    = "unrendered"   // a page that may have more to show than the browser saw
	Truncated     = "truncated"    // a reply that was over the limit of size
)

// CutVersion is the version of an item that was left out and never queued. Listing it
// with any other version queues it.
const CutVersion = "cut"

const cutPrefix = "left out ("

// Reason spells c as an item's reason.
func (c Cut) Reason() string { return cutPrefix + c.Kind + "): " + c.Rule }

// CutItem is an item that is left out.
type CutItem struct {
	Item
	Cut
}

// AddCut notes an item that is left out, unless its listing has that item already.
func (tx *Tx) AddCut(l *Listing, run int64, c CutItem) error {
	return tx.exec(`INSERT OR IGNORE INTO items (listing, key, version, host, url, timestamp, referrer, incidental, depth, data, run, state, reason)
		VALUES (?, ?, ?, ?, ?, '', ?, ?, 0, '', ?, 'skipped', ?)`,
		l.ID, c.Key, CutVersion, c.Host, c.URL, c.Referrer, c.Incidental, run, c.Reason())
}

// ForgetCuts deletes the items that [Tx.AddCut] gave a listing.
func (tx *Tx) ForgetCuts(listing int64) error {
	return tx.exec(`DELETE `+inState+` AND listing = ? AND version = ?`, string(Skipped), listing, CutVersion)
}

// Cuts streams the items of all listings that are left out, each URL once.
func (q Queries) Cuts() iter.Seq2[CutItem, error] {
	return func(yield func(CutItem, error) bool) {
		var c CutItem
		var reason string
		err := q.each(`SELECT url, referrer, min(reason) FROM items
			WHERE state <> 'done' AND state IN ('skipped', 'missing') AND instr(reason, ?) = 1 GROUP BY url ORDER BY url`,
			[]any{cutPrefix}, []any{&c.URL, &c.Referrer, &reason}, func() bool {
				c.Kind, c.Rule, _ = strings.Cut(strings.TrimPrefix(reason, cutPrefix), "): ")
				return yield(c, nil)
			})
		if err != nil {
			yield(c, err)
		}
	}
}

// CountParked returns how many cuts keep the site from being complete.
func (q Queries) CountParked() (int64, error) {
	return scalar[int64](q, `SELECT count(DISTINCT url) `+inState+`
		AND 1 IN (instr(reason, ?), instr(reason, ?), instr(reason, ?), instr(reason, ?))`,
		string(Skipped), cutPrefix+EndlessSeries, cutPrefix+UnreadLinks, cutPrefix+Unrendered, cutPrefix+Truncated)
}

// CountHeld returns how many items have a reply that is held, and so are still to be fetched.
func (q Queries) CountHeld() (int64, error) {
	if exists, err := q.HasTable("replies"); !exists {
		return 0, err
	}
	return scalar[int64](q, `SELECT count(*) `+inState+` AND (SELECT stage FROM replies WHERE item = items.id) = 'held'`, string(Waiting))
}
