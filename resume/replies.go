package resume

import "iter"

// SeveralURLs is how many URLs must give the same reply for it to be in doubt.
const SeveralURLs = 3

// Stage says how far a reply has been checked.
type Stage string

// The stages of a reply.
const (
	Unchecked Stage = "unchecked" // it is stored
	Checked   Stage = "checked"   // it is stored, and asking again gave the same
	Held      Stage = "held"      // it is not stored, since it would take the place of a good page
	AskAgain  Stage = "again"     // its item is to be requested, whatever is stored
)

// Reply is how a live site last answered an item of a crawl.
type Reply struct {
	Item   Item
	Stage  Stage
	Status int
	IsPage bool // it is an HTML page with status 200

	// Signature is the same for replies that differ only in their figures, and Exact
	// for those that do not differ. A reply without a signature is in no group, and one
	// without the exact one does not count towards the size of its group.
	Signature, Exact int64

	Doubt    string // why it is doubtful even if no other is like it
	Change   string // how the last refresh found it changed
	Previous string // the timestamp of the capture that it was compared with
}

func (r *Reply) columns() []any {
	return append(r.Item.columns(), &r.Stage, &r.Status, &r.IsPage, &r.Signature, &r.Exact, &r.Doubt, &r.Change, &r.Previous)
}

const (
	// CROSS JOIN makes SQLite start from the replies, by their own indexes.
	repliesAndItems = ` FROM replies r CROSS JOIN items i ON i.id = r.item `
	selectReplies   = `SELECT i.id, key, version, host, url, timestamp, referrer, incidental, depth, data,
		stage, status, is_page, signature, exact, doubt, change, previous` + repliesAndItems
	// answered leaves out the items that have since failed, been left out or been queued again.
	answered = ` listing = ? AND state IN ('done', 'waiting') `
)

// SaveReply notes r in place of its item's last reply.
func (tx *Tx) SaveReply(r Reply) error {
	return tx.exec(`INSERT OR REPLACE INTO replies (item, stage, status, is_page, signature, exact, doubt, change, previous)
		VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?)`,
		r.Item.ID, string(r.Stage), r.Status, r.IsPage, r.Signature, r.Exact, r.Doubt, r.Change, r.Previous)
}

// ReplyTo returns an item's last reply, or nil.
func (q Queries) ReplyTo(item int64) (*Reply, error) {
	return first[Reply](q, selectReplies+`WHERE item = ?`, item)
}

// SuspectSignatures returns those of the replies that are due to be checked: several
// URLs gave the same, or one gave a 401 or 403.
func (q Queries) SuspectSignatures(listing int64) (signatures []int64, err error) {
	var signature int64
	err = q.each(`SELECT signature`+repliesAndItems+`WHERE`+answered+`AND signature <> 0 GROUP BY signature
		HAVING max(stage <> 'checked') AND sum(exact <> 0) >= iif(max(status IN (401, 403)), 1, ?)`,
		[]any{listing, SeveralURLs}, []any{&signature}, func() bool { signatures = append(signatures, signature); return true })
	return signatures, err
}

// RepliesWith returns the replies that have a signature, in the order of answering.
func (q Queries) RepliesWith(listing, signature int64) ([]Reply, error) {
	return list[Reply](q, selectReplies+`WHERE`+answered+`AND signature = ? ORDER BY r.id`, listing, signature)
}

// KnownGoodPage returns an item that once gave a page with another signature, or nil.
// That is the one stored last, or else one whose new reply is held. Of those it prefers one
// that now has the signature, as a closed site's home page may have a notice of its own.
func (q Queries) KnownGoodPage(listing, unlike int64) (*Reply, error) {
	good, err := first[Reply](q, selectReplies+`WHERE listing = ? AND is_page AND stage IN ('unchecked', 'checked')
		AND +signature NOT IN (0, ?) ORDER BY r.id DESC LIMIT 1`, listing, unlike)
	if good != nil || err != nil {
		return good, err
	}
	return first[Reply](q, selectReplies+`WHERE listing = ? AND stage = 'held' ORDER BY signature <> ?, r.id LIMIT 1`, listing, unlike)
}

// MarkChecked notes that the stored replies with a signature stay the same. If their
// figures change from one request to the next, those do not set them apart.
func (tx *Tx) MarkChecked(listing, signature int64, figuresVary bool) error {
	return tx.exec(`UPDATE replies SET stage = 'checked', exact = iif(? AND exact <> 0, signature, exact)
		WHERE signature = ? AND stage IN ('unchecked', 'checked') AND (SELECT listing FROM items WHERE id = item) = ?`,
		figuresVary, signature, listing)
}

