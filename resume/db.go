// Package resume is the SQLite state that lets a run stop anywhere and go on:
// listings and their queue of items, and the records that have been written.
//
// A [DB] answers questions about committed state from any goroutine. All
// changes are made in [DB.Update], one transaction at a time.
package resume

import (
	"context"
	"database/sql"
	"embed"
	"errors"
	"fmt"
	"io/fs"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"sync"

	"modernc.org/sqlite"
	sqlite3 "modernc.org/sqlite/lib"
)

// Version is the format version of the site. A writer raises an older database to it,
// which keeps out the programs that would misread the site's takedown list.
const Version = 2

// applicationID, "SWRC", tells our databases from other tools'.
const applicationID = 0x53575243

// schema holds the statements that every writer runs when it opens a database. Each
// makes a table or an index unless it exists, so an older database gains what it lacks.
//
//go:embed schema/*.sql
var schema embed.FS

// Errors of Open and OpenReadOnly.
var (
	ErrForeign = errors.New("another tool wrote this database")
	ErrNewer   = errors.New("a newer sitewarc wrote this database; upgrade sitewarc to use it")
)

// DB is an open state database.
type DB struct {
	Queries
	path string
	pool *sql.DB

	mu     sync.Mutex // held for a whole transaction
	writer *sql.Conn  // nil when read-only
	tx     Tx
}

// Tx is a transaction under way. Its queries see its own changes.
type Tx struct{ Queries }

// Open opens the database at path for writing, and creates it if need be. The
// caller must be its only writer.
func Open(path string) (*DB, error) {
	db, err := connect(path, "rwc")
	if err != nil {
		return nil, err
	}
	if err := db.becomeWriter(); err != nil {
		_ = db.disconnect()
		return nil, db.located(err)
	}
	return db, nil
}

// OpenReadOnly opens an existing database, which a run may be writing.
func OpenReadOnly(path string) (*DB, error) {
	if _, err := os.Stat(path); err != nil {
		return nil, err
	}
	db, err := connect(path, "ro")
	if err != nil {
		return nil, err
	}
	empty, err := db.checkFormat()
	if empty {
		err = os.ErrNotExist // a run was killed before it wrote the schema
	}
	if err != nil {
		_ = db.disconnect()
		return nil, db.located(err)
	}
	return db, nil
}

// DSN returns the driver's name for the database at path. Joining it by hand
// would open another file if path held "?", "#" or "%".
func DSN(path string, options url.Values) (string, error) {
	abs, err := filepath.Abs(path)
	if err != nil {
		return "", err
	}
	u := url.URL{Scheme: "file", Path: "/" + strings.TrimPrefix(filepath.ToSlash(abs), "/"), RawQuery: options.Encode()}
	return u.String(), nil
}

func connect(path, mode string) (*DB, error) {
	// Each commit empties the readers' caches, so large ones would only take memory.
	dsn, err := DSN(path, url.Values{"mode": {mode}, "_pragma": {"busy_timeout(30000)", "cache_size(-500)"}})
	if err != nil {
		return nil, err
	}
	pool, err := sql.Open("sqlite", dsn)
	if err != nil {
		return nil, err
	}
	pool.SetMaxIdleConns(8)
	return &DB{Queries: newQueries(pool), path: path, pool: pool}, nil
}

// checkFormat refuses a database that is not ours to read, and reports one with
// nothing in it.
func (db *DB) checkFormat() (empty bool, err error) {
	var id, version, tables int
	err = db.pool.QueryRowContext(context.Background(), `SELECT application_id, user_version, (SELECT count(*) FROM sqlite_schema)
		FROM pragma_application_id, pragma_user_version`).Scan(&id, &version, &tables)
	switch {
	case err != nil:
		return false, err
	case id == 0 && tables == 0:
		return true, nil
	case id != applicationID:
		return false, ErrForeign
	case version > Version:
		return false, fmt.Errorf("format version %d, but this program reads up to %d: %w", version, Version, ErrNewer)
	}
	return false, nil
}

