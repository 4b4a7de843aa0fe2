package resume

// WARC is a file of the site.
type WARC struct {
	ID         int64
	Name       string // as it is once sealed
	Collection string
	Imported   bool  // its records were made elsewhere
	Size       int64 // bytes that are durable and whose records are known
	Sealed     bool
	Sidecar    string // the index file that lists it, which may list others too
	Published  bool   // that file is up to date
	IndexSize  int64  // its bytes when it was published
	Replaces   string // the file whose place it has taken, until that is deleted
}

func (w *WARC) columns() []any {
	return []any{&w.ID, &w.Name, &w.Collection, &w.Imported, &w.Size, &w.Sealed, &w.Sidecar, &w.Published, &w.IndexSize, &w.Replaces}
}

// WARCs returns the site's files, oldest first.
func (q Queries) WARCs() ([]WARC, error) {
	return list[WARC](q, `SELECT id, name, collection, imported, size, sealed, sidecar, published, index_size, replaces FROM warcs ORDER BY id`)
}

// SaveWARC stores w, and gives it an ID if it is new.
func (tx *Tx) SaveWARC(w *WARC) (err error) {
	w.ID, err = tx.insert(`INSERT OR REPLACE INTO warcs (id, name, collection, imported, size, sealed, sidecar, published, index_size, replaces)
		VALUES (nullif(?, 0), ?, ?, ?, ?, ?, ?, ?, ?, ?)`,
		w.ID, w.Name, w.Collection, w.Imported, w.Size, w.Sealed, w.Sidecar, w.Published, w.IndexSize, w.Replaces)
	return err
}

// MarkPublished notes that w's sidecar, now of this size, lists it, unless it has changed since w was read.
func (tx *Tx) MarkPublished(w WARC, indexSize int64) error {
	return tx.exec(`UPDATE warcs SET published = 1, index_size = ? WHERE id = ? AND size = ? AND sealed = ?`, indexSize, w.ID, w.Size, w.Sealed)
}

// ForgetWARC forgets a file and its records.
func (tx *Tx) ForgetWARC(id int64) error {
	if err := tx.exec(`DELETE FROM records WHERE warc = ?`, id); err != nil {
		return err
	}
	return tx.exec(`DELETE FROM warcs WHERE id = ?`, id)
}

// ForgetWARCs forgets every file and record. IDs are not used again.
func (tx *Tx) ForgetWARCs() error {
	if err := tx.exec(`DELETE FROM records`); err != nil {
		return err
	}
	return tx.exec(`DELETE FROM warcs`)
}
