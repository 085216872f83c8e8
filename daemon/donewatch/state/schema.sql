-- The state database as it is made anew. To change it, see "Changing what is stored" in docs/development.md.
-- Times are seconds since 1970. Paths are BLOBs, as a file name need not be UTF-8.

CREATE TABLE settings (key TEXT PRIMARY KEY, value TEXT NOT NULL) WITHOUT ROWID;

-- When each root was first watched.
CREATE TABLE roots (path BLOB PRIMARY KEY, since REAL NOT NULL) WITHOUT ROWID;

-- How far each transcript has been read.
CREATE TABLE files (
    path BLOB NOT NULL UNIQUE,
    session_id TEXT NOT NULL,
    cursor BLOB NOT NULL,  -- JSON: state.cursors.Cursor
    stamp INTEGER,         -- the file's stamp when it was last read to its end
    gone_at REAL
);
CREATE INDEX files_by_session ON files (session_id);

-- The ledger: every command that was ever seen, and how far its events have come. It is never pruned.
CREATE TABLE markers (
    id TEXT NOT NULL UNIQUE,
    session_id TEXT NOT NULL,
    stage TEXT NOT NULL,   -- sessions.stages.Stage
    about TEXT,            -- JSON: event.SessionInfo; null for a marker that never fired
    began_in TEXT
);
CREATE INDEX markers_alive ON markers (session_id) WHERE stage IN ('done', 'settled', 'closed');

-- The ledger's other half: the prompts that were seen for hooks which take reopened or unmarked sessions.
-- A prompt that `restore` or `forget` has silenced in one session alone has the id '<id> in <session>'.
CREATE TABLE prompts (id TEXT PRIMARY KEY, session_id TEXT NOT NULL) WITHOUT ROWID;

-- The reopened and unmarked sessions that have had a new prompt, and are owed a `closed`.
CREATE TABLE visits (
    session_id TEXT PRIMARY KEY,
    stage TEXT NOT NULL,   -- 'prompted' or 'settled'
    prompt_id TEXT NOT NULL,
    prompted_at REAL NOT NULL,
    path BLOB NOT NULL
) WITHOUT ROWID;

-- The client processes that were seen to have a session open. The row stays when they have ended.
CREATE TABLE holders (
    session_id TEXT PRIMARY KEY,
    processes TEXT NOT NULL  -- JSON: a list of state.ledger.Process
) WITHOUT ROWID;

-- The sessions that `forget` was run on, here or on a machine that shares an archive.
CREATE TABLE forgotten (
    session_id TEXT PRIMARY KEY,
    at REAL NOT NULL DEFAULT 0,  -- this and the next are sessions.forgetting.Forgetting
    lifted_at REAL NOT NULL DEFAULT 0
) WITHOUT ROWID;

-- The most that each archive was seen to hold of a session. It only lets `doctor` notice a loss.
CREATE TABLE copied (
    session_id TEXT NOT NULL,
    archive BLOB NOT NULL,  -- its folder; empty for a copy from before format 4
    size INTEGER NOT NULL,  -- of the transcript
    total INTEGER NOT NULL,  -- of all its files
    PRIMARY KEY (session_id, archive)
) WITHOUT ROWID;

-- The sessions that were owed no copy at their last comparison, so that they are not read again until they change.
CREATE TABLE compared (
    session_id TEXT PRIMARY KEY,
    fingerprint INTEGER NOT NULL  -- see catalog.coverage.Coverage
) WITHOUT ROWID;

-- Why a marker did not fire.
CREATE TABLE skips (
    marker_id TEXT NOT NULL,
    session_id TEXT NOT NULL,
    reason TEXT NOT NULL,  -- sessions.session.SkipReason
    at REAL NOT NULL,
    about TEXT NOT NULL,   -- JSON: event.SessionInfo
    UNIQUE (marker_id, session_id)
);

-- The sessions that hold a marker which did not fire in them. The columns are those of sessions.ownership.Claim.
CREATE TABLE claims (
    marker_id TEXT NOT NULL,
    session_id TEXT NOT NULL,
    created_at REAL NOT NULL,
    points_elsewhere INTEGER NOT NULL,
    is_forked INTEGER NOT NULL,
    PRIMARY KEY (marker_id, session_id)
) WITHOUT ROWID;

CREATE TABLE events (
    number INTEGER PRIMARY KEY,
    session_id TEXT NOT NULL,
    kind TEXT NOT NULL,
    trigger TEXT NOT NULL,
    body TEXT NOT NULL,    -- JSON: event.Event
    began_in TEXT,
    directories TEXT,      -- JSON: see state.events.Origin
    last_input TEXT,       -- likewise
    archived_copies TEXT   -- JSON: likewise
);

CREATE TABLE deliveries (
    id INTEGER PRIMARY KEY,
    event INTEGER NOT NULL REFERENCES events,
    session_id TEXT NOT NULL,
    hook TEXT NOT NULL,
    type TEXT NOT NULL,
    state TEXT NOT NULL DEFAULT 'waiting',  -- state.deliveries.DeliveryState
    attempts INTEGER NOT NULL DEFAULT 0,
    failures INTEGER NOT NULL DEFAULT 0,
    due_at REAL DEFAULT 0,                  -- when its pause ends, if `due` says that it has one
    changed_at REAL NOT NULL DEFAULT 0,
    reason TEXT NOT NULL DEFAULT '',        -- words for the user, which decide nothing
    stamp INTEGER,                          -- unused since format 3
    notice TEXT,                            -- the text of one of donewatch's own alerts
    reported INTEGER NOT NULL DEFAULT 0,    -- 1 once the user was told that it keeps failing
    due INTEGER NOT NULL DEFAULT 0,         -- state.deliveries.Due
    cause TEXT                              -- state.deliveries.Cause
);
CREATE INDEX deliveries_due ON deliveries (hook, due, due_at) WHERE state = 'waiting';
CREATE INDEX deliveries_open ON deliveries (session_id, hook, event) WHERE state IN ('waiting', 'running', 'failed');
CREATE INDEX deliveries_by_event ON deliveries (session_id, event);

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
