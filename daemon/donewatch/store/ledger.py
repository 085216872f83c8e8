"""Every marker that was ever seen, and which of its events have fired. It outlives the files."""

import sqlite3
from typing import NamedTuple

from donewatch.event import SessionInfo
from donewatch.store.database import pack, unpack
from donewatch.transcript.lifecycle import Stage

_ALIVE = "stage IN ('done', 'settled', 'closed')"


class Entry(NamedTuple):
    """A marker that fired, and may have events still to come."""

    id: str
    stage: Stage
    about: SessionInfo
    began_in: str | None


class Ledger:
    def __init__(self, db: sqlite3.Connection) -> None:
        self._db = db

    def owner(self, marker_id: str) -> str | None:
        """The session in which this id was first seen."""
        row = self._db.execute("SELECT session_id FROM markers WHERE id = ?", (marker_id,)).fetchone()
        return str(row[0]) if row else None

    def came_by_fork(self, marker_id: str, session_id: str) -> bool:
        query = "SELECT 1 FROM skips WHERE marker_id = ? AND session_id = ? AND reason = 'fork'"
        return self._db.execute(query, (marker_id, session_id)).fetchone() is not None

    def copies(self) -> set[tuple[str, str]]:
        """Each marker that came into a session after it was known in another, and that session."""
        return set(self._db.execute("SELECT marker_id, session_id FROM skips WHERE reason = 'copy'"))

    def fired_owners(self) -> dict[str, str]:
        return dict(self._db.execute("SELECT id, session_id FROM markers WHERE stage != 'skipped'"))

    def alive(self, session_id: str) -> Entry | None:
        """A session has at most one such marker: a later one supersedes it."""
        row = self._db.execute(
            f"SELECT id, stage, about, began_in FROM markers WHERE session_id = ? AND {_ALIVE}", (session_id,)
        ).fetchone()
        return Entry(row[0], row[1], unpack(row[2], SessionInfo), row[3]) if row else None

    def unclosed_sessions(self) -> list[str]:
        rows = self._db.execute(f"SELECT session_id FROM markers WHERE {_ALIVE} AND stage != 'closed'")
        return [session_id for (session_id,) in rows]

    def add(self, entry: Entry) -> None:
        self._db.execute(
            "INSERT INTO markers VALUES (?, ?, ?, ?, ?)",
            (entry.id, entry.about.session_id, entry.stage, pack(entry.about), entry.began_in),
        )

    def silence(self, marker_id: str, session_id: str) -> None:
        """Makes sure that an id which has not fired never will."""
        self._db.execute(
            "INSERT OR IGNORE INTO markers (id, session_id, stage) VALUES (?, ?, 'skipped')",
            (marker_id, session_id),
        )

    def advance(self, marker_id: str, stage: Stage) -> None:
        self._db.execute("UPDATE markers SET stage = ? WHERE id = ?", (stage, marker_id))

    def note_skip(self, about: SessionInfo, reason: str, now: float) -> None:
        self._db.execute(
            "INSERT OR IGNORE INTO skips VALUES (?, ?, ?, ?, ?)",
            (about.marker_id, about.session_id, reason, now, pack(about)),
        )
