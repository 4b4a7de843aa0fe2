// Package table keeps a wiki's pages as htmldumper does, in the table "data" of a
// SQLite file. Two small tables beside it tell whether a page has been rendered anew,
// and which wiki it is from.
package table

import (
	"database/sql"
	_ "embed" // the schema
	"errors"
	"fmt"
	"net/url"
	"slices"
	"strings"

	"sitewarc/resume"
)

//go:embed schema.sql
var schema string

// Table is an open database. Its caller must be the only writer.
type Table struct {
	path string
	db   *sql.DB
	// status is the one query that is made for every page of every run.
	status *sql.Stmt
}

// Open opens the database at path, and makes it if need be. It refuses one that holds
// anything but pages, or those of a wiki with another ID.
func Open(path, wikiID string) (*Table, error) {
	dsn, err := resume.DSN(path, url.Values{"_pragma": {"busy_timeout(30000)", "synchronous(FULL)"}, "_txlock": {"immediate"}})
	if err != nil {
		return nil, err
	}
	t := &Table{path: path}
	if t.db, err = sql.Open("sqlite", dsn); err != nil {
		return nil, t.located(err)
	}
	t.db.SetMaxIdleConns(8)
	if err := t.prepare(wikiID); err != nil {
		return nil, errors.Join(err, t.db.Close())
	}
	return t, nil
}

func (t *Table) prepare(wikiID string) error {
	err := t.Update(func(tx Tx) error {
		if err := tx.migrate(); err != nil {
			return err
		}
		return tx.claimFor(wikiID)
	})
	if err != nil {
		return err
	}
	// With a write-ahead log, the user's queries do not hold up a run.
	if _, err = t.db.Exec(`PRAGMA journal_mode = WAL`); err == nil {
		t.status, err = t.db.Prepare(selectStatus)
	}
	return t.located(err)
}

// migrate makes the tables, and adds the columns that early dumps lack.
func (tx Tx) migrate() error {
	var tables int
	var names string
	err := tx.tx.QueryRow(`SELECT (SELECT count(*) FROM sqlite_schema),
		coalesce(group_concat(lower(name)), '') FROM pragma_table_info('data')`).Scan(&tables, &names)
	if err != nil {
		return err
	}
	columns := strings.Split(names, ",")
	lacks := func(column string) bool { return !slices.Contains(columns, strings.Fields(column)[0]) }
	if tables > 0 && slices.ContainsFunc([]string{"title", "revision", "body"}, lacks) {
		return errors.New("it is a database, but not one of a wiki's pages; name another file")
	}
	statements := []string{schema}
	for _, column := range []string{
		"tid TEXT", "page_id INTEGER", "namespace INTEGER", "timestamp TEXT", "comment TEXT", "user_name TEXT", "user_id INTEGER",
	} {
		if tables > 0 && lacks(column) {
			statements = append(statements, `ALTER TABLE data ADD COLUMN `+column+`;`)
		}
	}
	return tx.exec(strings.Join(statements, "\n"))
}

// claimFor keeps one wiki's pages from replacing or pruning another's.
func (tx Tx) claimFor(wikiID string) error {
	var owner string
	err := tx.tx.QueryRow(`SELECT id FROM sitewarc_wiki`).Scan(&owner)
	if errors.Is(err, sql.ErrNoRows) {
		return tx.exec(`INSERT INTO sitewarc_wiki VALUES (?)`, wikiID)
	}
	if err == nil && owner != wikiID {
		err = &OtherWikiError{Held: owner, Wanted: wikiID}
	}
	return err
}

// OtherWikiError says that a file holds another wiki than the one that is wanted.
type OtherWikiError struct{ Held, Wanted string }

func (e *OtherWikiError) Error() string {
	return fmt.Sprintf("it holds the wiki %q, not %q; "+
		"name another file or, if the wiki has only moved, empty its table sitewarc_wiki", e.Held, e.Wanted)
}

// Close leaves the database as one plain file, unless someone else is reading it.
func (t *Table) Close() error {
	_ = t.status.Close()
	t.db.SetMaxIdleConns(0)
	_, _ = t.db.Exec(`PRAGMA busy_timeout = 0; PRAGMA journal_mode = DELETE`)
	return t.located(t.db.Close())
}

// Tx is a transaction under way.
type Tx struct{ tx *sql.Tx }

// Update runs change in a transaction, which is durable when Update returns nil.
func (t *Table) Update(change func(Tx) error) error {
	tx, err := t.db.Begin()
	if err != nil {
		return t.located(err)
	}
	defer tx.Rollback()
	if err = change(Tx{tx}); err == nil {
		err = tx.Commit()
	}
	return t.located(err)
}

func (tx Tx) exec(query string, args ...any) error {
	_, err := tx.tx.Exec(query, args...)
	return err
}

func (t *Table) located(err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("%s: %w", t.path, err)
}
