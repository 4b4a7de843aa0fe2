-- The captures that an archive listed by SHA-256, which is their revision.
CREATE INDEX IF NOT EXISTS records_by_sha256 ON records (revision) WHERE revision GLOB 'sha256:*';
