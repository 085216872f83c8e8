"""The index's two tables. They are only a cache, so any fault in them is raised, and they are made anew."""

import os
import sqlite3
from collections.abc import Collection, Iterator, Mapping, Set
from contextlib import AbstractContextManager, contextmanager, suppress
from pathlib import Path
from typing import Any

import msgspec

from donewatch.catalog.outlines import Summary
from donewatch.search import chunks, tokens
from donewatch.search.chunks import Chunk
from donewatch.search.contents import Contents, FileFacts

FORMAT = 10
"""Raise this when the tables or the bookmarks change, or when the same bytes come to give other messages."""
FAULTS = (sqlite3.Error, TypeError, ValueError, LookupError)
"""What a database raises when it fails. A damaged row can give a value of any type."""
ENDLESS_WEIGHT = 1e12
"""In a field with this weight, one match scores the most that BM25 can give."""
_LOCK_SECONDS = 10
_CHUNKS_IN_A_FILE = 1 << 20
"""A chunk's id is its file's id times this, plus its number."""
_NEEDS_SCRUBBING = "PRAGMA application_id"
"""This number in the database's header is 1 while the file may hold traces of text that is to be gone."""

_FIELDS = Chunk.__struct_fields__
_SCHEMA = f"""
PRAGMA page_size = 16384;
BEGIN IMMEDIATE;
CREATE TABLE IF NOT EXISTS files (id INTEGER PRIMARY KEY, path, facts, edited, summary, bookmark);
-- Every search reads these two columns of all files, and must not wade through the others.
CREATE INDEX IF NOT EXISTS facts ON files (path, facts);
CREATE VIRTUAL TABLE IF NOT EXISTS chunks USING fts5(
    {", ".join(_FIELDS)}, messages UNINDEXED, tokenize = '{tokens.TOKENIZER}'
);
PRAGMA user_version = {FORMAT};
COMMIT;
"""
_SETTINGS = "PRAGMA secure_delete = ON; PRAGMA synchronous = NORMAL"
_ADD_CHUNK = f"INSERT INTO chunks (rowid, {', '.join(_FIELDS)}, messages) VALUES (?, {'?, ' * len(_FIELDS)}?)"
_FACTS, _SUMMARY = msgspec.msgpack.Decoder(FileFacts), msgspec.msgpack.Decoder(Summary)
_CHUNK = msgspec.msgpack.Decoder(Chunk)


