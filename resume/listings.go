package resume

// Listing is one scope at one source, and how far it has been listed.
type Listing struct {
	ID       int64
	Key      string // everything that decides which items it holds
	Cursor   string // where listing goes on; its meaning is the source's
	Finished bool   // the last pass reached the end

	limit, size int // see [Tx.Cap]
}

func (l *Listing) columns() []any { return []any{&l.ID, &l.Key, &l.Cursor, &l.Finished} }

const selectListings = `SELECT id, key, cursor, finished FROM listings `

// Listings returns every listing, oldest first.
func (q Queries) Listings() ([]Listing, error) { return list[Listing](q, selectListings+`ORDER BY id`) }

// Listing returns the listing with the given key, which it adds if it is new.
func (tx *Tx) Listing(key string) (*Listing, error) {
	if err := tx.exec(`INSERT OR IGNORE INTO listings (key) VALUES (?)`, key); err != nil {
		return nil, err
	}
	return first[Listing](tx.Queries, selectListings+`WHERE key = ?`, key)
}

// SaveListing stores l's progress.
func (tx *Tx) SaveListing(l *Listing) error {
	return tx.exec(`UPDATE listings SET cursor = ?, finished = ? WHERE id = ?`, l.Cursor, l.Finished, l.ID)
}

// Restart forgets l's cursor, queue and failures.
func (tx *Tx) Restart(l *Listing) error {
	*l = Listing{ID: l.ID, Key: l.Key}
	if err := tx.exec(`DELETE FROM items WHERE listing = ?`, l.ID); err != nil {
		return err
	}
	return tx.SaveListing(l)
}

// Cap lets l take at most limit items from now on, 0 meaning all. Those of earlier
// runs count; incidental and skipped ones do not.
func (tx *Tx) Cap(l *Listing, limit int) (err error) {
	l.limit = limit
	if limit > 0 {
		l.size, err = tx.Admitted(l.ID)
	}
	switch {
	case err != nil:
	case limit == 0:
		_, err = tx.move(l, Parked, Queued, "ASC", -1)
	case l.size > limit:
		var parked int
		parked, err = tx.move(l, Queued, Parked, "DESC", l.size-limit)
		l.size -= parked
	default:
		_, err = tx.Unpark(l)
	}
	return err
}

// Admitted counts the items of a listing that take room under a cap.
func (q Queries) Admitted(listing int64) (int, error) {
	return scalar[int](q, `SELECT count(*) FROM items
		WHERE listing = ? AND NOT incidental AND state NOT IN ('skipped', 'parked')`, listing)
}

// admit takes room for an item, if it needs any.
func (l *Listing) admit(item Item) (Listed, State) {
	if !item.Incidental {
		if l.limit > 0 && l.size >= l.limit {
			return OverCap, Parked
		}
		l.size++
	}
	return Added, Queued
}

// Unpark gives the room that a cap leaves to the oldest parked items, and counts them.
func (tx *Tx) Unpark(l *Listing) (int, error) {
	if l.limit == 0 || l.size >= l.limit {
		return 0, nil
	}
	queued, err := tx.move(l, Parked, Queued, "ASC", l.limit-l.size)
	l.size += queued
	return queued, err
}

// move changes the state of up to n items, or of all if n is negative.
func (tx *Tx) move(l *Listing, from, to State, order string, n int) (int, error) {
	return tx.change(`UPDATE items SET state = ? WHERE id IN
		(SELECT id `+inState+` AND listing = ? AND NOT incidental ORDER BY id `+order+` LIMIT ?)`, string(to), string(from), l.ID, n)
}

// change runs a statement, and counts the rows that it changed.
func (tx *Tx) change(query string, args ...any) (int, error) {
	result, err := tx.result(query, args...)
	if err != nil {
		return 0, err
	}
	n, err := result.RowsAffected()
	return int(n), err
}