func (db *DB) becomeWriter() error {
	_, err := db.checkFormat()
	if err != nil {
		return err
	}
	ctx := context.Background()
	if db.writer, err = db.pool.Conn(ctx); err != nil {
		return err
	}
	db.tx = Tx{newQueries(db.writer)}
	// FULL, because sidecars and the tree are published once a commit returns.
	// Long checkpoint intervals let the pages of random-order indexes coalesce.
	setup := []byte(`PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL; PRAGMA cache_size = -16000; PRAGMA wal_autocheckpoint = 16000;`)
	setup = fmt.Appendf(setup, `BEGIN; PRAGMA application_id = %d; PRAGMA user_version = %d;`, applicationID, Version)
	files, _ := fs.Glob(schema, "schema/*.sql") // they are embedded
	for _, name := range files {
		statements, _ := schema.ReadFile(name)
		setup = append(setup, statements...)
	}
	if _, err = db.writer.ExecContext(ctx, string(setup)+`COMMIT;`); err != nil {
		return err
	}
	some, err := scalar[bool](db.tx.Queries, `SELECT EXISTS (SELECT 1 FROM records)`)
	if !some {
		db.filter = newBloomFilter()
		db.tx.filter = db.filter
	}
	return err
}

// HasTable reports whether a table exists. A database that is opened read-only may
// be older than one.
func (q Queries) HasTable(name string) (bool, error) {
	return scalar[bool](q, `SELECT EXISTS (SELECT 1 FROM sqlite_schema WHERE name = ?)`, name)
}

// Update runs change in a transaction, which is durable when Update returns nil.
func (db *DB) Update(change func(*Tx) error) error {
	db.mu.Lock()
	defer db.mu.Unlock()
	err := db.tx.exec(`BEGIN IMMEDIATE`)
	if err != nil {
		return db.located(err)
	}
	if err = change(&db.tx); err == nil {
		err = db.tx.exec(`COMMIT`)
	}
	if err != nil {
		_ = db.tx.exec(`ROLLBACK`) // SQLite may have rolled back already
	}
	if _, fromSQLite := errors.AsType[*sqlite.Error](err); fromSQLite {
		return db.located(err)
	}
	return err
}

// Close closes the database. A writer leaves it as one plain file if no reader
// is connected, so that it can be copied, or read from read-only media.
func (db *DB) Close() error {
	if db.writer != nil {
		db.pool.SetMaxIdleConns(0)
		db.tx.close()
		_, _ = db.writer.ExecContext(context.Background(), `PRAGMA busy_timeout = 0; PRAGMA journal_mode = DELETE`)
	}
	return db.located(db.disconnect())
}

func (db *DB) disconnect() error {
	db.close()
	if db.writer != nil {
		_ = db.writer.Close() // only hands the connection back to the pool
	}
	return db.pool.Close()
}

func (db *DB) located(err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("%s: %w", db.path, err)
}

// IsFull reports whether SQLite ran out of disk space.
func IsFull(err error) bool { return primaryCode(err) == sqlite3.SQLITE_FULL }

// IsCorrupt reports whether SQLite found the database damaged.
func IsCorrupt(err error) bool {
	code := primaryCode(err)
	return code == sqlite3.SQLITE_CORRUPT || code == sqlite3.SQLITE_NOTADB || errors.Is(err, errIntegrity)
}

func primaryCode(err error) int {
	if e, ok := errors.AsType[*sqlite.Error](err); ok {
		return e.Code() & 0xff
	}
	return sqlite3.SQLITE_OK
}

var errIntegrity = errors.New("the database is damaged")

// CheckIntegrity reads the whole database, and returns an error if it is damaged.
func (db *DB) CheckIntegrity() error {
	verdict, err := scalar[string](db.Queries, `PRAGMA integrity_check(1)`)
	if err == nil && verdict != "ok" {
		err = fmt.Errorf("%w: %s", errIntegrity, verdict)
	}
	return db.located(err)
}
