"""The index's SQLite file. It is only a cache, so any doubt about it is raised as an error."""

import os
import sqlite3
import time
from collections.abc import Iterable, Iterator
from contextlib import closing, suppress
from pathlib import Path
from typing import NamedTuple

import msgspec
import stringzilla

from donewatch.claude import names
from donewatch.commands.catalog.index import contents
from donewatch.commands.catalog.index.contents import Contents
from donewatch.commands.catalog.stored import Summary
from donewatch.common import places

FORMAT = 1
"""Raise this when the tables change, or when the same bytes come to give other messages."""
_LOCK_SECONDS = 10
_COMMIT_SECONDS = 0.5
"""A build that is interrupted loses at most this much of its work."""

# `folded` comes before `text`, so that a scan need not read the latter. Paths are BLOBs, as a file name need
# not be UTF-8. The checksums find the damage inside a value, which SQLite does not.
_SCHEMA = f"""
PRAGMA page_size = 16384;
BEGIN IMMEDIATE;
CREATE TABLE IF NOT EXISTS files (
    id INTEGER PRIMARY KEY AUTOINCREMENT, path BLOB UNIQUE, stamp INTEGER, lacks_text INTEGER,
    checksum INTEGER, summary BLOB
);
CREATE TABLE IF NOT EXISTS pieces (
    file INTEGER REFERENCES files ON DELETE CASCADE, is_tool_calls INTEGER,
    checksum INTEGER, folded BLOB, text BLOB
);
CREATE INDEX IF NOT EXISTS pieces_of_file ON pieces (file);
CREATE TABLE IF NOT EXISTS excluded (session_id TEXT PRIMARY KEY);
PRAGMA user_version = {FORMAT};
COMMIT;
"""
_SUMMARY = msgspec.msgpack.Decoder(Summary)


class Known(NamedTuple):
    stamp: int | None
    lacks_text: bool


class Database:
    """One thread at a time may use it."""

    def __init__(self, file: Path | None) -> None:
        """With no file, it is a temporary one that has no name, and is gone when the process ends."""
        if file:
            places.make_private_folder(file.parent)
            if not file.exists():  # Closing a descriptor of an open database would drop SQLite's locks on it.
                os.close(places.open_private(str(file), os.O_CREAT | os.O_WRONLY))
        self._db = sqlite3.connect(
            file or "", _LOCK_SECONDS, isolation_level="IMMEDIATE", check_same_thread=False
        )
        self._committed_at = time.monotonic()
        version = self._db.execute("PRAGMA user_version").fetchone()[0]
        if version not in (0, FORMAT):
            raise sqlite3.DatabaseError("it has another format")
        if version == 0:
            self._db.executescript(_SCHEMA)
        self._db.executescript(
            "PRAGMA foreign_keys = ON; PRAGMA secure_delete = ON; PRAGMA synchronous = NORMAL"
        )

    def files(self) -> dict[str, Known]:
        rows = self._db.execute("SELECT CAST(path AS BLOB), stamp, lacks_text FROM files")
        return {os.fsdecode(path): Known(stamp, lacks_text) for path, stamp, lacks_text in rows}

    def summary(self, path: str) -> Summary | None:
        query = "SELECT checksum, summary FROM files WHERE path = ?"
        row = self._db.execute(query, (os.fsencode(path),)).fetchone()
        return _SUMMARY.decode(_checked(*row)) if row else None

    def excluded_sessions(self) -> set[str]:
        return {session_id for (session_id,) in self._db.execute("SELECT session_id FROM excluded")}

    def matches(self, words: list[bytes], *, with_tool_calls: bool) -> Iterator[tuple[str, bytes]]:
        """The path of a file, and one of the folded words that it holds, for every such pair."""
        query = """SELECT (SELECT path FROM files WHERE id = file), checksum, folded FROM pieces
            WHERE ? OR NOT is_tool_calls"""
        with closing(self._db.execute(query, (with_tool_calls,))) as rows:
            for path, checksum, folded in rows:
                _checked(checksum if path else None, folded)
                yield from ((os.fsdecode(path), word) for word in words if stringzilla.contains(folded, word))

    def piece_with(self, path: str, word: bytes, *, with_tool_calls: bool) -> str | None:
        """The first piece that holds a folded word. What was said comes before the tool calls."""
        query = """SELECT text, checksum FROM pieces WHERE file = (SELECT id FROM files WHERE path = ?)
            AND (? OR NOT is_tool_calls) AND instr(folded, ?) ORDER BY is_tool_calls, rowid LIMIT 1"""
        if not (row := self._db.execute(query, (os.fsencode(path), with_tool_calls, word)).fetchone()):
            return None
        text = contents.decode(row[0])
        _checked(row[1], contents.encode(text.casefold()))
        return text

    def add(self, path: str, stamp: int | None, found: Contents) -> None:
        self.remove([path])
        summary = msgspec.msgpack.encode(found.summary)
        row = os.fsencode(path), stamp, found.lacks_text, _checksum(summary), summary
        file = self._db.execute("INSERT INTO files VALUES (NULL, ?, ?, ?, ?, ?)", row).lastrowid
        for piece in found.pieces:
            folded = contents.encode(contents.decode(piece.text).casefold())
            values = file, piece.is_tool_calls, _checksum(folded), folded, piece.text
            self._db.execute("INSERT INTO pieces VALUES (?, ?, ?, ?, ?)", values)
        if time.monotonic() > self._committed_at + _COMMIT_SECONDS:
            self.commit()

    def remove(self, paths: Iterable[str]) -> None:
        for path in paths:
            self._db.execute("DELETE FROM files WHERE path = ?", (os.fsencode(path),))

    def note_excluded(self, session_id: str) -> None:
        self._db.execute("INSERT OR IGNORE INTO excluded VALUES (?)", (session_id,))

    def erase(self, session_id: str) -> None:
        self.remove(path for path in self.files() if names.session_id(path) == session_id)
        self.commit()
        self._db.execute("VACUUM")

    def commit(self) -> None:
        self._db.commit()
        self._committed_at = time.monotonic()

    def close(self) -> None:
        with suppress(sqlite3.Error):
            self._db.close()


def _checksum(data: bytes) -> int:
    return int(stringzilla.hash(data)) >> 1


def _checked(checksum: int | None, data: object) -> bytes:
    if not isinstance(data, bytes) or checksum != _checksum(data):
        raise sqlite3.DatabaseError("it is damaged")
    return data
