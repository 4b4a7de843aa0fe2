package resume

import (
	"iter"
	"net/http"
)

// Record is what the state knows of a WARC record. All of it can be read again
// from the record and its place.
type Record struct {
	ID             int64 // grows in the order of writing
	WARC           int64
	Offset, Length int64
	RecordID       string // WARC-Record-ID
	Type           string // WARC-Type

	SURT      string // "" if the record has no index line
	URLKey    string
	URL       string
	Timestamp string
	Serial    int // from 1 among the URL's captures in that second; 0 if it is no capture
	Status    int // 0 if it has no HTTP head
	MIME      string
	Digest    string

	Source       string // what fetched it; "" if it was imported
	ListedDigest string // the digest that the source announced
	ListedMIME   string // the type that the source announced
	Revision     string // the source's name for this version of the URL

	Request Request // AddRecord stores it, and only [Queries.RequestOf] reads it

	// The name and collection of its WARC, which AddRecord ignores.
	Filename, Collection string
}

// ReplayStatus returns the status that a capture of our own replays with. Our
// revisits have no head, and are all of a 200.
func (r *Record) ReplayStatus() int {
	if r.Type == "revisit" {
		return http.StatusOK
	}
	return r.Status
}

const selectRecords = `SELECT r.id, warc, offset, length, record_id, type, surt, url_key, url, timestamp, serial,
	status, mime, digest, source, listed_digest, listed_mime, revision, w.name, w.collection
	FROM records r CROSS JOIN warcs w ON w.id = r.warc `

func (r *Record) columns() []any {
	return []any{
		&r.ID, &r.WARC, &r.Offset, &r.Length, &r.RecordID, &r.Type, &r.SURT, &r.URLKey, &r.URL, &r.Timestamp, &r.Serial,
		&r.Status, &r.MIME, &r.Digest, &r.Source, &r.ListedDigest, &r.ListedMIME, &r.Revision, &r.Filename, &r.Collection,
	}
}

// AddRecord stores r: in the place of the row with its ID, or else under a new one.
func (tx *Tx) AddRecord(r *Record) (err error) {
	const row = ` INTO records (id, warc, offset, length, record_id, type, surt, url_key, url, timestamp, serial, status, mime,
		digest, source, listed_digest, listed_mime, revision) VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)`
	// REPLACE has SQLite copy each page that it changes to a journal first, a third of an insert's time.
	query, id := `INSERT OR FAIL`+row, any(nil)
	if r.ID != 0 {
		query, id = `INSERT OR REPLACE`+row, r.ID
	}
	tx.filter.add(r)
	r.ID, err = tx.insert(query,
		id, r.WARC, r.Offset, r.Length, r.RecordID, r.Type, r.SURT, r.URLKey, r.URL, r.Timestamp, r.Serial,
		r.Status, r.MIME, r.Digest, r.Source, r.ListedDigest, r.ListedMIME, r.Revision)
	if err == nil && r.Request.Method != "" {
		err = tx.exec(`INSERT OR REPLACE INTO requests VALUES (?, ?, ?)`, r.ID, r.Request.Method, r.Request.Body)
	}
	return err
}

// Request is a request other than GET, as an index line describes it.
type Request struct{ Method, Body string }

// RequestOf returns the request that a capture answers, or the zero value for a GET.
func (q Queries) RequestOf(id int64) (r Request, err error) {
	err = q.each(`SELECT method, body FROM requests WHERE record = ?`, []any{id}, []any{&r.Method, &r.Body}, func() bool { return false })
	return r, err
}

// MoveRecord notes where a record now is in its WARC, which changes no index of the state.
func (tx *Tx) MoveRecord(id, offset, length int64) error {
	return tx.exec(`UPDATE records SET offset = ?, length = ? WHERE id = ?`, offset, length, id)
}

// RecordByID returns the record with a WARC-Record-ID, or nil.
func (q Queries) RecordByID(recordID string) (*Record, error) {
	return first[Record](q, selectRecords+`WHERE record_id = ?`, recordID)
}

// SameRecord returns the stored record that r is a copy of, or nil. Its ID alone
// cannot tell, because some tools use one twice.
func (q Queries) SameRecord(r *Record) (*Record, error) {
	return first[Record](q, selectRecords+`WHERE record_id = ? AND +url_key = ? AND +timestamp = ? AND +digest = ?`, r.RecordID, r.URLKey, r.Timestamp, r.Digest)
}

