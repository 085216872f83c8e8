"""What the state remembers about copies. It saves reading and shows a loss, but never proves a copy."""

import os
from collections.abc import Iterator
from typing import NamedTuple

from donewatch.state.database import Queries


class Extent(NamedTuple):
    """How much of a session an archive holds."""

    archive: str
    size: int
    """Of the transcript."""
    total: int
    """Its files there have at least this many bytes between them."""


class Copies(Queries):
    def note(self, session_id: str, extent: Extent) -> None:
        """An archive never shrinks, so the largest figures stay."""
        key = session_id, os.fsencode(extent.archive)
        query = "SELECT size, total FROM copied WHERE session_id = ? AND archive = ?"
        known = self._db.execute(query, key).fetchone()
        most = tuple(map(max, extent[1:], known or (0, 0)))
        if most != known:
            self._db.execute("REPLACE INTO copied VALUES (?, ?, ?, ?)", (*key, *most))

    def size_in(self, archive: str, session_id: str) -> int | None:
        query = "SELECT size FROM copied WHERE session_id = ? AND archive = ?"
        return self._value(int, query, session_id, os.fsencode(archive))

    def extents(self) -> Iterator[tuple[str, Extent]]:
        for session_id, archive, size, total in self._db.execute("SELECT * FROM copied"):
            yield session_id, Extent(os.fsdecode(archive), size, total)

    def drop(self, session_id: str) -> None:
        self._db.execute("DELETE FROM copied WHERE session_id = ?", (session_id,))

    def fingerprint(self, session_id: str) -> int | None:
        """As of the session's last comparison, if it was owed no copy then."""
        return self._value(int, "SELECT fingerprint FROM compared WHERE session_id = ?", session_id)

    def save_fingerprint(self, session_id: str, fingerprint: int) -> None:
        self._db.execute("REPLACE INTO compared VALUES (?, ?)", (session_id, fingerprint))

    def prune(self) -> None:
        known = "SELECT session_id FROM files UNION SELECT session_id FROM copied"
        self._db.execute(f"DELETE FROM compared WHERE session_id NOT IN ({known})")
