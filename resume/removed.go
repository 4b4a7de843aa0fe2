package resume

// AnyRemoved reports whether anything has been taken down.
func (q Queries) AnyRemoved() (bool, error) {
	return scalar[bool](q, `SELECT EXISTS (SELECT 1 FROM removed)`)
}

// IsRemoved reports whether a URL has been taken down, altogether, at one date,
// or in a collection, which is "" while it is not known.
func (q Queries) IsRemoved(urlKey, timestamp, collection string) (bool, error) {
	return scalar[bool](q, `SELECT EXISTS (SELECT 1 FROM removed WHERE url_key = ? AND (timestamp IN ('', ?) OR collection = nullif(?, '')))`,
		urlKey, timestamp, collection)
}

// WasRemoved reports whether any capture of a URL has been taken down.
func (q Queries) WasRemoved(urlKey string) (bool, error) {
	return scalar[bool](q, `SELECT EXISTS (SELECT 1 FROM removed WHERE url_key = ?)`, urlKey)
}

// AddRemoved notes a takedown, of every date if timestamp is empty.
func (tx *Tx) AddRemoved(urlKey, timestamp, collection string) error {
	return tx.exec(`INSERT OR IGNORE INTO removed VALUES (?, ?, ?)`, urlKey, timestamp, collection)
}

// ForgetRemoved forgets every takedown.
func (tx *Tx) ForgetRemoved() error { return tx.exec(`DELETE FROM removed`) }

// PurgeItems deletes the items whose URL is removed, and any mention of one as a referrer.
func (tx *Tx) PurgeItems(removed func(url, timestamp string) (bool, error)) error {
	for after := int64(0); ; {
		items, err := list[Item](tx.Queries, `SELECT `+itemColumns+` FROM items WHERE id > ? ORDER BY id LIMIT 1000`, after)
		if len(items) == 0 {
			return err
		}
		for _, item := range items {
			after = item.ID
			if err := tx.purge(item, removed); err != nil {
				return err
			}
		}
	}
}

func (tx *Tx) purge(item Item, removed func(url, timestamp string) (bool, error)) error {
	gone, err := removed(item.URL, item.Timestamp)
	if gone {
		return tx.exec(`DELETE FROM items WHERE id = ?`, item.ID)
	}
	if err != nil || item.Referrer == "" {
		return err
	}
	if gone, err = removed(item.Referrer, ""); !gone {
		return err
	}
	return tx.exec(`UPDATE items SET referrer = '' WHERE id = ?`, item.ID)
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