// ForgetRecord deletes a record's row.
func (tx *Tx) ForgetRecord(id int64) error { return tx.exec(`DELETE FROM records WHERE id = ?`, id) }

// Spellings returns the URLs that have captures under a SURT key, which replay takes for one.
func (q Queries) Spellings(surt string) ([]Dated, error) {
	if !q.filter.mayHave(filterKey{surt}) {
		return nil, nil
	}
	return list[Dated](q, `SELECT url_key, url, max(timestamp) FROM records WHERE serial > 0 AND surt = ? GROUP BY url_key`, surt)
}

// RecordsOf streams a file's records in order.
func (q Queries) RecordsOf(warc int64) iter.Seq2[Record, error] {
	return all[Record](q, selectRecords+`WHERE warc = ? ORDER BY r.id`, warc)
}

// Records streams all of the site's records, in the order of writing.
func (q Queries) Records() iter.Seq2[Record, error] {
	return all[Record](q, selectRecords+`ORDER BY r.id`)
}

// Captures streams those of them that are captures.
func (q Queries) Captures() iter.Seq2[Record, error] {
	return all[Record](q, selectRecords+`WHERE +serial > 0 ORDER BY r.id`)
}

// Dependents streams the records that are about another: revisits, requests and metadata.
func (q Queries) Dependents() iter.Seq2[Record, error] {
	return all[Record](q, selectRecords+`WHERE type = 'revisit' OR +serial = 0 AND type <> 'warcinfo' ORDER BY r.id`)
}

// CapturesAfter returns up to limit captures that follow the record with the given ID.
func (q Queries) CapturesAfter(id int64, limit int) ([]Record, error) {
	return list[Record](q, selectRecords+`WHERE r.id > ? AND serial > 0 ORDER BY r.id LIMIT ?`, id, limit)
}

// LastCaptures returns up to limit of the captures that a source stored last, the latest first.
func (q Queries) LastCaptures(source string, limit int) ([]Record, error) {
	return list[Record](q, selectRecords+`WHERE +serial > 0 AND source = ? ORDER BY r.id DESC LIMIT ?`, source, limit)
}

// URL is the two keys that the state finds a URL's captures by.
type URL struct{ SURT, Key string }

// CapturesAt returns a URL's captures in one second.
func (q Queries) CapturesAt(u URL, timestamp string) ([]Record, error) {
	return list[Record](q, selectRecords+`WHERE serial > 0 AND surt = ? AND url_key = ? AND timestamp = ?`, u.SURT, u.Key, timestamp)
}

// CapturesAtKey returns the captures in one second of all URLs with a SURT key.
func (q Queries) CapturesAtKey(surt, timestamp string) ([]Record, error) {
	return list[Record](q, selectRecords+`WHERE serial > 0 AND surt = ? AND timestamp = ?`, surt, timestamp)
}

// Resembles reports whether any capture is of this URL and second, or has this
// digest. Most of a run's items are like none, and asking this costs a fraction of
// asking for records. An empty digest is like none.
func (q Queries) Resembles(u URL, timestamp, digest string) (bool, error) {
	if !q.filter.mayHave(filterKey{u.SURT, timestamp}) && (digest == "" || !q.filter.mayHave(filterKey{digest})) {
		return false, nil
	}
	return scalar[bool](q, `SELECT EXISTS (SELECT 1 FROM records WHERE serial > 0 AND surt = ? AND url_key = ? AND timestamp = ?)
		OR ?4 <> '' AND EXISTS (SELECT 1 FROM records WHERE serial > 0 AND digest = ?4)`, u.SURT, u.Key, timestamp, digest)
}

// CapturesOf streams a URL's captures, newest first.
func (q Queries) CapturesOf(u URL) iter.Seq2[Record, error] {
	if !q.filter.mayHave(filterKey{u.SURT}) {
		return func(func(Record, error) bool) {}
	}
	return all[Record](q, selectRecords+`WHERE serial > 0 AND surt = ? AND url_key = ? ORDER BY timestamp DESC, r.id DESC`, u.SURT, u.Key)
}

