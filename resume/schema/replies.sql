-- How a live site last answered each item of a crawl. Losing this costs the lists of
-- doubtful and changed pages, never a capture.

CREATE TABLE IF NOT EXISTS replies (
    id        INTEGER PRIMARY KEY,     -- grows in the order of answering
    item      INTEGER NOT NULL UNIQUE,
    stage     TEXT NOT NULL,
    status    INTEGER NOT NULL,
    is_page   INTEGER NOT NULL,
    signature INTEGER NOT NULL,
    exact     INTEGER NOT NULL,
    doubt     TEXT NOT NULL,
    change    TEXT NOT NULL,
    previous  TEXT NOT NULL
);
CREATE INDEX IF NOT EXISTS replies_by_signature ON replies (signature);

CREATE TRIGGER IF NOT EXISTS replies_follow_items AFTER DELETE ON items BEGIN
    DELETE FROM replies WHERE item = old.id;
END;