class Database:
    """One thread at a time may use it, and only inside `reading` or `writing`."""

    def __init__(self, file: Path | None) -> None:
        """With no file, it is a temporary one that has no name, and is gone when the process ends."""
        self.is_temporary = file is None
        self.files: dict[str, FileFacts] = {}
        self._ids: dict[str, int] = {}
        self._paths: dict[int, str] = {}
        self._data_version = None
        self.was_changed_by_others = False
        """It is set when a transaction finds that another command has written. The caller clears it."""
        self._db = sqlite3.connect(
            file or "", timeout=_LOCK_SECONDS, isolation_level=None, check_same_thread=False
        )
        try:
            if (version := self._one("PRAGMA user_version")) not in (0, FORMAT):
                raise sqlite3.DatabaseError("the index has another format")
            self._db.executescript(_SETTINGS if version else _SCHEMA + _SETTINGS)
        except BaseException:
            self.close()
            raise

    def reading(self) -> AbstractContextManager[None]:
        """No other command can change it inside this block."""
        return self._transaction("DEFERRED")

    def writing(self) -> AbstractContextManager[None]:
        return self._transaction("IMMEDIATE")

    def summary(self, path: str) -> Summary:
        return _SUMMARY.decode(self._one("SELECT summary FROM files WHERE id = ?", self._ids[path]))

    def bookmark(self, path: str) -> bytes | None:
        file_id = self._ids.get(path)
        return self._one("SELECT bookmark FROM files WHERE id = ?", file_id) if file_id else None

    def with_an_edit(self, folded: str) -> Iterator[tuple[str]]:
        """The path of each transcript that edited a file whose path holds the text."""
        rows = self._db.execute("SELECT id FROM files WHERE instr(edited, ?)", (folded,))
        return ((self._paths[file_id],) for (file_id,) in rows)

    def chunks_of(self, path: str, start: int = 0) -> Iterator[Chunk]:
        query = "SELECT messages FROM chunks WHERE rowid BETWEEN ? AND ?"
        return (_CHUNK.decode(data) for (data,) in self._db.execute(query, self._chunk_ids(path, start)))

    def texts(self, among: Set[str] | None, *, with_tool_calls: bool) -> Iterator[tuple[str, int, bytes]]:
        """The path, the number and the folded text of each chunk of these files, or of all."""
        # FTS5 keeps its text in this plain table. Asked itself, it would load every column of each row.
        count = len(chunks.field_names(with_tool_calls=with_tool_calls))
        columns = ", ".join(f"CAST(c{number} AS BLOB)" for number in range(count))
        query = f"SELECT id, {columns} FROM chunks_content WHERE id BETWEEN ? AND ?"
        is_all = among is None or among >= self.files.keys()
        for ids in [(0, 1 << 62)] if is_all else map(self._chunk_ids, self.files.keys() & (among or ())):
            for chunk_id, *texts in self._db.execute(query, ids):
                yield *self._place_of(chunk_id), b"".join(texts)

    def strengths(self, match: str, weights: Mapping[str, float]) -> Iterator[tuple[str, int, float]]:
        """The path, the number and the strength of each chunk that FTS5 matches in the weighted fields.

        The strength is BM25 as a share of the most that the match could score, from 0 to 1. So it leaves out
        how rare the words are, which FTS5 would count by chunks, and in this database alone.
        """
        given = ", ".join(str(weights.get(name, 0)) for name in _FIELDS)
        endless = ", ".join(str(ENDLESS_WEIGHT) for _ in _FIELDS)
        query = f"SELECT rowid, bm25(chunks, {given}) / bm25(chunks, {endless}) FROM chunks(?)"
        for chunk_id, strength in self._db.execute(query, (f"{{{' '.join(weights)}}}: {match}",)).fetchall():
            yield *self._place_of(chunk_id), round(strength, 6)

    def add(self, path: str, contents: Contents) -> bool:
        """Replaces what it has of the file. Returns False if it has lost the reading that this continues."""
        if contents.continues and contents.continues != self.bookmark(path):
            return False
        if path in self._ids:
            # The first chunk does not count, since a title changes in a file that has only grown.
            start = min(contents.chunks.keys() - {0})
            if _words(self.chunks_of(path, start)) - _words(
                _CHUNK.decode(row[-1]) for row in contents.chunks.values()
            ):
                self.ask_for_scrubbing()  # Someone may have taken a secret out.
            self._db.execute("DELETE FROM chunks WHERE rowid BETWEEN ? AND ?", self._chunk_ids(path, start))
            self._db.execute("DELETE FROM chunks WHERE rowid = ?", self._chunk_ids(path)[:1])
        facts, summary = map(msgspec.msgpack.encode, (contents.facts, contents.summary))
        row = self._ids.get(path), os.fsencode(path), facts, contents.edited, summary, contents.bookmark
        file_id = self._db.execute("REPLACE INTO files VALUES (?, ?, ?, ?, ?, ?)", row).lastrowid or 0
        numbered = sorted(contents.chunks.items())
        self._db.executemany(_ADD_CHUNK, ((file_id * _CHUNKS_IN_A_FILE + n, *row) for n, row in numbered))
        self._note(file_id, path, contents.facts)
        return True

    def remove(self, paths: Collection[str]) -> None:
        for path in sorted(self._ids.keys() & paths, key=self._ids.__getitem__):
            self._db.execute("DELETE FROM chunks WHERE rowid BETWEEN ? AND ?", self._chunk_ids(path))
            self._db.execute("DELETE FROM files WHERE id = ?", (self._ids[path],))
            del self.files[path], self._paths[self._ids.pop(path)]

    def ask_for_scrubbing(self) -> None:
        self._db.execute(f"{_NEEDS_SCRUBBING} = 1")

    def scrub(self) -> None:
        """Clears the traces of what was removed, if that was asked for. Call it outside a transaction."""
        if not self._one(_NEEDS_SCRUBBING):
            return
        with self.writing():
            self._db.execute("INSERT INTO chunks (chunks) VALUES ('optimize')")  # It keeps words till then.
            data_version = self._data_version
        # `secure_delete` clears a row where it lies, but not the traces of it where it lay earlier.
        self._db.execute("VACUUM")
        with self.writing():
            if self._data_version == data_version:  # Otherwise another command may have asked since.
                self._db.execute(f"{_NEEDS_SCRUBBING} = 0")

    def check(self) -> None:
        """Raises if SQLite finds damage. It reads the whole database."""
        if self._one("PRAGMA integrity_check") != "ok":
            raise sqlite3.DatabaseError("the index is damaged")

    def close(self) -> None:
        with suppress(sqlite3.Error):
            self._db.close()

    @contextmanager
    def _transaction(self, kind: str) -> Iterator[None]:
        self._db.execute(f"BEGIN {kind}")
        with self._db:
            before, self._data_version = self._data_version, self._one("PRAGMA data_version")
            if before != self._data_version:
                self.files, self._ids, self._paths, self.was_changed_by_others = {}, {}, {}, True
                for file_id, path, facts in self._db.execute("SELECT id, path, facts FROM files"):
                    self._note(file_id, os.fsdecode(path), _FACTS.decode(facts))
            yield

    def _note(self, file_id: int, path: str, facts: FileFacts) -> None:
        self.files[path], self._ids[path], self._paths[file_id] = facts, file_id, path

    def _chunk_ids(self, path: str, start: int = 0) -> tuple[int, int]:
        """The lowest and the highest id that the file's chunks can have, from the number `start` on."""
        first = self._ids[path] * _CHUNKS_IN_A_FILE
        return first + start, first + _CHUNKS_IN_A_FILE - 1

    def _place_of(self, chunk_id: int) -> tuple[str, int]:
        return self._paths[chunk_id // _CHUNKS_IN_A_FILE], chunk_id % _CHUNKS_IN_A_FILE

    def _one(self, query: str, *parameters: int) -> Any:
        return self._db.execute(query, parameters).fetchone()[0]


def _words(some: Iterator[Chunk]) -> set[str]:
    fields = (texts for chunk in some for texts in msgspec.structs.astuple(chunk))
    return {word for texts in fields for word in " ".join(texts).split()}
