package history

import (
	"context"
	"encoding/json"
	"iter"
	"maps"
	"slices"

	"sitewarc/fetch/wiki/mediawiki"
)

// ResolveRedirects has lookup find the targets, by title, of the redirect pages whose
// targets are not known yet. It gets the IDs of some of those pages at a time.
func (d *Dump) ResolveRedirects(ctx context.Context, lookup func(context.Context, []int64) (map[string]string, error)) error {
	for {
		titles, err := d.texts(`SELECT id, title FROM pages WHERE redirect IS NULL LIMIT ?`, mediawiki.IDsAtOnce)
		if len(titles) == 0 {
			return err
		}
		targets, err := lookup(ctx, slices.Sorted(maps.Keys(titles)))
		if err != nil {
			return err
		}
		err = d.update(func(tx *transaction) error {
			for id, title := range titles {
				if _, err := tx.run(`UPDATE pages SET redirect = ? WHERE id = ?`, targets[title], id); err != nil {
					return err
				}
			}
			return nil
		})
		if err != nil {
			return err
		}
	}
}

// UnlistedTitles streams the titles of the pages in some namespaces, or in all for nil,
// that the wiki has not listed since the dump was opened.
func (d *Dump) UnlistedTitles(namespaces []int) iter.Seq2[string, error] {
	const atOnce = 500
	array, _ := json.Marshal(namespaces) // numbers always marshal
	return func(yield func(string, error) bool) {
		for after := int64(0); ; {
			titles, err := d.texts(`SELECT id, title FROM pages WHERE id > ? AND NOT listed
				AND (? OR namespace IN (SELECT value FROM json_each(?))) ORDER BY id LIMIT ?`,
				after, namespaces == nil, string(array), atOnce)
			if err != nil {
				yield("", err)
			}
			if len(titles) == 0 {
				return
			}
			for id, title := range titles {
				after = max(after, id)
				if !yield(title, nil) {
					return
				}
			}
		}
	}
}

// Remove takes out the unlisted pages that have a title, and reports whether there were any.
func (d *Dump) Remove(title string) (removed bool, err error) {
	const pages = `FROM pages WHERE NOT listed AND title = ?`
	err = d.update(func(tx *transaction) error {
		if _, err := tx.run(`DELETE FROM revisions WHERE page IN (SELECT id `+pages+`)`, title); err != nil {
			return err
		}
		n, err := tx.run(`DELETE `+pages, title)
		removed = n > 0
		d.changed = d.changed || removed
		return err
	})
	return removed, err
}
