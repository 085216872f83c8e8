"""The index's tables. They are only a cache, so any doubt about them is raised as an error."""

import os
import sqlite3
from collections.abc import Collection, Iterator
from contextlib import AbstractContextManager, closing, contextmanager, suppress
from pathlib import Path

import msgspec
import stringzilla

from donewatch.catalog.outlines import Summary
from donewatch.claude import names
from donewatch.search import contents
from donewatch.search.contents import Contents, FileFacts

FORMAT = 4
"""Raise this when the tables change, or when the same bytes come to give other messages."""
FAULTS = (sqlite3.Error, TypeError, ValueError, msgspec.DecodeError)
"""What a database raises when it fails. A damaged row can give a value of any type."""
_LOCK_SECONDS = 10

# Paths are BLOBs, as a file name need not be UTF-8. `folded` comes before `text`, so that a scan need not
# read the latter. `ever_added` has a hash of the id of each session that may have left bytes in the file.
#
# SQLite does not notice damage inside a value, nor every lost row. So `facts`, `summary` and `text` begin
# with a checksum. `whole_checksum` is the sum of those of the path and the folded chunks, and
# `said_checksum` leaves out the tool calls.
_SCHEMA = f"""
PRAGMA page_size = 16384;
BEGIN IMMEDIATE;
CREATE TABLE IF NOT EXISTS files (
    id INTEGER PRIMARY KEY, path BLOB UNIQUE, said_checksum INTEGER, whole_checksum INTEGER,
    facts BLOB, summary BLOB
);
CREATE TABLE IF NOT EXISTS chunks (
    file INTEGER REFERENCES files ON DELETE CASCADE, is_tool_calls INTEGER, folded BLOB, text BLOB
);
CREATE INDEX IF NOT EXISTS chunks_of_file ON chunks (file);
CREATE TABLE IF NOT EXISTS ever_added (session INTEGER PRIMARY KEY);
PRAGMA user_version = {FORMAT};
COMMIT;
"""
_SETTINGS = "PRAGMA foreign_keys = ON; PRAGMA secure_delete = ON; PRAGMA synchronous = NORMAL"
_FACTS, _SUMMARY = msgspec.msgpack.Decoder(FileFacts), msgspec.msgpack.Decoder(Summary)


