package resume

// Span is a range of item IDs, which is empty if Last is 0.
type Span struct{ First, Last int64 }

type storedKey struct {
	id        int64
	key       string
	unchanged bool
}

func (k *storedKey) columns() []any { return []any{&k.id, &k.key, &k.unchanged} }

// Relist is [Tx.Enqueue] for the leading items that an earlier run listed in the same
// order, and returns how many those are. That is the common case when a source is listed
// again, and one query finds them all. As long as they continue the run's span, it only
// grows that, and writes nothing.
func (tx *Tx) Relist(l *Listing, run int64, span *Span, items []Item) (n int, err error) {
	var found Span
	for stored, err := range all[storedKey](tx.Queries, `SELECT id, key, listing = ?2 AND version = '' AND depth = 0 AND state <> 'parked'
		FROM items WHERE id >= (SELECT id FROM items WHERE key = ?1 AND listing = ?2) ORDER BY id`, items[0].Key, l.ID) {
		if err != nil {
			return 0, err
		}
		if n == len(items) || !stored.unchanged || stored.key != items[n].Key || items[n].Version != "" {
			break
		}
		if n == 0 {
			found.First = stored.id
		}
		found.Last = stored.id
		n++
	}
	switch {
	case n == 0:
	case span.Last == 0:
		*span = found
	case found.First >= span.First && found.First <= span.Last+1:
		span.Last = max(span.Last, found.Last)
	default:
		err = tx.exec(`UPDATE items SET run = ? WHERE id BETWEEN ? AND ?`, run, found.First, found.Last)
	}
	return n, err
}
