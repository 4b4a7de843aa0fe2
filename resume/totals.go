package resume

// Totals sums up a collection.
type Totals struct {
	Collection string `json:"-"`
	Captures   int64  `json:"captures"` // revisits included
	Revisits   int64  `json:"revisits"`
	Mismatches int64  `json:"digest_mismatches"`
	WARCs      int64  `json:"warcs"`
	Bytes      int64  `json:"bytes"`
	First      string `json:"first,omitempty"`
	Last       string `json:"last,omitempty"`
}

func (t *Totals) columns() []any {
	return []any{&t.Collection, &t.Captures, &t.Revisits, &t.Mismatches, &t.WARCs, &t.Bytes, &t.First, &t.Last}
}

// Add adds other to t.
func (t *Totals) Add(other Totals) {
	t.Captures += other.Captures
	t.Revisits += other.Revisits
	t.Mismatches += other.Mismatches
	t.WARCs += other.WARCs
	t.Bytes += other.Bytes
	t.Last = max(t.Last, other.Last)
	if other.First != "" && (t.First == "" || other.First < t.First) {
		t.First = other.First
	}
}

// Totals returns the totals of each collection that has a WARC. Like readers, it takes
// only web URLs for captures, and not a tool's own logs, such as wget's under metadata://.
func (q Queries) Totals() (map[string]Totals, error) {
	totals := map[string]Totals{}
	for t, err := range all[Totals](q, `SELECT collection, count(r.id), count(*) FILTER (WHERE type = 'revisit'),
		count(*) FILTER (WHERE listed_digest NOT IN ('', digest)), 1, size, coalesce(min(timestamp), ''), coalesce(max(timestamp), '')
		FROM warcs w LEFT JOIN records r ON r.warc = w.id AND serial > 0
			AND (url LIKE 'http:%' OR url LIKE 'https:%' OR url LIKE 'ftp:%') GROUP BY w.id`) {
		if err != nil {
			return nil, err
		}
		sum := totals[t.Collection]
		sum.Add(t)
		totals[t.Collection] = sum
	}
	return totals, nil
}

// Saved returns how many bytes more a collection would take if its revisits
// were stored whole.
func (q Queries) Saved(collection string) (int64, error) {
	return scalar[int64](q, `SELECT coalesce(sum(max(0, (SELECT length FROM records original
			WHERE serial > 0 AND digest = r.digest AND type = 'response') - r.length)), 0)
		FROM warcs w CROSS JOIN records r ON r.warc = w.id WHERE collection = ? AND type = 'revisit'`, collection)
}

// Tally counts the items of all listings that share a state and a reason.
type Tally struct {
	State  State
	Reason string
	Count  int64
}

func (t *Tally) columns() []any { return []any{&t.State, &t.Reason, &t.Count} }

// Tallies counts the items that are not done, commonest first. What follows a
// colon in a reason is detail, which does not set items apart.
func (q Queries) Tallies() ([]Tally, error) {
	return list[Tally](q, `SELECT state, iif(state = 'queued', '', substr(reason, 1, instr(reason || ': ', ': ') - 1)) AS kind,
		count(DISTINCT iif(state = 'missing', url, key)) AS n FROM items WHERE state <> 'done' GROUP BY state, kind ORDER BY n DESC, kind`)
}