// QueueAlike queues the items whose replies have a signature. Those
// that are stored are to be requested again, and those that are held stay suspect.
func (tx *Tx) QueueAlike(listing, signature int64) error {
	const alike = `SELECT item` + repliesAndItems + `WHERE` + answered + `AND signature = ?`
	if err := tx.exec(`UPDATE replies SET stage = 'again' WHERE stage <> 'held' AND item IN (`+alike+`)`, listing, signature); err != nil {
		return err
	}
	return tx.exec(`UPDATE items SET state = 'queued' WHERE id IN (`+alike+`)`, listing, signature)
}

// QueueHeld queues the items whose replies are held, to be requested again.
func (tx *Tx) QueueHeld(listing int64) error {
	return tx.askAgain(`SELECT item`+repliesAndItems+`WHERE`+answered+`AND stage = 'held'`, listing)
}

// QueueDoubtful queues the items whose replies are doubtful, to be requested again.
func (tx *Tx) QueueDoubtful(listing int64) error {
	return tx.askAgain(`SELECT item FROM `+doubtful+` WHERE listing = ?`, listing)
}

// askAgain queues only the items that a query selects. Others may have that stage left from
// before, if asking again gave nothing to note, and to queue those each time would never end.
func (tx *Tx) askAgain(items string, listing int64) error {
	ids, err := scalar[string](tx.Queries, `SELECT json_group_array(item) FROM (`+items+`)`, listing)
	if err != nil {
		return err
	}
	const chosen = `(SELECT value FROM json_each(?))`
	if err := tx.exec(`UPDATE replies SET stage = 'again' WHERE item IN `+chosen, ids); err != nil {
		return err
	}
	return tx.exec(`UPDATE items SET state = 'queued' WHERE state IN ('done', 'waiting') AND id IN `+chosen, ids)
}

// QueueByKey queues the finished items whose key has a prefix.
func (tx *Tx) QueueByKey(listing int64, prefix string) error {
	return tx.exec(`UPDATE items SET state = 'queued' WHERE key >= ?1 AND key < ?1 || char(0x10ffff) AND listing = ?2 AND state = 'done'`,
		prefix, listing)
}

// ForgetChanges forgets what the last refresh of a listing found changed.
func (tx *Tx) ForgetChanges(listing int64) error {
	return tx.exec(`UPDATE replies SET change = '', previous = ''
		WHERE change <> '' AND (SELECT listing FROM items WHERE id = item) = ?`, listing)
}

// StoredReply is a reply with the capture that holds it.
type StoredReply struct {
	URL, Referrer, Timestamp string
	Status                   int
	Doubt, Change, Previous  string
	Alike                    int // how many URLs gave it, if it is doubtful for that
}

func (r *StoredReply) columns() []any {
	return []any{&r.URL, &r.Referrer, &r.Timestamp, &r.Status, &r.Doubt, &r.Change, &r.Previous, &r.Alike}
}

// doubtful is the stored replies that may not be the page that was asked for. A 404 or
// a 410 says what it is, however many URLs give it. The 3 is [SeveralURLs].
const doubtful = `(SELECT r.*, listing, url, referrer, record_id, coalesce(alike, 0) AS alike` + repliesAndItems + `
	LEFT JOIN (SELECT exact, count(*) AS alike FROM replies WHERE exact <> 0 AND stage <> 'held' AND status NOT IN (404, 410)
		GROUP BY exact HAVING alike >= 3) groups ON groups.exact = r.exact
	WHERE stage <> 'held' AND (doubt <> '' OR alike))`

// DoubtfulReplies streams the doubtful replies of all listings, each URL once.
func (q Queries) DoubtfulReplies() iter.Seq2[StoredReply, error] { return q.storedReplies(doubtful) }

// ChangedReplies streams the replies that each listing's last refresh found changed, each URL once.
func (q Queries) ChangedReplies() iter.Seq2[StoredReply, error] {
	return q.storedReplies(`(SELECT r.*, url, referrer, record_id, 0 AS alike` + repliesAndItems + `WHERE change <> '')`)
}

// storedReplies leaves out a reply whose capture is gone, as after a takedown.
func (q Queries) storedReplies(replies string) iter.Seq2[StoredReply, error] {
	return all[StoredReply](q, `SELECT r.url, referrer, records.timestamp, r.status, doubt, change, previous, alike
		FROM `+replies+` r CROSS JOIN records USING (record_id) GROUP BY r.url ORDER BY r.url`)
}

// HasCrawl reports whether any listing is a crawl's.
func (q Queries) HasCrawl() (bool, error) {
	return scalar[bool](q, `SELECT EXISTS (SELECT 1 FROM listings WHERE key LIKE 'crawl %')`)
}
