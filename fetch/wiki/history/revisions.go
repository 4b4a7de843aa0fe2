package history

import (
	"errors"
	"fmt"
	"maps"
	"slices"

	"sitewarc/fetch/wiki/mediawiki"
)

// ErrOtherWiki says that a dump's revisions are not those of the wiki.
var ErrOtherWiki = errors.New("it is the dump of another wiki, or of this one before it was reinstalled; name another file")

// Comparison is how a dump differs from a part of the wiki's listing.
type Comparison struct {
	// Wanted are the revisions that the dump lacks, holds under another page, or holds
	// without a part that the wiki shows now.
	Wanted []int64
	// Hidden are those that it holds with a part that the wiki has hidden since.
	Hidden []int64
}

// Compare sets listed revisions against the dump, and takes note of their pages' titles.
func (d *Dump) Compare(listed []mediawiki.Revision) (c Comparison, err error) {
	err = d.update(func(tx *transaction) error {
		seen := map[int64]bool{}
		for _, r := range listed {
			if !seen[r.Page.ID] {
				seen[r.Page.ID] = true
				if err := d.noteListed(tx, r.Page); err != nil {
					return err
				}
			}
			if err := c.add(tx, r); err != nil {
				return err
			}
		}
		return nil
	})
	return c, err
}

func (d *Dump) noteListed(tx *transaction, p mediawiki.Page) error {
	renamed, err := tx.run(`UPDATE pages SET namespace = ?2, title = ?3 WHERE id = ?1 AND title <> ?3`, p.ID, p.Namespace, p.Title)
	if err != nil {
		return err
	}
	d.changed = d.changed || renamed > 0
	_, err = tx.run(`UPDATE pages SET listed = 1 WHERE id = ? AND NOT listed`, p.ID)
	return err
}

func (c *Comparison) add(tx *transaction, r mediawiki.Revision) error {
	var held revision
	var pageID int64
	found, err := tx.find(`SELECT page, timestamp, lacks FROM revisions WHERE id = ?`, r.ID, &pageID, &held.timestamp, &held.lacks)
	if found {
		_, err = tx.run(`DELETE FROM unlisted WHERE id = ?`, r.ID)
	}
	switch {
	case err != nil:
		return err
	case !found:
		c.Wanted = append(c.Wanted, r.ID)
	case held.timestamp != r.Timestamp:
		return fmt.Errorf("its revision %d is from %s, and the wiki's from %s: %w", r.ID, held.timestamp, r.Timestamp, ErrOtherWiki)
	case r.Hidden&^held.lacks != 0:
		c.Hidden = append(c.Hidden, r.ID)
	case r.Hidden != held.lacks, r.Page.ID != pageID:
		c.Wanted = append(c.Wanted, r.ID)
	}
	return nil
}

// Add puts revisions in the journal, in place of any with their IDs.
func (d *Dump) Add(revisions []mediawiki.Revision) error {
	return d.update(func(tx *transaction) error {
		for _, r := range revisions {
			d.changed = true
			if err := d.add(tx, r); err != nil {
				return err
			}
		}
		return nil
	})
}

func (d *Dump) add(tx *transaction, r mediawiki.Revision) error {
	_, err := tx.run(`INSERT INTO pages VALUES (?1, ?2, ?3, iif(?4, NULL, ''), 0, 1)
		ON CONFLICT DO UPDATE SET namespace = ?2, title = ?3, redirect = excluded.redirect, listed = 1`,
		r.Page.ID, r.Page.Namespace, r.Page.Title, r.Page.Redirect)
	if err != nil {
		return err
	}
	lacks := r.Hidden
	if r.Slots[0].Text == nil && lacks&mediawiki.HiddenText == 0 {
		lacks |= lostText
	}
	_, err = tx.run(`INSERT OR REPLACE INTO revisions VALUES (?, ?, ?, ?, ?)`,
		r.ID, r.Page.ID, r.Timestamp, lacks, d.encoder.EncodeAll(element(r), nil))
	return err
}

// UnlistedRevisions returns, in order, the first n IDs after a given one of revisions that
// the wiki has not listed since the dump was opened, although it has listed their titles.
func (d *Dump) UnlistedRevisions(after int64, n int) ([]int64, error) {
	titles, err := d.texts(`SELECT unlisted.id, title FROM unlisted
		JOIN revisions USING (id) JOIN pages AS held ON held.id = page
		WHERE unlisted.id > ? AND EXISTS (SELECT 1 FROM pages WHERE title = held.title AND listed)
		ORDER BY unlisted.id LIMIT ?`, after, n)
	return slices.Sorted(maps.Keys(titles)), err
}

// RemoveRevisions takes out some revisions. A page that loses all of its own is left out of the file.
func (d *Dump) RemoveRevisions(ids []int64) error {
	return d.update(func(tx *transaction) error {
		for _, id := range ids {
			d.changed = true
			if _, err := tx.run(`DELETE FROM revisions WHERE id = ?`, id); err != nil {
				return err
			}
		}
		return nil
	})
}

// Count returns how many revisions the dump holds, with those in its journal.
func (d *Dump) Count() (n int, err error) {
	err = d.db.QueryRow(`SELECT count(*) FROM revisions`).Scan(&n)
	return n, d.located(err)
}

// Sample returns the timestamps of n of the dump's revisions by their IDs: the first
// ones and the last.
func (d *Dump) Sample(n int) (map[int64]string, error) {
	return d.texts(`SELECT * FROM (SELECT id, timestamp FROM revisions ORDER BY id LIMIT ?1)
		UNION SELECT * FROM (SELECT id, timestamp FROM revisions ORDER BY id DESC LIMIT ?1)`, n/2)
}

// texts runs a query for an ID and a text.
func (d *Dump) texts(query string, args ...any) (map[int64]string, error) {
	rows, err := d.db.Query(query, args...)
	if err != nil {
		return nil, d.located(err)
	}
	defer rows.Close()
	found := map[int64]string{}
	for rows.Next() {
		var id int64
		var text string
		if err := rows.Scan(&id, &text); err != nil {
			return nil, d.located(err)
		}
		found[id] = text
	}
	return found, d.located(rows.Err())
}
