"""The index's tables. They are only a cache, so any doubt about them is raised as an error."""

import os
import sqlite3
import zlib
from collections.abc import Collection, Iterator, Mapping, Set
from contextlib import AbstractContextManager, closing, contextmanager, suppress
from pathlib import Path
from typing import Any

import msgspec

from donewatch.catalog.outlines import Summary
from donewatch.search import tokens
from donewatch.search.chunks import Chunk
from donewatch.search.contents import Contents, FileFacts
from donewatch.sessions.activity import Activity

FORMAT = 7
"""Raise this when the tables or the bookmarks change, or when the same bytes come to give other messages."""
FAULTS = (sqlite3.Error, TypeError, ValueError, KeyError)
"""What a database raises when it fails. A damaged row can give a value of any type."""
ENDLESS_WEIGHT = 1e12
"""In a field with this weight, one match scores the most that BM25 can give."""
_LOCK_SECONDS = 10
_CHUNKS_IN_A_FILE = 1 << 20
"""A chunk's id is its file's id times this, plus its number."""

# SQLite does not notice damage inside a value, so each value is stored with a checksum that includes its id.
# Values that a search scans have tables of their own, so that it reads nothing else.
_WORDS = ("said_words", "tool_words")
_OF_A_FILE, _OF_A_CHUNK = ("facts", "summaries", "activities", "bookmarks"), ("chunks", *_WORDS)
_VALUES = _OF_A_FILE + _OF_A_CHUNK
_COLUMNS = ", ".join(Chunk.__struct_fields__)
_SCHEMA = f"""
PRAGMA page_size = 16384;
BEGIN IMMEDIATE;
{"".join(f"CREATE TABLE IF NOT EXISTS {name} (id INTEGER PRIMARY KEY, checksum, data);" for name in _VALUES)}
CREATE VIRTUAL TABLE IF NOT EXISTS ranking USING fts5(
    {_COLUMNS}, content = '', tokenize = '{tokens.TOKENIZER}'
);
-- It has a row while the file may hold traces of text that is to be gone.
CREATE TABLE IF NOT EXISTS needs_scrubbing (id INTEGER PRIMARY KEY);
PRAGMA user_version = {FORMAT};
COMMIT;
"""
_SETTINGS = "PRAGMA secure_delete = ON; PRAGMA synchronous = NORMAL"
_RANKING_VALUES = ", ".join("?" * (1 + len(Chunk.__struct_fields__)))
_FACTS = msgspec.msgpack.Decoder(tuple[bytes, FileFacts])
_SUMMARY, _CHUNK = msgspec.msgpack.Decoder(Summary), msgspec.msgpack.Decoder(Chunk)
_ACTIVITY = msgspec.msgpack.Decoder(Activity)


