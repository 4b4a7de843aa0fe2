-- The request of each capture that answers a method other than GET, by the capture's
-- row in records. It can be rebuilt from the WARCs.

CREATE TABLE IF NOT EXISTS requests (
    record INTEGER PRIMARY KEY,
    method TEXT NOT NULL,
    body   TEXT NOT NULL -- spelled as a query
);

CREATE TRIGGER IF NOT EXISTS forget_request AFTER DELETE ON records BEGIN
    DELETE FROM requests WHERE record = old.id;
END;