class Database:
    """One thread at a time may use it."""

    def __init__(self, file: Path | None) -> None:
        """With no file, it is a temporary one that has no name, and is gone when the process ends."""
        self._db = sqlite3.connect(
            file or "", timeout=_LOCK_SECONDS, isolation_level=None, check_same_thread=False
        )
        try:
            version = self._pragma("user_version")
            _require(version in (0, FORMAT))
            self._db.executescript(_SETTINGS if version else _SCHEMA + _SETTINGS)
            self._data_version = self._pragma("data_version")
        except BaseException:
            self.close()
            raise

    def reading(self) -> AbstractContextManager[None]:
        """No other command can change it inside this block."""
        return self._transaction("DEFERRED")

    def writing(self) -> AbstractContextManager[None]:
        return self._transaction("IMMEDIATE")

    def has_changed(self) -> bool:
        """Whether another command has written to it since the last call, or since it was opened."""
        before, self._data_version = self._data_version, self._pragma("data_version")
        return before != self._data_version

    def files(self) -> dict[str, FileFacts]:
        rows = self._db.execute("SELECT path, facts FROM files").fetchall()
        return {os.fsdecode(path): _FACTS.decode(_unsealed(facts, path)) for path, facts in rows}

    def summary(self, path: str) -> Summary:
        key = os.fsencode(path)
        (summary,) = self._db.execute("SELECT summary FROM files WHERE path = ?", (key,)).fetchone()
        return _SUMMARY.decode(_unsealed(summary, key))

    def words_in_files(self, words: list[bytes], *, with_tool_calls: bool) -> dict[str, set[bytes]]:
        """For each file that holds any of the folded words, those that it does."""
        query = "SELECT id, path, CASE WHEN ? THEN whole_checksum ELSE said_checksum END FROM files"
        rows = self._db.execute(query, (with_tool_calls,)).fetchall()
        paths = {file: path for file, path, _ in rows}
        remainders = {file: checksum - _checksum(path) for file, path, checksum in rows}
        words_found: dict[int, set[bytes]] = {}
        query = "SELECT file, folded FROM chunks WHERE ? OR NOT is_tool_calls"
        with closing(self._db.execute(query, (with_tool_calls,))) as chunks:
            for file, folded in chunks:
                _require(file in remainders)
                remainders[file] -= _checksum(folded)
                if found := [word for word in words if stringzilla.contains(folded, word)]:
                    words_found.setdefault(file, set()).update(found)
        _require(not any(remainders.values()))
        return {os.fsdecode(paths[file]): found for file, found in words_found.items()}

    def chunk_with(self, path: str, word: bytes, *, with_tool_calls: bool) -> str | None:
        """The first chunk that holds a folded word. What was said comes before the tool calls."""
        key = os.fsencode(path)
        query = "SELECT id, CASE WHEN ? THEN whole_checksum ELSE said_checksum END FROM files WHERE path = ?"
        file, remainder = self._db.execute(query, (with_tool_calls, key)).fetchone()
        query = "SELECT is_tool_calls, rowid, folded FROM chunks WHERE file = ? AND (? OR NOT is_tool_calls)"
        matches = []
        with closing(self._db.execute(query, (file, with_tool_calls))) as chunks:
            for is_tool_calls, chunk, folded in chunks:
                remainder -= _checksum(folded)
                if stringzilla.contains(folded, word):
                    matches.append((is_tool_calls, chunk))
        _require(remainder == _checksum(key))
        if not matches:
            return None
        (text,) = self._db.execute("SELECT text FROM chunks WHERE rowid = ?", (min(matches)[1],)).fetchone()
        return contents.decode(_unsealed(text, key))

    def add(self, path: str, file: Contents) -> None:
        """Call it inside `writing`."""
        key = os.fsencode(path)
        chunks = [(p, contents.encode(contents.decode(p.text).casefold())) for p in file.chunks]
        said = whole = _checksum(key)
        for chunk, folded in chunks:
            whole += (checksum := _checksum(folded))
            said += 0 if chunk.is_tool_calls else checksum
        facts, summary = (_sealed(msgspec.msgpack.encode(part), key) for part in (file.facts, file.summary))
        self._db.execute("DELETE FROM files WHERE path = ?", (key,))
        self._db.execute(
            "INSERT OR IGNORE INTO ever_added VALUES (?)", (_session_hash(names.session_id(path)),)
        )
        row = key, said, whole, facts, summary
        number = self._db.execute("INSERT INTO files VALUES (NULL, ?, ?, ?, ?, ?)", row).lastrowid
        rows = ((number, chunk.is_tool_calls, folded, _sealed(chunk.text, key)) for chunk, folded in chunks)
        self._db.executemany("INSERT INTO chunks VALUES (?, ?, ?, ?)", rows)

    def remove(self, paths: Collection[str]) -> None:
        if paths:
            with self.writing():
                self._db.executemany("DELETE FROM files WHERE path = ?", ((os.fsencode(p),) for p in paths))

    def ever_added(self, session_ids: Collection[str]) -> set[str]:
        """Those of the sessions that were added at some time, and have not been erased since."""
        added = set(self._db.execute("SELECT session FROM ever_added").fetchall()) if session_ids else set()
        return {session_id for session_id in session_ids if (_session_hash(session_id),) in added}

    def erase(self, session_ids: Collection[str]) -> None:
        """Leaves no byte of these sessions in the file."""
        with self.writing():
            for path in self.files():
                if names.session_id(path) in session_ids:
                    self._db.execute("DELETE FROM files WHERE path = ?", (os.fsencode(path),))
            self.words_in_files([], with_tool_calls=True)  # It raises if damage has kept a chunk from going.
        # `secure_delete` clears a row where it lies, but not the traces of it where it lay earlier.
        self._db.execute("VACUUM")
        with self.writing():
            hashes = ((_session_hash(session_id),) for session_id in session_ids)
            self._db.executemany("DELETE FROM ever_added WHERE session = ?", hashes)

    def close(self) -> None:
        with suppress(sqlite3.Error):
            self._db.close()

    @contextmanager
    def _transaction(self, kind: str) -> Iterator[None]:
        self._db.execute(f"BEGIN {kind}")
        with self._db:
            yield

    def _pragma(self, name: str) -> int:
        return int(self._db.execute(f"PRAGMA {name}").fetchone()[0])


def _require(is_sound: bool) -> None:
    if not is_sound:
        raise sqlite3.DatabaseError("the index is damaged")


def _checksum(data: bytes) -> int:
    return int(stringzilla.hash(data)) >> 24  # A sum of millions must fit into SQLite's integers.


def _session_hash(session_id: str) -> int:
    return int(stringzilla.hash(session_id)) >> 1  # SQLite's integers have a sign.


def _sealed(data: bytes, path: bytes) -> bytes:
    """The data after a checksum, which also tells whose it is."""
    return (_checksum(data) ^ _checksum(path)).to_bytes(8) + data


def _unsealed(sealed: bytes, path: bytes) -> bytes:
    _require(sealed == _sealed(data := sealed[8:], path))
    return data
