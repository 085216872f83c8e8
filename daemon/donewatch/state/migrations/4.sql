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

DROP INDEX deliveries_due;
CREATE INDEX deliveries_due ON deliveries (hook, due, due_at) WHERE state = 'waiting';
