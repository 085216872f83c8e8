-- Format version 1. A change needs a new version, and a migration from every released one.
-- Times are seconds since 1970. Paths are BLOBs, as a file name need not be UTF-8.

CREATE TABLE settings (key TEXT PRIMARY KEY, value TEXT NOT NULL) WITHOUT ROWID;

-- When each root was first watched.
CREATE TABLE roots (path BLOB PRIMARY KEY, since REAL NOT NULL) WITHOUT ROWID;

-- How far each transcript has been read.
CREATE TABLE files (
    path BLOB NOT NULL UNIQUE,
    session_id TEXT NOT NULL,
    cursor BLOB NOT NULL,  -- JSON: store.cursors.Cursor
    stamp INTEGER,         -- of the file when last read to its end
    gone_at REAL
);
CREATE INDEX files_by_session ON files (session_id);

-- The ledger: every command that was ever seen, and how far its events have come. Never pruned.
CREATE TABLE markers (
    id TEXT NOT NULL UNIQUE,
    session_id TEXT NOT NULL,
    stage TEXT NOT NULL,   -- transcript.lifecycle.Stage
    about TEXT,            -- JSON: event.SessionInfo; null for one that never fired
    began_in TEXT
);
CREATE INDEX markers_alive ON markers (session_id) WHERE stage IN ('done', 'settled', 'closed');

CREATE TABLE skips (
    marker_id TEXT NOT NULL,
    session_id TEXT NOT NULL,
    reason TEXT NOT NULL,
    at REAL NOT NULL,
    about TEXT NOT NULL,   -- JSON: event.SessionInfo
    UNIQUE (marker_id, session_id)
);

CREATE TABLE events (
    number INTEGER PRIMARY KEY,
    session_id TEXT NOT NULL,
    kind TEXT NOT NULL,
    trigger TEXT NOT NULL,
    body TEXT NOT NULL,    -- JSON: event.Event
    began_in TEXT
);

CREATE TABLE deliveries (
    id INTEGER PRIMARY KEY,
    event INTEGER NOT NULL REFERENCES events,
    session_id TEXT NOT NULL,
    hook TEXT NOT NULL,
    type TEXT NOT NULL,
    state TEXT NOT NULL DEFAULT 'waiting',  -- store.deliveries.State
    attempts INTEGER NOT NULL DEFAULT 0,
    failures INTEGER NOT NULL DEFAULT 0,
    due_at REAL DEFAULT 0,                  -- null while it waits for another delivery
    changed_at REAL NOT NULL DEFAULT 0,
    reason TEXT NOT NULL DEFAULT '',
    stamp INTEGER,                          -- of the transcript, when an archive copy began
    notice TEXT                             -- the text of one of donewatch's own notifications
);
CREATE INDEX deliveries_waiting ON deliveries (hook) WHERE state = 'waiting';
CREATE INDEX deliveries_open ON deliveries (session_id, hook) WHERE state IN ('waiting', 'running', 'failed');
CREATE INDEX deliveries_copies ON deliveries (session_id) WHERE type = 'archive';

CREATE TABLE attempts (
    delivery INTEGER NOT NULL REFERENCES deliveries,
    number INTEGER NOT NULL,
    started_at REAL NOT NULL,
    seconds REAL,
    result TEXT NOT NULL,  -- ok, failed, skipped or interrupted
    detail TEXT NOT NULL,
    output TEXT NOT NULL,
    UNIQUE (delivery, number)
);
