-- From format 1 to format 2. schema.sql describes the tables and columns.

CREATE TABLE prompts (id TEXT PRIMARY KEY, session_id TEXT NOT NULL) WITHOUT ROWID;
CREATE TABLE visits (
    session_id TEXT PRIMARY KEY,
    stage TEXT NOT NULL,
    prompt_id TEXT NOT NULL,
    prompted_at REAL NOT NULL,
    path BLOB NOT NULL
) WITHOUT ROWID;
CREATE TABLE holders (session_id TEXT PRIMARY KEY, processes TEXT NOT NULL) WITHOUT ROWID;
CREATE TABLE forgotten (session_id TEXT PRIMARY KEY) WITHOUT ROWID;

ALTER TABLE events ADD COLUMN directories TEXT;
ALTER TABLE events ADD COLUMN last_input TEXT;
ALTER TABLE deliveries ADD COLUMN reported INTEGER NOT NULL DEFAULT 0;

DROP INDEX deliveries_waiting;
DROP INDEX deliveries_open;
DROP INDEX deliveries_copies;
CREATE INDEX deliveries_due ON deliveries (hook, due_at) WHERE state = 'waiting';
CREATE INDEX deliveries_open ON deliveries (session_id, hook, event) WHERE state IN ('waiting', 'running', 'failed');
CREATE INDEX deliveries_by_event ON deliveries (session_id, event);
