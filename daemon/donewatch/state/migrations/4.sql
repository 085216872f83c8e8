-- From format 3 to format 4. schema.sql describes the columns.

ALTER TABLE events ADD COLUMN archived_copies TEXT;
ALTER TABLE deliveries ADD COLUMN due INTEGER NOT NULL DEFAULT 0;
ALTER TABLE deliveries ADD COLUMN cause TEXT;

-- Format 3 told these apart by special values of due_at, and by the words in reason.
UPDATE deliveries SET due = CASE WHEN due_at IS NULL THEN 3 WHEN due_at > 1 THEN 2 WHEN due_at = 1 THEN 1 ELSE 0 END;
UPDATE deliveries SET due_at = 0 WHERE due != 2;
UPDATE deliveries SET cause = 'guard' WHERE state = 'waiting' AND reason LIKE 'waits for %';
UPDATE deliveries SET cause = 'discarded' WHERE state = 'cancelled' AND reason = 'discarded';
UPDATE deliveries SET cause = 'guard' WHERE state = 'skipped' AND reason != 'the session was forgotten'
    AND reason IS NOT (SELECT detail FROM attempts WHERE delivery = id ORDER BY number DESC LIMIT 1);

-- A session that is forgotten now has had no prompt since, so the present moment will do for its time.
ALTER TABLE forgotten ADD COLUMN at REAL NOT NULL DEFAULT 0;
ALTER TABLE forgotten ADD COLUMN lifted_at REAL NOT NULL DEFAULT 0;
UPDATE forgotten SET at = CAST(strftime('%s', 'now') AS REAL);

CREATE TABLE copied (
    session_id TEXT NOT NULL,
    archive BLOB NOT NULL,
    size INTEGER NOT NULL,
    total INTEGER NOT NULL,
    PRIMARY KEY (session_id, archive)
) WITHOUT ROWID;
-- An event whose transcript is empty has been erased by `forget`, and so has its copy.
INSERT INTO copied SELECT DISTINCT d.session_id, X'', 0, 0 FROM deliveries d JOIN events ON number = event
    WHERE type = 'archive' AND state = 'ok' AND trigger IN ('live', 'replay') AND body NOT LIKE '%"transcript":""%';

CREATE TABLE compared (
    session_id TEXT NOT NULL,
    hook TEXT NOT NULL,
    pairs TEXT NOT NULL,
    PRIMARY KEY (session_id, hook)
) WITHOUT ROWID;

DROP INDEX deliveries_due;
CREATE INDEX deliveries_due ON deliveries (hook, due, due_at) WHERE state = 'waiting';
