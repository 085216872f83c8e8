-- From format 4 to format 5. schema.sql describes the columns, and migration_functions.py has the functions.

-- Format 1 stored no state or workspace. Formats 1 and 2 stored few of an event's directories, or none.
UPDATE events SET body = with_workspace(body, began_in), directories = all_directories(body, began_in, directories);
UPDATE markers SET about = with_workspace(about, began_in) WHERE about NOT NULL;
UPDATE skips SET about = with_workspace(about, NULL);

-- Formats 1 to 3 took some conflict files of sync programs for sessions.
DELETE FROM files WHERE NOT is_transcript(path);

-- This table only saves reading.
DROP TABLE compared;
CREATE TABLE compared (session_id TEXT PRIMARY KEY, fingerprint INTEGER NOT NULL) WITHOUT ROWID;
