-- htmldumper's table.
CREATE TABLE IF NOT EXISTS data(title TEXT, revision INTEGER, tid TEXT, body TEXT, page_id INTEGER, namespace INTEGER, timestamp TEXT, comment TEXT, user_name TEXT, user_id INTEGER, PRIMARY KEY(title ASC, revision DESC));

-- When the wiki had last touched each page at the time of its row in data.
CREATE TABLE IF NOT EXISTS sitewarc_touched (
    title    TEXT PRIMARY KEY,
    revision INTEGER NOT NULL,
    touched  INTEGER NOT NULL -- Unix time
) WITHOUT ROWID;

-- The one wiki that the pages are from.
CREATE TABLE IF NOT EXISTS sitewarc_wiki (id TEXT NOT NULL);
