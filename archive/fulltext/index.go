package fulltext

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"net/url"

	"github.com/gofrs/flock"
	"modernc.org/sqlite"
	sqlite3 "modernc.org/sqlite/lib"

	"sitewarc/resume"
)

// version is that of the schema and of how text becomes words. An index of another is built again.
const version = 3

// The words come folded and parted by spaces, so the plainest tokenizer will do.
const schema = `
CREATE TABLE about (
	stamp TEXT NOT NULL,     -- of the source, when the index last had all of it
	takedowns TEXT NOT NULL  -- the digest of the source's takedowns, when the index last had no capture that they removed
);
INSERT INTO about VALUES ('', '');
CREATE TABLE problems (      -- what could not be read at that stamp
	url TEXT NOT NULL,       -- empty for damage between records
	timestamp TEXT NOT NULL,
	message TEXT NOT NULL
);
CREATE TABLE captures (
	fingerprint INTEGER NOT NULL,  -- a hash of what tells it from other captures
	payload INTEGER NOT NULL,      -- a hash of its payload's ID
	text INTEGER NOT NULL,         -- its payload's row in texts and words, or 0
	page INTEGER NOT NULL,         -- a hash of its page's identity
	url TEXT NOT NULL,
	request TEXT NOT NULL,         -- the URL to look it up by, if that is another, as for a POST
	timestamp TEXT NOT NULL,
	successful INTEGER NOT NULL
);
CREATE INDEX captures_by_text ON captures (text);
CREATE INDEX captures_by_page ON captures (page);
CREATE TABLE folders (     -- texts are added in the order of their URLs, so those of a folder are mostly together
	key TEXT PRIMARY KEY,
	first INTEGER NOT NULL,  -- the lowest row in texts of a capture that is directly in it
	last INTEGER NOT NULL    -- and the highest
) WITHOUT ROWID;
CREATE TABLE texts (
	id INTEGER PRIMARY KEY,
	cut INTEGER NOT NULL,  -- only the payload's start was read
	title TEXT NOT NULL,
	body BLOB NOT NULL     -- compressed with zstd
);
CREATE INDEX cut_texts ON texts (id) WHERE cut;
CREATE VIRTUAL TABLE words USING fts5 (title, body, content = '', tokenize = ascii);
CREATE VIRTUAL TABLE titles USING fts5 (title, content = '', tokenize = ascii);  -- to find these alone quickly
INSERT INTO words (words, rank) VALUES ('hashsize', 4194304), ('automerge', 16), ('crisismerge', 32);
`

// errRebuild says that an index must be deleted and built again.
var errRebuild = errors.New("the search index does not match the archive")

// needsRebuild reports whether err is cured by building the index again.
func needsRebuild(err error) bool {
	if failure, ok := errors.AsType[*sqlite.Error](err); ok {
		const primaryCode = 0xFF
		code := failure.Code() & primaryCode
		return code == sqlite3.SQLITE_CORRUPT || code == sqlite3.SQLITE_NOTADB || code == sqlite3.SQLITE_ERROR
	}
	return errors.Is(err, errRebuild)
}

// An index is the open, locked index of a source.
type index struct {
	source
	lock *flock.Flock
	pool *sql.DB
	db   *sql.Conn // the pool's only connection, on which one query may run within another

	statements map[string]*sql.Stmt // by their SQL
}

// openIndex returns a source's index, up to date. With afresh, it discards the one that there is.
func openIndex(ctx context.Context, s source, afresh bool, u *updater) (*index, error) {
	l, err := lock(ctx, s.index, u.observer.Notice)
	if err != nil {
		return nil, err
	}
	ix := &index{source: s, lock: l}
	for {
		err = ix.connect(ctx, afresh)
		if err == nil {
			err = u.update(ctx, ix)
		}
		if afresh || !needsRebuild(err) {
			break
		}
		afresh = true
	}
	if err != nil {
		return nil, errors.Join(fmt.Errorf("%s: %w", s.index, err), ix.close())
	}
	return ix, nil
}

// connect opens the database, and makes its tables if it is new.
func (ix *index) connect(ctx context.Context, afresh bool) error {
	if afresh {
		if err := errors.Join(ix.disconnect(), deleteIndex(ix.index)); err != nil {
			return err
		}
	}
	if err := ix.openDatabase(ctx); err != nil {
		return err
	}
	var found int
	if err := ix.db.QueryRowContext(ctx, "PRAGMA user_version").Scan(&found); err != nil || found == version {
		return err
	}
	if found != 0 {
		return errRebuild
	}
	_, err := ix.db.ExecContext(ctx, fmt.Sprintf("BEGIN; %s PRAGMA user_version = %d; COMMIT", schema, version))
	return err
}

// The sizes of an index's page cache, in KiB.
const (
	queryCache    = 500 // a query reads most pages once, and memory costs more to get than a page to read
	buildingCache = 20_000
)

func (ix *index) setCache(size int) error {
	_, err := ix.db.ExecContext(context.Background(), fmt.Sprintf("PRAGMA cache_size = -%d", size))
	return err
}

func (ix *index) openDatabase(ctx context.Context) error {
	// Our own lock keeps others out, so SQLite need not take its locks for each statement.
	dsn, err := resume.DSN(ix.index, url.Values{"_pragma": {
		"locking_mode(exclusive)", "journal_mode(truncate)", "synchronous(normal)", "temp_store(memory)",
		fmt.Sprintf("cache_size(-%d)", queryCache),
	}})
	if err != nil {
		return err
	}
	if ix.pool, err = sql.Open("sqlite", dsn); err != nil {
		return err
	}
	ix.statements = map[string]*sql.Stmt{}
	ix.db, err = ix.pool.Conn(ctx)
	return err
}

func (ix *index) disconnect() (err error) {
	for _, statement := range ix.statements {
		err = errors.Join(err, statement.Close())
	}
	if ix.db != nil {
		err = errors.Join(err, ix.db.Close())
	}
	if ix.pool != nil {
		err = errors.Join(err, ix.pool.Close())
	}
	ix.db, ix.pool, ix.statements = nil, nil, nil
	return err
}

func (ix *index) close() error { return errors.Join(ix.disconnect(), ix.lock.Unlock()) }

// each runs a query, scans each row of its result into columns, and calls row. It stops at an error from that.
// A query is prepared only once, so row may run other queries but not the same one.
func (ix *index) each(ctx context.Context, columns []any, row func() error, query string, args ...any) error {
	if ix.statements[query] == nil {
		statement, err := ix.db.PrepareContext(ctx, query) //nolint:sqlclosecheck // disconnect closes it
		if err != nil {
			return err
		}
		ix.statements[query] = statement
	}
	rows, err := ix.statements[query].QueryContext(ctx, args...)
	if err != nil {
		return err
	}
	defer rows.Close()
	for rows.Next() {
		if err := rows.Scan(columns...); err != nil {
			return err
		}
		if err := row(); err != nil {
			return err
		}
	}
	return rows.Err()
}
