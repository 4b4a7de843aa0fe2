package table

import (
	"database/sql"
	"errors"
	"io"
	"iter"
	"strings"

	"github.com/google/uuid"

	"sitewarc/fetch/wiki/mediawiki"
)

// Status is what the table has of a page.
type Status int

// The statuses.
const (
	Outdated Status = iota // another revision or rendering, or nothing
	BodyOnly               // its revision as htmldumper left it; see [Tx.Adopt]
	Current
)

const (
	// selectStatus reads no row of data itself, only its index.
	selectStatus = `SELECT touched FROM data LEFT JOIN sitewarc_touched USING (title, revision)
		WHERE title = ? AND revision = ?`
	selectEdges = `SELECT substr(CAST(body AS BLOB), 1, ?3), substr(CAST(body AS BLOB), -?3)
		FROM data WHERE title = ?1 AND revision = ?2`
)

// Status returns what the table has of p.
func (t *Table) Status(p mediawiki.Page) (Status, error) {
	var touched sql.NullInt64
	var first, last []byte
	err := t.status.QueryRow(p.Title, p.Revision).Scan(&touched)
	if err == nil && !touched.Valid {
		err = t.db.QueryRow(selectEdges, p.Title, p.Revision, mediawiki.EdgeSize).Scan(&first, &last)
	}
	switch {
	case errors.Is(err, sql.ErrNoRows):
		return Outdated, nil
	case err != nil:
		return Outdated, t.located(err)
	case touched.Valid && touched.Int64 >= p.Touched.Unix():
		return Current, nil
	case !touched.Valid && p.FitsEdges(first, last):
		return BodyOnly, nil
	}
	return Outdated, nil
}

// Revision returns the highest revision of a title that has a row, or 0.
func (t *Table) Revision(title string) (highest int64, err error) {
	err = t.db.QueryRow(`SELECT coalesce(max(revision), 0) FROM data WHERE title = ?`, title).Scan(&highest)
	return highest, t.located(err)
}

// Save makes html the one row of p's title.
func (tx Tx) Save(p mediawiki.Page, tid string, html io.Reader) error {
	var body strings.Builder
	if _, err := io.Copy(&body, html); err != nil {
		return err
	}
	return tx.replace(p, tid, body.String())
}

// Adopt takes a [BodyOnly] row for p's present rendering, and fills in its other columns.
func (tx Tx) Adopt(p mediawiki.Page) error {
	var tid, body string
	err := tx.tx.QueryRow(`SELECT coalesce(tid, ''), body FROM data WHERE title = ? AND revision = ?`,
		p.Title, p.Revision).Scan(&tid, &body)
	if errors.Is(err, sql.ErrNoRows) {
		return nil // a later revision has just replaced it
	}
	if err != nil {
		return err
	}
	return tx.replace(p, tid, body)
}

func (tx Tx) replace(p mediawiki.Page, tid, body string) error {
	if tid == "" { // the wiki did not name the rendering, so its bytes do
		tid = uuid.NewSHA1(uuid.Nil, []byte(body)).String()
	}
	if _, err := tx.Remove(p.Title); err != nil {
		return err
	}
	err := tx.exec(`INSERT INTO data (title, revision, tid, body, page_id, namespace, timestamp, comment, user_name, user_id)
		VALUES (?, ?, ?, ?, ?, ?, nullif(?, ''), ?, ?, ?)`,
		p.Title, p.Revision, tid, body, p.ID, p.Namespace, p.Timestamp, p.Comment, p.User, p.UserID)
	if err != nil {
		return err
	}
	return tx.exec(`INSERT INTO sitewarc_touched VALUES (?, ?, ?)`, p.Title, p.Revision, p.Touched.Unix())
}

// Remove deletes a title's rows, and reports whether there were any.
func (tx Tx) Remove(title string) (bool, error) {
	if err := tx.exec(`DELETE FROM sitewarc_touched WHERE title = ?`, title); err != nil {
		return false, err
	}
	result, err := tx.tx.Exec(`DELETE FROM data WHERE title = ?`, title)
	if err != nil {
		return false, err
	}
	n, err := result.RowsAffected()
	return n > 0, err
}

// Erase deletes the rows of some titles, and leaves none of their bytes in the file.
func (t *Table) Erase(titles []string) error {
	// VACUUM clears what earlier revisions have left in free pages. It comes first: after a
	// crash between the two steps, the rows must still be there for the next run to find.
	if _, err := t.db.Exec(`VACUUM`); err != nil {
		return t.located(err)
	}
	return t.Update(func(tx Tx) error {
		err := tx.exec(`PRAGMA secure_delete = ON`)
		for _, title := range titles {
			if err == nil {
				_, err = tx.Remove(title)
			}
		}
		return err
	})
}

// Titles streams the titles that have a row.
func (t *Table) Titles() iter.Seq2[string, error] {
	return func(yield func(string, error) bool) {
		rows, err := t.db.Query(`SELECT title FROM data WHERE title IS NOT NULL`)
		if err != nil {
			yield("", t.located(err))
			return
		}
		defer rows.Close()
		for rows.Next() {
			var title string
			err := rows.Scan(&title)
			if !yield(title, t.located(err)) {
				return
			}
		}
		if err := rows.Err(); err != nil {
			yield("", t.located(err))
		}
	}
}
