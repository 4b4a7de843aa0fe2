package history

import (
	"context"
	"database/sql"
	_ "embed" // the schema
	"encoding/xml"
	"errors"
	"fmt"
	"net/url"
	"sync"

	"github.com/klauspost/compress/zstd"

	"sitewarc/archive/disk"
	"sitewarc/fetch/wiki/mediawiki"
	"sitewarc/resume"
)

//go:embed schema.sql
var schema string

// Dump is an XML file and its journal. Its caller must be their only writer. It is
// safe for concurrent use.
type Dump struct {
	fs            disk.FS
	path, journal string
	compression   compression
	inherited     bool // an earlier run left the journal
	db            *sql.DB
	encoder       *zstd.Encoder

	mu      sync.Mutex // held during a transaction
	changed bool       // the journal has something that the file lacks
	written bool       // the file has been brought up to date
}

// Open opens the dump at path, which need not exist yet, with the journal that an
// earlier run may have left. It reads the whole file, to learn what that holds.
func Open(ctx context.Context, fsys disk.FS, path, journal string) (_ *Dump, err error) {
	d := &Dump{fs: fsys, path: path, journal: journal, inherited: disk.Exists(journal)}
	if d.compression, err = compressionOf(path); err != nil {
		return nil, d.located(err)
	}
	if d.encoder, err = zstd.NewWriter(nil, zstd.WithEncoderLevel(zstd.SpeedFastest), zstd.WithEncoderConcurrency(1)); err != nil {
		return nil, err
	}
	// A power cut may undo the last commits. Their revisions are then fetched again.
	pragmas := []string{"busy_timeout(30000)", "journal_mode(WAL)", "synchronous(NORMAL)"}
	dsn, err := resume.DSN(journal, url.Values{"_pragma": pragmas})
	if err != nil {
		return nil, err
	}
	if d.db, err = sql.Open("sqlite", dsn); err != nil {
		return nil, d.located(err)
	}
	if err := d.update(func(tx *transaction) error { return d.load(ctx, tx) }); err != nil {
		return nil, errors.Join(err, d.Close())
	}
	return d, nil
}

// load notes in the journal what the file holds now.
func (d *Dump) load(ctx context.Context, tx *transaction) error {
	_, err := tx.Exec(schema + `DELETE FROM revisions WHERE xml IS NULL; UPDATE pages SET position = 0, listed = 0`)
	if err != nil {
		return err
	}
	if err := tx.QueryRow(`SELECT EXISTS (SELECT 1 FROM revisions)`).Scan(&d.changed); err != nil {
		return err
	}
	if err := d.scan(ctx, &loader{tx: tx}); err != nil {
		return err
	}
	_, err = tx.Exec(`DELETE FROM unlisted; INSERT INTO unlisted SELECT id FROM revisions`)
	return err
}

// loader is the visitor that fills the journal. What is there already is newer.
type loader struct {
	tx               *transaction
	position, pageID int64
}

func (l *loader) header(text string) error {
	_, err := l.tx.run(`INSERT OR IGNORE INTO site VALUES (1, ?)`, text)
	return err
}

func (l *loader) page(p page) error {
	l.position, l.pageID = l.position+1, p.id
	_, err := l.tx.run(`INSERT INTO pages VALUES (?, ?, ?, ?, ?, 0) ON CONFLICT DO UPDATE SET position = excluded.position`,
		p.id, p.namespace, p.title, p.redirect, l.position)
	return err
}

func (l *loader) revision(r revision) error {
	_, err := l.tx.run(`INSERT OR IGNORE INTO revisions VALUES (?, ?, ?, ?, NULL)`, r.id, l.pageID, r.timestamp, r.lacks)
	return err
}

// Base returns the URL of the main page of the wiki that the dump is from, or "".
func (d *Dump) Base() (string, error) {
	var header string
	if err := d.db.QueryRow(`SELECT coalesce(max(header), '') FROM site`).Scan(&header); err != nil || header == "" {
		return "", d.located(err)
	}
	var root struct {
		Base string `xml:"siteinfo>base"`
	}
	err := xml.Unmarshal([]byte(header+dumpEnd), &root)
	return root.Base, d.located(err)
}

// Describe sets the site information.
func (d *Dump) Describe(site mediawiki.SiteInfo) error {
	return d.update(func(tx *transaction) error {
		n, err := tx.run(`INSERT INTO site VALUES (1, ?1) ON CONFLICT DO UPDATE SET header = ?1 WHERE header <> ?1`, header(site))
		d.changed = d.changed || n > 0
		return err
	})
}

// Close keeps the journal only if it has revisions that the file lacks.
func (d *Dump) Close() error {
	var unwritten bool
	if err := d.db.QueryRow(`SELECT EXISTS (SELECT 1 FROM revisions WHERE xml IS NOT NULL)`).Scan(&unwritten); err != nil {
		unwritten = d.inherited // the tables could not be made or read
	}
	if err := d.db.Close(); err != nil || unwritten && !d.written {
		return d.located(err)
	}
	for _, suffix := range []string{"-wal", "-shm", ""} {
		if err := d.fs.Remove(d.journal + suffix); err != nil {
			return err
		}
	}
	return nil
}

// transaction prepares each statement once, since a run may repeat one millions of times.
type transaction struct {
	*sql.Tx
	prepared map[string]*sql.Stmt
}

func (tx *transaction) statement(query string) (stmt *sql.Stmt, err error) {
	if stmt = tx.prepared[query]; stmt == nil {
		stmt, err = tx.Prepare(query)
		tx.prepared[query] = stmt
	}
	return stmt, err
}

// run returns how many rows a statement changed.
func (tx *transaction) run(query string, args ...any) (int64, error) {
	stmt, err := tx.statement(query)
	if err != nil {
		return 0, err
	}
	result, err := stmt.Exec(args...)
	if err != nil {
		return 0, err
	}
	return result.RowsAffected()
}

// find reads the row with an ID into columns, and reports whether there is one.
func (tx *transaction) find(query string, id int64, columns ...any) (bool, error) {
	stmt, err := tx.statement(query)
	if err == nil {
		err = stmt.QueryRow(id).Scan(columns...)
	}
	if errors.Is(err, sql.ErrNoRows) {
		return false, nil
	}
	return err == nil, err
}

func (d *Dump) update(change func(*transaction) error) error {
	d.mu.Lock()
	defer d.mu.Unlock()
	tx, err := d.db.Begin()
	if err != nil {
		return d.located(err)
	}
	defer tx.Rollback()
	if err = change(&transaction{tx, map[string]*sql.Stmt{}}); err == nil {
		err = d.fs.Step(disk.OpCommit, d.journal, tx.Commit)
	}
	return d.located(err)
}

func (d *Dump) located(err error) error {
	switch {
	case err == nil:
		return nil
	case resume.IsCorrupt(err):
		return fmt.Errorf("%s: %w; delete it, and its revisions are fetched again", d.journal, err)
	}
	return fmt.Errorf("%s: %w", d.path, err)
}
