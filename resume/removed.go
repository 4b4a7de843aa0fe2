package resume

// SetRemoved tells the state how to know what has been taken down. The takedown list
// is kept outside it. It must not overlap with any other call.
func (db *DB) SetRemoved(removed func(url, timestamp string) bool) {
	db.removed, db.tx.removed = removed, removed
}

// IsRemoved reports whether a URL has been taken down at a date, or with no date at all of them.
func (q Queries) IsRemoved(url, timestamp string) bool {
	return q.removed != nil && q.removed(url, timestamp)
}

// PurgeItems deletes the items whose URL is removed, and any mention of one as a referrer.
func (tx *Tx) PurgeItems() error {
	for after := int64(0); ; {
		items, err := list[Item](tx.Queries, `SELECT `+itemColumns+` FROM items WHERE id > ? ORDER BY id LIMIT 1000`, after)
		if len(items) == 0 {
			return err
		}
		for _, item := range items {
			after = item.ID
			if err := tx.purge(item); err != nil {
				return err
			}
		}
	}
}

func (tx *Tx) purge(item Item) error {
	switch {
	case tx.IsRemoved(item.URL, item.Timestamp):
		return tx.exec(`DELETE FROM items WHERE id = ?`, item.ID)
	case item.Referrer != "" && tx.IsRemoved(item.Referrer, ""):
		return tx.exec(`UPDATE items SET referrer = '' WHERE id = ?`, item.ID)
	}
	return nil
}

// Scrub rewrites the database, so that nothing deleted is left in its free space.
func (db *DB) Scrub() error {
	db.mu.Lock()
	defer db.mu.Unlock()
	err := db.tx.exec(`VACUUM`)
	if err == nil {
		err = db.tx.exec(`PRAGMA wal_checkpoint(TRUNCATE)`)
	}
	return db.located(err)
}
