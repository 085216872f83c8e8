"""Removes sessions' text from the database, for `forget`. Their ids stay, so that nothing fires again."""

import sqlite3
from collections.abc import Iterable
from typing import TypeVar

import msgspec

from donewatch.sessions import forgetting
from donewatch.sessions.event import Event, SessionInfo
from donewatch.state.codec import pack, unpack

Info = TypeVar("Info", bound=SessionInfo)

INFO_COLUMNS: dict[tuple[str, str], type[SessionInfo]] = {
    ("events", "body"): Event,
    ("markers", "about"): SessionInfo,
    ("skips", "about"): SessionInfo,
}
"""The tables and columns that hold a description of a session."""
_ERASED = "session_id IN (SELECT id FROM temp.erased)"
_STATEMENTS = (
    f"UPDATE events SET began_in = NULL, directories = NULL, archived_copies = NULL WHERE {_ERASED}",
    f"UPDATE markers SET began_in = NULL WHERE {_ERASED}",
    f"UPDATE deliveries SET notice = '' WHERE {_ERASED} AND notice NOT NULL",
    f"UPDATE deliveries SET state = 'cancelled' WHERE {_ERASED}"
    " AND state IN ('waiting', 'running', 'failed')",
    f"UPDATE deliveries SET reason = '{forgetting.REASON}', cause = NULL WHERE {_ERASED} AND state != 'ok'",
    "UPDATE attempts SET detail = '', output = ''"
    f" WHERE delivery IN (SELECT id FROM deliveries WHERE {_ERASED})",
    f"DELETE FROM files WHERE {_ERASED}",
    f"DELETE FROM visits WHERE {_ERASED}",
    f"DELETE FROM holders WHERE {_ERASED}",
    f"DELETE FROM copied WHERE {_ERASED}",
    f"DELETE FROM compared WHERE {_ERASED}",
)


def without_text(info: Info) -> Info:
    texts = ("cwd", "project", "workspace", "git_branch", "title", "error")
    unknown = {name: None for name in texts if hasattr(info, name)}
    return msgspec.structs.replace(
        info, transcript="", note="", tags=(), earlier=(), new_note=None, **unknown
    )


def erase_text(db: sqlite3.Connection, session_ids: Iterable[str]) -> None:
    """Call it inside a transaction, and `erase_remains` after that."""
    db.execute("CREATE TEMP TABLE IF NOT EXISTS erased (id TEXT PRIMARY KEY)")  # Each table is walked once.
    db.execute("DELETE FROM temp.erased")
    db.executemany("INSERT INTO erased VALUES (?)", zip(session_ids))
    for (table, column), kind in INFO_COLUMNS.items():
        query = f"SELECT rowid, {column} FROM {table} WHERE {_ERASED} AND {column} NOT NULL"
        for rowid, text in db.execute(query).fetchall():
            erased = pack(without_text(unpack(text, kind)))
            db.execute(f"UPDATE {table} SET {column} = ? WHERE rowid = ?", (erased, rowid))
    for statement in _STATEMENTS:
        db.execute(statement)


def erase_remains(db: sqlite3.Connection) -> bool:
    """Old rows linger in free pages and in the log. Returns False if a reader still needs the log."""
    db.execute("VACUUM")
    is_busy, _, _ = db.execute("PRAGMA wal_checkpoint(TRUNCATE)").fetchone()
    return not is_busy
