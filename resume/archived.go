package resume

import "iter"

// DigestWithSHA256 returns the digest of the stored payload that an archive listed with
// the given "sha256:" digest, or "".
func (q Queries) DigestWithSHA256(sha256 string) (string, error) {
	return scalar[string](q, `SELECT digest FROM records WHERE revision GLOB 'sha256:*' AND revision = ?`, sha256)
}

type text string

func (t *text) columns() []any { return []any{t} }

// KnownURLs streams the URLs that have a capture, or that were listed and not served.
func (q Queries) KnownURLs() iter.Seq2[string, error] {
	return func(yield func(string, error) bool) {
		for url, err := range all[text](q, `SELECT min(url) FROM records WHERE serial > 0 GROUP BY surt, url_key
			UNION ALL SELECT url FROM items WHERE state <> 'done' AND state IN ('failed', 'queued') AND NOT incidental`) {
			if !yield(string(url), err) {
				return
			}
		}
	}
}

// LastRecordID returns the ID of the record that was written last, or 0.
func (q Queries) LastRecordID() (int64, error) {
	return scalar[int64](q, `SELECT coalesce(max(id), 0) FROM records`)
}

// MismatchesAfter counts the captures that follow the record with the given ID, and whose
// digest is not the listed one.
func (q Queries) MismatchesAfter(id int64) (int, error) {
	return scalar[int](q, `SELECT count(*) FROM records WHERE id > ? AND +serial > 0 AND listed_digest NOT IN ('', digest)`, id)
}

// CountCaptures returns how many captures there are, and how many of them are revisits.
func (q Queries) CountCaptures() (captures, revisits int64, err error) {
	err = q.each(`SELECT count(*), count(*) FILTER (WHERE type = 'revisit') FROM records WHERE serial > 0`,
		nil, []any{&captures, &revisits}, func() bool { return false })
	return captures, revisits, err
}