// Around returns a URL's last capture before a date and its first from that date on, as
// far as it has them. One of the two is the nearest.
func (q Queries) Around(u URL, timestamp string) ([]Record, error) {
	const ofURL = selectRecords + `WHERE serial > 0 AND surt = ?1 AND url_key = ?2 `
	return list[Record](q, `SELECT * FROM (`+ofURL+`AND timestamp < ?3 ORDER BY timestamp DESC LIMIT 1)
		UNION ALL SELECT * FROM (`+ofURL+`AND timestamp >= ?3 ORDER BY timestamp LIMIT 1)`, u.SURT, u.Key, timestamp)
}

// HoldsIn reports whether a collection has a capture, other than a revisit, under a SURT key.
func (q Queries) HoldsIn(surt, collection string) (bool, error) {
	held, err := first[Record](q, selectRecords+`WHERE serial > 0 AND surt = ? AND +type <> 'revisit' AND collection = ?`, surt, collection)
	return held != nil, err
}

// Original returns a response that a revisit of this payload may refer to, or
// nil: a 200 from the same source that did not contradict its listing, and whose
// type does not differ from mime. An empty mime differs from none.
func (q Queries) Original(source, digest, mime string) (*Record, error) {
	return first[Record](q, selectRecords+`WHERE serial > 0 AND digest = ?2 AND type = 'response' AND status = 200
		AND source = ?1 AND listed_digest IN ('', ?2) AND ?3 IN ('', mime, listed_mime)`, source, digest, mime)
}

// Holders streams the captures that hold a payload themselves, by either spelling of its digest.
func (q Queries) Holders(digest, respelled string) iter.Seq2[Record, error] {
	return all[Record](q, selectRecords+`WHERE serial > 0 AND digest IN (?, ?) AND type IN ('response', 'resource')`, digest, respelled)
}

// HoldersOf is [Queries.Holders] for one URL, newest first.
func (q Queries) HoldersOf(u URL, digest, respelled string) iter.Seq2[Record, error] {
	return all[Record](q, selectRecords+`WHERE serial > 0 AND digest IN (?, ?) AND type IN ('response', 'resource')
		AND surt = ? AND +url_key = ? ORDER BY +timestamp DESC, r.id DESC`, digest, respelled, u.SURT, u.Key)
}

// HoldersAt streams a URL's captures in one second that hold their payload themselves.
func (q Queries) HoldersAt(u URL, timestamp string) iter.Seq2[Record, error] {
	return all[Record](q, selectRecords+`WHERE serial > 0 AND surt = ? AND url_key = ? AND timestamp = ? AND +type <> 'revisit'`, u.SURT, u.Key, timestamp)
}

// Successful returns a 200, or a revisit of one, that source stored with this
// SURT key and digest, or nil.
func (q Queries) Successful(source, surt, digest string) (*Record, error) {
	return first[Record](q, selectRecords+`WHERE serial > 0 AND digest = ? AND type IN ('response', 'revisit') AND surt = ?
		AND source = ? AND (status = 200 OR type = 'revisit')`, digest, surt, source)
}

// Dated is one date of one URL.
type Dated struct{ URLKey, URL, Timestamp string }

func (d *Dated) columns() []any { return []any{&d.URLKey, &d.URL, &d.Timestamp} }

// Dates streams every capture's date, grouped by URL and then in order.
func (q Queries) Dates() iter.Seq2[Dated, error] {
	return all[Dated](q, `SELECT url_key, url, timestamp FROM records WHERE serial > 0 ORDER BY surt, url_key, timestamp`)
}

// heldBy is a capture's ID, and another capture that holds its payload.
type heldBy struct {
	id     int64
	holder Record
}

func (h *heldBy) columns() []any { return append([]any{&h.id}, h.holder.columns()...) }

// EarlierHolders returns, by ID, for the captures in a range of IDs, one that was
// written before and holds the same payload, where there is one.
func (q Queries) EarlierHolders(after, last int64) (map[int64]*Record, error) {
	holders := map[int64]*Record{}
	for h, err := range all[heldBy](q, `SELECT later.id, r.* FROM records later CROSS JOIN (`+selectRecords+`) r ON r.id = (
		SELECT id FROM records WHERE serial > 0 AND digest = later.digest AND type IN ('response', 'resource') AND +id < later.id)
		WHERE later.id > ? AND later.id <= ? AND later.serial > 0`, after, last) {
		if err != nil {
			return nil, err
		}
		holders[h.id] = &h.holder
	}
	return holders, nil
}
