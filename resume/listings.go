package resume

// Listing is one scope at one source, and how far it has been listed.
type Listing struct {
	ID       int64
	Key      string // everything that decides which items it holds
	Cursor   string // where listing goes on; its meaning is the source's
	Finished bool   // the last pass reached the end
	Size     int    // items that count towards a cap
}

func (l *Listing) columns() []any { return []any{&l.ID, &l.Key, &l.Cursor, &l.Finished, &l.Size} }

const selectListings = `SELECT id, key, cursor, finished, size FROM listings `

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
	return tx.exec(`UPDATE listings SET cursor = ?, finished = ?, size = ? WHERE id = ?`, l.Cursor, l.Finished, l.Size, l.ID)
}

// Restart forgets l's cursor, queue and failures.
func (tx *Tx) Restart(l *Listing) error {
	*l = Listing{ID: l.ID, Key: l.Key}
	if err := tx.exec(`DELETE FROM items WHERE listing = ?`, l.ID); err != nil {
		return err
	}
	return tx.SaveListing(l)
}
