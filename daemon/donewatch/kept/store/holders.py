"""A session's holders are the client processes that have it open. The store keeps them over a restart."""

import sqlite3
from collections.abc import Iterable
from contextlib import suppress
from typing import NamedTuple

from donewatch.kept.store.codec import pack, unpack
from donewatch.kept.store.ledger import Ledger


class Process(NamedTuple):
    pid: int
    started: str
    """Its start time as the system gives it, which tells it from a later process with the same pid."""
    cwd: str | None


class Holders:
    def __init__(self, db: sqlite3.Connection) -> None:
        self._db = db

    def possibly_alive(self) -> dict[str, set[Process]]:
        found = {}
        for session_id, text in self._db.execute("SELECT * FROM holders WHERE processes != '[]'"):
            with suppress(sqlite3.DatabaseError):  # An unreadable row is not worth the whole database.
                found[session_id] = unpack(text, set[Process])
        return found

    def was_ever_open(self, session_id: str) -> bool:
        return bool(self._db.execute("SELECT 1 FROM holders WHERE session_id = ?", (session_id,)).fetchone())

    def save(self, session_id: str, processes: Iterable[Process]) -> None:
        if Ledger(self._db).is_forgotten(session_id):
            processes = [process._replace(cwd=None) for process in processes]
        self._db.execute("REPLACE INTO holders VALUES (?, ?)", (session_id, pack(list(processes))))
