-- The start of the file, up to the end of <siteinfo>. There is one row.
CREATE TABLE IF NOT EXISTS site (id INTEGER PRIMARY KEY, header TEXT NOT NULL);

CREATE TABLE IF NOT EXISTS pages (
    id        INTEGER PRIMARY KEY,
    namespace INTEGER NOT NULL,
    title     TEXT NOT NULL,
    redirect  TEXT,                       -- its target; '' if it is no redirect, and NULL until the target is known
    position  INTEGER NOT NULL DEFAULT 0, -- of its last <page> in the file, from 1; 0 if it has none
    listed    INTEGER NOT NULL DEFAULT 0  -- the wiki has listed it in this run
);
CREATE INDEX IF NOT EXISTS pages_by_title ON pages (title);
CREATE INDEX IF NOT EXISTS pages_without_target ON pages (id) WHERE redirect IS NULL;

CREATE TABLE IF NOT EXISTS revisions (
    id        INTEGER PRIMARY KEY,
    page      INTEGER NOT NULL,
    timestamp TEXT NOT NULL,
    lacks     INTEGER NOT NULL, -- the parts that are hidden or lost
    xml       BLOB              -- its element, in zstd; NULL if the file has it
);
CREATE INDEX IF NOT EXISTS revisions_by_page ON revisions (page, timestamp);

-- The revisions that were held at the start of this run, and that the wiki has not listed in it.
CREATE TABLE IF NOT EXISTS unlisted (id INTEGER PRIMARY KEY);
