"""Tells a damaged database from one that only cannot be used right now, and sets a damaged one aside."""

import sqlite3
import time
from contextlib import closing, suppress
from pathlib import Path

from donewatch.disk import copying
from donewatch.state import database
from donewatch.state.codec import unpack
from donewatch.state.erasing import INFO_COLUMNS


def looks_like_damage(error: sqlite3.Error) -> bool:
    """True for bad pages, bad text in a row and a garbled schema. False for a full disk or a lock."""
    if isinstance(error, sqlite3.OperationalError):
        return not hasattr(error, "sqlite_errorcode")  # Python raises that for text that is not UTF-8.
    return type(error) is sqlite3.DatabaseError


def is_confirmed(folder: Path) -> bool:
    """Takes a second look at all of the file, on a new connection and under SQLite's locks.

    Setting a sound database aside would lose its waiting deliveries, so one error is not enough for that.
    """
    try:
        database.verify(folder)
        if db := database.read_only(folder):
            with closing(db):
                _read_every_row(db)
    except sqlite3.DatabaseError as error:
        return looks_like_damage(error)
    return False


def last_written_at(folder: Path) -> float:
    statuses = (copying.status_of(folder / f"{database.NAME}{suffix}") for suffix in ("", "-wal"))
    return max((status.st_mtime for status in statuses if status and status.st_size), default=time.time())


def set_aside(folder: Path) -> Path:
    aside = folder / f"{database.NAME}.damaged-{time.time_ns()}"
    for suffix in ("-wal", "-shm", "-journal", ""):
        with suppress(FileNotFoundError):
            (folder / f"{database.NAME}{suffix}").rename(f"{aside}{suffix}")
    return aside


def advice(error: sqlite3.Error) -> str:
    if looks_like_damage(error):
        return "It is damaged. Start or restart the daemon: it sets the file aside and begins afresh."
    if database.is_locked(error):
        return "Another program has it locked. Close that program, or wait until it has finished."
    return "Check that its disk has room and that you may write there."


def _read_every_row(db: sqlite3.Connection) -> None:
    # A bad row in `files` costs only one transcript's re-reading, so that table is left out.
    tables = db.execute("SELECT name FROM sqlite_master WHERE type = 'table' AND name != 'files'").fetchall()
    for (table,) in tables:
        rows = db.execute(f'SELECT * FROM "{table}"')
        kinds = [INFO_COLUMNS.get((table, column[0])) for column in rows.description]
        for row in rows:
            for value, kind in zip(row, kinds, strict=True):
                if kind and value is not None:
                    unpack(value, kind)
