"""How far each transcript has been read, and since when each root is watched."""

import os
import sqlite3
from collections.abc import Collection
from typing import NamedTuple

import msgspec

from donewatch.sessions.session import Session
from donewatch.state.database import Queries, Settings

READER_VERSION = 6
"""Raise this when the same bytes come to give another `Session`. Every file is then read once more."""
GONE_SECONDS = 30 * 86400
"""A vanished file's cursor is kept this long, in case it was moved or its disk comes back."""


class Baseline(msgspec.Struct, frozen=True):
    """The part of a file in which nothing is new, such as what was there before donewatch was."""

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
    """The file has changed without growing, perhaps before the anchor. `list` then reads it for itself."""
    is_rewound: bool = False
    """The offset was set back to 0 on purpose, so `session` says nothing until the file is read again."""

    def rewound(self) -> "Cursor":
        """A cursor at the start, without the session's text. What was read becomes its baseline."""
        baseline = self.baseline or (
            Baseline(self.offset, self.anchor, first_start=False) if self.offset else None
        )
        session = Session(typed_at=self.session.typed_at)
        return Cursor(self.seen_at, 0, 0, session, baseline, self.marker_read_at, is_rewound=True)

    def after_rewrite(self) -> "Cursor":
        session = self.session.after_rewrite(self.marker_read_at)
        return Cursor(self.seen_at, 0, 0, session, self.baseline, self.marker_read_at)


class StoredCursor(NamedTuple):
    cursor: Cursor
    stamp: int | None
    """The file's stamp when it was last read to its end."""


_DECODER = msgspec.json.Decoder(Cursor)


def _decode(data: bytes) -> Cursor | None:
    """A row that cannot be read counts as missing, which only means that its file is read again."""
    try:
        return _DECODER.decode(data)
    except (TypeError, ValueError, msgspec.DecodeError):
        return None


def _paths_below(folder: bytes) -> tuple[bytes, bytes]:
    """All paths in a folder sort between these two, because "0" is the character after "/"."""
    return folder.rstrip(b"/") + b"/", folder.rstrip(b"/") + b"0"


class Cursors(Queries):
    def __init__(self, db: sqlite3.Connection) -> None:
        super().__init__(db)
        self._settings = Settings(db)

    def get(self, path: str) -> StoredCursor | None:
        row = self._db.execute(
            "SELECT CAST(cursor AS BLOB), stamp FROM files WHERE path = ? AND gone_at IS NULL",
            (os.fsencode(path),),
        ).fetchone()
        return StoredCursor(cursor, row[1]) if row and (cursor := _decode(row[0])) else None

    def if_unchanged(self, path: str, stamp: int | None) -> Cursor | None:
        """The cursor of a file that had this stamp when it was last read to its end."""
        stored = self.get(path)
        return stored.cursor if stored and stamp is not None and stored.stamp == stamp else None

    def of_session(self, session_id: str) -> dict[str, Cursor]:
        """Every cursor with this id by its path, those of vanished files too."""
        rows = self._db.execute(
            "SELECT path, CAST(cursor AS BLOB) FROM files WHERE session_id = ?", (session_id,)
        )
        return {os.fsdecode(path): cursor for path, data in rows if (cursor := _decode(data))}

    def folders_in(self, root: str) -> list[str]:
        """The project folders that have a cursor. It takes one step in the index for each of them."""
        start, end = _paths_below(os.fsencode(root))
        query = "SELECT min(path) FROM files WHERE path > ? AND path < ?"
        folders, after = [], start
        while path := self._value(bytes, query, after, end):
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

    def save(self, path: str, session_id: str, cursor: Cursor, stamp: int | None) -> None:
        self._db.execute(
            "INSERT INTO files (path, session_id, cursor, stamp) VALUES (?1, ?2, ?3, ?4)"
            " ON CONFLICT (path) DO UPDATE SET cursor = ?3, stamp = ?4, gone_at = NULL",
            (os.fsencode(path), session_id, msgspec.json.encode(cursor), stamp),
        )

    def mark_unread(self, session_id: str) -> None:
        self._db.execute("UPDATE files SET stamp = NULL WHERE session_id = ?", (session_id,))

    def mark_gone(self, path: str, now: float) -> None:
        row = "path = ? AND gone_at IS NULL"
        # Any update begins a transaction, so look first.
        if self._value(int, f"SELECT 1 FROM files WHERE {row}", os.fsencode(path)):
            self._db.execute(f"UPDATE files SET gone_at = ? WHERE {row}", (now, os.fsencode(path)))

    def prune(self, now: float) -> None:
        self._db.execute("DELETE FROM files WHERE gone_at < ?", (now - GONE_SECONDS,))

    def watched_since(self) -> dict[str, float]:
        return {os.fsdecode(root): since for root, since in self._db.execute("SELECT path, since FROM roots")}

    def begin_watching(self, root: str, now: float) -> None:
        self._db.execute("INSERT INTO roots VALUES (?, ?)", (os.fsencode(root), now))

    def note_configured(self, roots: Collection[str]) -> None:
        """Forgets the roots that have left the config, so that they are new if they come back."""
        for root in set(self._settings.get("configured roots") or ()).difference(roots):
            self._db.execute("DELETE FROM roots WHERE path = ?", (os.fsencode(root),))
        self._settings.set("configured roots", sorted(roots))

    def were_read_for(self, commands: Collection[str]) -> bool:
        """Whether the stored sessions are what this version would make of the files, with these commands."""
        return bool(
            self._settings.get("commands") == sorted(commands)
            and self._settings.get("reader") == READER_VERSION
        )

    def rewind_if_outdated(self, commands: Collection[str], exclude: Collection[str]) -> None:
        """Has every file read again if its cursor may be wrong, or may hold text that is now excluded."""
        scope = {"exclude": sorted(exclude)}
        if self.were_read_for(commands) and self._settings.get("scope") == scope:
            return
        for (rowid,) in self._db.execute("SELECT rowid FROM files").fetchall():
            if old := self._value(_decode, "SELECT CAST(cursor AS BLOB) FROM files WHERE rowid = ?", rowid):
                cursor = old.rewound()
                cursor.session = old.session.before_rereading()
                update = "UPDATE files SET cursor = ?, stamp = NULL WHERE rowid = ?"
                self._db.execute(update, (msgspec.json.encode(cursor), rowid))
        self._settings.set("commands", sorted(commands))
        self._settings.set("scope", scope)
        self._settings.set("reader", READER_VERSION)