class Database:
    """One thread at a time may use it, and only inside `reading` or `writing`."""

    def __init__(self, file: Path | None) -> None:
        """With no file, it is a temporary one that has no name, and is gone when the process ends."""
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
            version = self._one("PRAGMA user_version")
            _require(version in (0, FORMAT))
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
        return _SUMMARY.decode(self._value("summaries", self._ids[path]))

    def activity(self, path: str) -> Activity:
        return _ACTIVITY.decode(self._value("activities", self._ids[path]))

    def bookmark(self, path: str) -> bytes | None:
        return (self._value("bookmarks", self._ids[path]) or None) if path in self._ids else None

    def chunk(self, path: str, number: int) -> Chunk:
        return _CHUNK.decode(self._value("chunks", self._ids[path] * _CHUNKS_IN_A_FILE + number))

    def words(self, among: Set[str] | None, *, with_tool_calls: bool) -> Iterator[tuple[str, int, bytes]]:
        """The path, the number and the distinct words of each chunk of these files, or of all."""
        paths = self.files.keys() if among is None else among & self.files.keys()
        expected = sum(self.files[path].chunk_count for path in paths)
        some = ", ".join(str(self._ids[path]) for path in paths) if len(paths) < len(self.files) else None
        # SQLite reads a value only if its row is chosen.
        condition = "" if some is None else f"WHERE id / {_CHUNKS_IN_A_FILE} IN ({some})"
        for table in _WORDS if with_tool_calls else _WORDS[:1]:
            seen = 0
            for chunk_id, words in self._values(table, condition):
                file_id, number = divmod(chunk_id, _CHUNKS_IN_A_FILE)
                seen += 1
                yield self._paths[file_id], number, words
            _require(seen == expected)

    def strengths(self, match: str, weights: Mapping[str, float]) -> Iterator[tuple[str, int, float]]:
        """The path, the number and the strength of each chunk that FTS5 matches in the weighted fields.

        The strength is BM25 as a share of the most that the match could score, from 0 to 1. So it leaves out
        how rare the words are, which FTS5 would count by chunks, and in this database alone.
        """
        given = ", ".join(str(weights.get(name, 0)) for name in Chunk.__struct_fields__)
        endless = ", ".join(str(ENDLESS_WEIGHT) for _ in Chunk.__struct_fields__)
        query = f"SELECT rowid, bm25(ranking, {given}) / bm25(ranking, {endless}) FROM ranking(?)"
        for chunk_id, strength in self._db.execute(query, (f"{{{' '.join(weights)}}}: {match}",)).fetchall():
            file_id, number = divmod(chunk_id, _CHUNKS_IN_A_FILE)
            yield self._paths[file_id], number, round(strength, 6)

    def add(self, path: str, contents: Contents) -> bool:
        """Replaces what it has of the file. Returns False if it has lost the reading that this continues."""
        if contents.continues and contents.continues != self.bookmark(path):
            return False
        if earlier := self.files.get(path):
            if not contents.continues and self._loses_words(path, contents):
                self.ask_for_scrubbing()  # Someone may have taken a secret out.
            kept = range(1, min(contents.chunks.keys() - {0}))
            self._remove_chunks(path, [n for n in range(earlier.chunk_count) if n not in kept])
        file_id = self._ids.get(path) or self._one("SELECT coalesce(max(id), 0) + 1 FROM facts")
        self._store("facts", file_id, msgspec.msgpack.encode((os.fsencode(path), contents.facts)))
        self._store("summaries", file_id, msgspec.msgpack.encode(contents.summary))
        self._store("activities", file_id, msgspec.msgpack.encode(contents.activity))
        self._store("bookmarks", file_id, contents.bookmark or b"")
        for number, chunk in sorted(contents.chunks.items()):
            chunk_id = file_id * _CHUNKS_IN_A_FILE + number
            self._store("chunks", chunk_id, chunk.encoded)
            self._store("said_words", chunk_id, chunk.said_words)
            self._store("tool_words", chunk_id, chunk.tool_words)
            insert = f"INSERT INTO ranking (rowid, {_COLUMNS}) VALUES ({_RANKING_VALUES})"
            self._db.execute(insert, (chunk_id, *chunk.for_ranking))
        self._note(file_id, path, contents.facts)
        return True

    def remove(self, paths: Collection[str]) -> None:
        for path in sorted(self._ids.keys() & paths, key=self._ids.__getitem__):
            self._remove_chunks(path, range(self.files.pop(path).chunk_count))
            del self._paths[file_id := self._ids.pop(path)]
            self._delete(_OF_A_FILE, file_id)

    def ask_for_scrubbing(self) -> None:
        self._db.execute("INSERT OR IGNORE INTO needs_scrubbing VALUES (1)")

    def scrub(self) -> None:
        """Clears the traces of what was removed, if that was asked for. Call it outside a transaction."""
        if not self._one("SELECT count(*) FROM needs_scrubbing"):
            return
        with self.writing():
            expected = sum(facts.chunk_count for facts in self.files.values())
            _require(self._one("SELECT count(*) FROM chunks") == expected)  # Damage can leave one behind.
            self._db.execute("INSERT INTO ranking (ranking) VALUES ('optimize')")  # It keeps words till then.
            data_version = self._data_version
        # `secure_delete` clears a row where it lies, but not the traces of it where it lay earlier.
        self._db.execute("VACUUM")
        with self.writing():
            if self._data_version == data_version:  # Otherwise another command may have asked since.
                self._db.execute("DELETE FROM needs_scrubbing")

    def close(self) -> None:
        with suppress(sqlite3.Error):
            self._db.close()

    @contextmanager
    def _transaction(self, kind: str) -> Iterator[None]:
        self._db.execute(f"BEGIN {kind}")
        with self._db:
            before, self._data_version = self._data_version, self._one("PRAGMA data_version")
            if before != self._data_version:
                self._load_files()
            yield

    def _load_files(self) -> None:
        self.files, self._ids, self._paths = {}, {}, {}
        self.was_changed_by_others = True
        for file_id, data in self._values("facts"):
            path, facts = _FACTS.decode(data)
            self._note(file_id, os.fsdecode(path), facts)

    def _note(self, file_id: int, path: str, facts: FileFacts) -> None:
        self.files[path], self._ids[path], self._paths[file_id] = facts, file_id, path

    def _loses_words(self, path: str, contents: Contents) -> bool:
        """The first chunk does not count, since a title changes in a file that has only grown."""
        earlier, first_id = self.files[path], self._ids[path] * _CHUNKS_IN_A_FILE
        words = {
            word
            for new in contents.chunks.values()
            for word in (new.said_words + b" " + new.tool_words).split()
        }
        old = (self._value(table, first_id + n) for n in range(1, earlier.chunk_count) for table in _WORDS)
        return contents.facts.size < earlier.size or not all(words.issuperset(each.split()) for each in old)

    def _remove_chunks(self, path: str, numbers: Collection[int]) -> None:
        for number in numbers:
            chunk_id = self._ids[path] * _CHUNKS_IN_A_FILE + number
            # The full-text table has no copy of the text, so it must be told which words to take out.
            delete = f"INSERT INTO ranking (ranking, rowid, {_COLUMNS}) VALUES ('delete', {_RANKING_VALUES})"
            self._db.execute(delete, (chunk_id, *self.chunk(path, number).for_ranking()))
            self._delete(_OF_A_CHUNK, chunk_id)

    def _store(self, table: str, row_id: int, data: bytes) -> None:
        self._db.execute(f"REPLACE INTO {table} VALUES (?, ?, ?)", (row_id, zlib.crc32(data) ^ row_id, data))

    def _delete(self, tables: Collection[str], row_id: int) -> None:
        for table in tables:
            self._db.execute(f"DELETE FROM {table} WHERE id = ?", (row_id,))

    def _value(self, table: str, row_id: int) -> bytes:
        return dict(self._values(table, "WHERE id = ?", row_id))[row_id]

    def _values(self, table: str, condition: str = "", *parameters: int) -> Iterator[tuple[int, bytes]]:
        with closing(self._db.execute(f"SELECT * FROM {table} {condition}", parameters)) as rows:
            for row_id, checksum, data in rows:
                _require(zlib.crc32(data) ^ row_id == checksum)
                yield row_id, data

    def _one(self, query: str) -> Any:
        return self._db.execute(query).fetchone()[0]


def _require(is_sound: bool) -> None:
    if not is_sound:
        raise sqlite3.DatabaseError("the index is damaged")
