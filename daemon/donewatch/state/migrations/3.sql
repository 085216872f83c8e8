-- From format 2 to format 3. schema.sql describes the tables and columns.

CREATE TABLE claims (
    marker_id TEXT NOT NULL,
    session_id TEXT NOT NULL,
    created_at REAL NOT NULL,
    points_elsewhere INTEGER NOT NULL,
    is_forked INTEGER NOT NULL,
    PRIMARY KEY (marker_id, session_id)
) WITHOUT ROWID;

-- A file is older than the skip of its marker. Its next reading, if it is still there, gives its true age.
INSERT INTO claims SELECT marker_id, session_id, at, 0, reason = 'fork' FROM skips;
