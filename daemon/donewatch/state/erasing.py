"""Removes one session's text from the database, for `forget`. Its ids stay, so that nothing fires again."""

import sqlite3

import msgspec

from donewatch.state.codec import INFO_COLUMNS, Info, pack, unpack_info

_STATEMENTS = (
    "UPDATE events SET began_in = NULL, directories = NULL, archived_copies = NULL WHERE session_id = ?1",
    "UPDATE markers SET began_in = NULL WHERE session_id = ?1",
    "UPDATE deliveries SET notice = '' WHERE session_id = ?1 AND notice NOT NULL",
    "UPDATE deliveries SET state = 'cancelled' WHERE session_id = ?1"
    " AND state IN ('waiting', 'running', 'failed')",
    "UPDATE deliveries SET reason = 'the session was forgotten', cause = NULL"
    " WHERE session_id = ?1 AND state != 'ok'",
    "UPDATE attempts SET detail = '', output = ''"
    " WHERE delivery IN (SELECT id FROM deliveries WHERE session_id = ?1)",
    "DELETE FROM files WHERE session_id = ?1",
    "DELETE FROM visits WHERE session_id = ?1",
    "DELETE FROM holders WHERE session_id = ?1",
)


def without_text(info: Info) -> Info:
    texts = ("cwd", "project", "workspace", "git_branch", "title", "error")
    unknown = {name: None for name in texts if hasattr(info, name)}
    return msgspec.structs.replace(info, transcript="", note="", tags=(), **unknown)


def erase_text(db: sqlite3.Connection, session_id: str) -> None:
    """Call it inside a transaction, and `erase_remains` after that."""
    for (table, column), kind in INFO_COLUMNS.items():
        query = f"SELECT rowid, {column} FROM {table} WHERE session_id = ? AND {column} NOT NULL"
        for rowid, text in db.execute(query, (session_id,)).fetchall():
            erased = pack(without_text(unpack_info(text, kind)))
            db.execute(f"UPDATE {table} SET {column} = ? WHERE rowid = ?", (erased, rowid))
    for statement in _STATEMENTS:
        db.execute(statement, (session_id,))


def erase_remains(db: sqlite3.Connection) -> bool:
    """Old rows linger in free pages and in the log. Returns False if a reader still needs the log."""
    db.execute("VACUUM")
    is_busy, _, _ = db.execute("PRAGMA wal_checkpoint(TRUNCATE)").fetchone()
    return not is_busy
