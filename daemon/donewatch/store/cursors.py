"""How far each transcript has been read, and since when each root is watched."""

import json
import os
import sqlite3
from collections.abc import Collection, Iterator
from typing import NamedTuple

import msgspec

from donewatch.transcript.session import Session

GONE_SECONDS = 30 * 86400
"""A vanished file's cursor is kept this long, in case it was moved or its disk comes back."""


class Baseline(msgspec.Struct, frozen=True):
    """The part of a file that was there before donewatch was. Its markers never fire."""

    size: int
    anchor: int | None
    first_start: bool


class Cursor(msgspec.Struct, omit_defaults=True):
    seen_at: float
    offset: int = 0
    """Always the start of a line."""
    anchor: int = 0
    """A hash of the bytes just before the offset. If they differ, the file was rewritten."""
    session: Session = msgspec.field(default_factory=Session)
    baseline: Baseline | None = None
    marker_read_at: float = 0
    maybe_edited: bool = False
    """It has changed without growing, perhaps before the anchor. `list` then reads it for itself."""

    def after_rewrite(self) -> "Cursor":
        session = self.session.after_rewrite(self.marker_read_at)
        return Cursor(self.seen_at, 0, 0, session, self.baseline, self.marker_read_at)


class StoredCursor(NamedTuple):
    cursor: Cursor
    stamp: int | None
    """The file's stamp when it was last read to its end."""


_DECODER = msgspec.json.Decoder(Cursor)


def _decode(data: bytes) -> Cursor:
    try:
        return _DECODER.decode(data)
    except (ValueError, msgspec.DecodeError) as error:
        raise sqlite3.DatabaseError("a stored cursor is unreadable") from error


def _paths_below(folder: bytes) -> tuple[bytes, bytes]:
    """All paths in a folder sort between these two, because "0" is the character after "/"."""
    return folder.rstrip(b"/") + b"/", folder.rstrip(b"/") + b"0"


class Cursors:
    def __init__(self, db: sqlite3.Connection) -> None:
        self._db = db

    def get(self, path: str) -> StoredCursor | None:
        row = self._db.execute(
            "SELECT cursor, stamp FROM files WHERE path = ? AND gone_at IS NULL", (os.fsencode(path),)
        ).fetchone()
        return StoredCursor(_decode(row[0]), row[1]) if row else None

    def of_session(self, session_id: str) -> dict[str, Cursor]:
        """Every cursor with this id by its path, those of vanished files too."""
        rows = self._db.execute("SELECT path, cursor FROM files WHERE session_id = ?", (session_id,))
        return {os.fsdecode(path): _decode(cursor) for path, cursor in rows}

    def folders_in(self, root: str) -> list[str]:
        """The project folders that have a cursor. It takes one step in the index for each of them."""
        start, end = _paths_below(os.fsencode(root))
        query = "SELECT min(path) FROM files WHERE path > ? AND path < ?"
        folders, after = [], start
        while path := self._db.execute(query, (after, end)).fetchone()[0]:
            folder = start + path[len(start) :].partition(b"/")[0]
            folders.append(os.fsdecode(folder))
            after = max(path, _paths_below(folder)[1])
        return folders

    def stamps_in(self, folder: str) -> dict[str, int | None]:
        start, end = _paths_below(os.fsencode(folder))
        rows = self._db.execute(
            "SELECT substr(path, ?), stamp FROM files WHERE path > ? AND path < ? AND gone_at IS NULL",
            (len(start) + 1, start, end),
        )
        return {os.fsdecode(name): stamp for name, stamp in rows if b"/" not in name}

    def finished(self) -> Iterator[tuple[str, int, Cursor]]:
        """The path, stamp and cursor of each file that was read to its end."""
        for path, stamp, cursor in self._db.execute(
            "SELECT path, stamp, cursor FROM files WHERE stamp IS NOT NULL"
        ):
            yield os.fsdecode(path), stamp, _decode(cursor)

    def save(self, path: str, session_id: str, cursor: Cursor, stamp: int | None) -> None:
        self._db.execute(
            "INSERT INTO files (path, session_id, cursor, stamp) VALUES (?1, ?2, ?3, ?4)"
            " ON CONFLICT (path) DO UPDATE SET cursor = ?3, stamp = ?4, gone_at = NULL",
            (os.fsencode(path), session_id, msgspec.json.encode(cursor), stamp),
        )

    def mark_gone(self, path: str, now: float) -> None:
        if self.get(path):
            self._db.execute("UPDATE files SET gone_at = ? WHERE path = ?", (now, os.fsencode(path)))

    def prune(self, now: float) -> None:
        self._db.execute("DELETE FROM files WHERE gone_at < ?", (now - GONE_SECONDS,))

    def watched_since(self) -> dict[str, float]:
        return {os.fsdecode(root): since for root, since in self._db.execute("SELECT path, since FROM roots")}

    def begin_watching(self, root: str, now: float) -> None:
        self._db.execute("INSERT INTO roots VALUES (?, ?)", (os.fsencode(root), now))

    def were_read_for(self, commands: Collection[str]) -> bool:
        row = self._db.execute("SELECT value FROM settings WHERE key = 'commands'").fetchone()
        return row is not None and row[0] == json.dumps(sorted(commands))

    def read_again_for(self, commands: Collection[str]) -> None:
        """Rewinds every file, since a session's state depends on which commands are markers."""
        for rowid, data in self._db.execute("SELECT rowid, cursor FROM files").fetchall():
            old = _decode(data)
            rewound = msgspec.json.encode(Cursor(old.seen_at, baseline=old.baseline))
            self._db.execute("UPDATE files SET cursor = ?, stamp = NULL WHERE rowid = ?", (rewound, rowid))
        self._db.execute("REPLACE INTO settings VALUES ('commands', ?)", (json.dumps(sorted(commands)),))
