CREATE TABLE IF NOT EXISTS settings (
    name  TEXT PRIMARY KEY,
    value NOT NULL
) WITHOUT ROWID;

-- What has been written. These two tables can be rebuilt from the WARCs.

CREATE TABLE IF NOT EXISTS warcs (
    id         INTEGER PRIMARY KEY AUTOINCREMENT,
    name       TEXT NOT NULL UNIQUE, -- without .open
    collection TEXT NOT NULL,
    imported   INTEGER NOT NULL,     -- its records were made elsewhere
    size       INTEGER NOT NULL,     -- bytes that are durable and described in records
    sealed     INTEGER NOT NULL,
    sidecar    TEXT NOT NULL,        -- the index file that lists it; several may share one
    published  INTEGER NOT NULL,     -- that file is up to date
    index_size INTEGER NOT NULL,     -- its bytes when it was published
    replaces   TEXT NOT NULL         -- the file whose place it has taken, until that is deleted
);

CREATE TABLE IF NOT EXISTS records (
    id            INTEGER PRIMARY KEY AUTOINCREMENT,
    warc          INTEGER NOT NULL,
    offset        INTEGER NOT NULL,
    length        INTEGER NOT NULL,
    record_id     TEXT NOT NULL,
    type          TEXT NOT NULL,
    surt          TEXT NOT NULL,     -- empty if the record has no index line
    url_key       TEXT NOT NULL,
    url           TEXT NOT NULL,
    timestamp     TEXT NOT NULL,
    serial        INTEGER NOT NULL,  -- from 1 among a URL's captures in one second; 0 if no capture
    status        INTEGER NOT NULL,
    mime          TEXT NOT NULL,
    digest        TEXT NOT NULL,
    source        TEXT NOT NULL,
    listed_digest TEXT NOT NULL,
    listed_mime   TEXT NOT NULL,
    revision      TEXT NOT NULL
);
CREATE INDEX IF NOT EXISTS records_by_warc ON records (warc);
CREATE INDEX IF NOT EXISTS records_by_id ON records (record_id);
CREATE INDEX IF NOT EXISTS records_by_url ON records (surt, url_key, timestamp) WHERE serial > 0;
CREATE INDEX IF NOT EXISTS records_by_digest ON records (digest, type, surt) WHERE serial > 0;

-- What is to be done. Losing these two costs requests, never captures.

CREATE TABLE IF NOT EXISTS listings (
    id       INTEGER PRIMARY KEY,
    key      TEXT NOT NULL UNIQUE,
    cursor   TEXT NOT NULL DEFAULT '',
    finished INTEGER NOT NULL DEFAULT 0
);

CREATE TABLE IF NOT EXISTS items (
    id        INTEGER PRIMARY KEY,
    listing   INTEGER NOT NULL,
    key       TEXT NOT NULL,
    version   TEXT NOT NULL,
    host      TEXT NOT NULL,
    url       TEXT NOT NULL,
    timestamp TEXT NOT NULL,
    referrer  TEXT NOT NULL,
    incidental INTEGER NOT NULL,
    depth     INTEGER NOT NULL,
    data      TEXT NOT NULL,
    run       INTEGER NOT NULL,         -- the last run that listed it
    state     TEXT NOT NULL DEFAULT 'queued',
    attempts  INTEGER NOT NULL DEFAULT 0,
    reason    TEXT NOT NULL DEFAULT '',
    record_id TEXT NOT NULL DEFAULT '', -- the capture that settled it
    UNIQUE (key, listing)
);
CREATE INDEX IF NOT EXISTS items_by_state ON items (state, listing, host) WHERE state <> 'done';
