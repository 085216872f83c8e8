"""Reads from one file all that the index keeps of it. It is made of the same messages as `show`."""

import os
import pickle
import time
import zlib
from collections.abc import Iterable
from contextlib import suppress
from functools import partial
from typing import BinaryIO, NamedTuple

import msgspec

from donewatch.catalog.outlines import Summary, opening_of, skipped_line
from donewatch.claude import names, parser, reading, remainders, subagents
from donewatch.claude.entries import LEFT_OUT, TOO_LONG, Entry, Message, Unreadable, flat_map
from donewatch.claude.lines import EVERY_LINE, Line
from donewatch.disk import files
from donewatch.notes.inline import name_of_pull_request
from donewatch.search import chunks
from donewatch.search.chunks import Chunk, ChunkRow
from donewatch.search.word import fold
from donewatch.sessions import describe
from donewatch.sessions.activity import Activity
from donewatch.sessions.conversation import Conversation
from donewatch.sessions.transcript import Transcript
from donewatch.text import clean

_LEAST_BYTES_FOR_A_BOOKMARK = 1 << 21
"""A smaller file is read whole in a few hundredths of a second, and its bookmark would double its index."""


class FileFacts(msgspec.Struct, array_like=True, gc=False):
    """What every search needs to know of every file."""

    stamp: int | None
    """None if the file was so fresh that a further change might have left its stamp as it was."""
    read_at: float
    first_prompt_at: float
    last_prompt_at: float
    directories: tuple[str, ...]
    """Where it began, was prompted and was marked."""
    lacks_text: bool
    """A message was too long to read."""


class Contents(NamedTuple):
    facts: FileFacts
    summary: Summary
    edited: str
    """The folded paths of the files that it edited, one to a line."""
    chunks: dict[int, ChunkRow]
    """By their numbers. Those that an earlier reading has given for good are not among them."""
    continues: bytes | None
    """The bookmark of that earlier reading."""
    bookmark: bytes | None
    """It lets a later reading go on where this one stopped."""


def read(path: str, commands: tuple[str, ...], bookmark: bytes | None) -> Contents:
    """Goes on from the bookmark if the file has only grown since. Otherwise it reads all of the file."""
    with files.opened(path) as file:
        read_at, status = time.time(), os.fstat(file.fileno())
        of_subagents = subagents.files_beside(path)
        is_steady = all(map(_is_steady, (status, *of_subagents.values())))
        stamp = stamp_of(status, of_subagents) if is_steady else None
        reader = _reader_at(bookmark)
        if reader is None or not reader.can_go_on(file, status):
            reader, bookmark = _Reader(path, commands), None
        reader.read_whole_lines(file, status)
        is_large = status.st_size >= _LEAST_BYTES_FOR_A_BOOKMARK
        next_bookmark = zlib.compress(pickle.dumps(reader, 5), 0) if is_large else None
        summary = reader.finish(file, subagents.typed_in(of_subagents))
    session, prompts = reader.transcript.session, reader.activity.prompt_times() or [0]
    facts = FileFacts(
        stamp, read_at, min(prompts), max(prompts), tuple(session.directories), reader.lacks_text
    )
    rows = {number: chunk.as_row() for number, chunk in reader.new_chunks.items()}
    return Contents(
        facts, summary, fold(clean("\n".join(sorted(reader.edited)))), rows, bookmark, next_bookmark
    )


def stamp_of(status: os.stat_result, of_subagents: files.Found) -> int:
    """What the user has said to a subagent is kept with the transcript, so it counts as a change of that."""
    return hash(frozenset(map(files.stamp, (status, *of_subagents.values()))))


def _reader_at(bookmark: bytes | None) -> "_Reader | None":
    """Only the user can write to the cache, and zlib notices damage. So this code has made the pickle."""
    with suppress(zlib.error, TypeError):
        reader: _Reader = pickle.loads(zlib.decompress(bookmark or b""))
        return reader
    return None


def _is_steady(status: os.stat_result) -> bool:
    """Whether a change from now on must give another stamp. One within the same tick of the clock may not."""
    grain = files.CLOCK_GRAIN if status.st_ctime_ns % 10**9 else files.COARSEST_CLOCK
    return abs(time.time() - status.st_ctime) > grain + files.CLOCK_GRAIN


class _Reader:
    """Follows a file in one pass. Pickled after the last whole line, it is the bookmark."""

    def __init__(self, path: str, commands: tuple[str, ...]) -> None:
        self.transcript = Transcript(
            names.session_id(path), commands, has_record=partial(reading.has_record, path)
        )
        self.activity = Activity()
        self.new_chunks: dict[int, Chunk] = {}
        self.lacks_text, self.edited = False, set[str]()
        self._path, self._session_id, self._commands = path, names.session_id(path), commands
        self._conversation = Conversation()
        self._skipped: Unreadable | None = None
        self._open_chunk, self._open_number, self._open_length = Chunk(), 1, 0
        self._offset = self._checksum = self._inode = self._size = self._stamp = 0

    def __getstate__(self) -> dict[str, object]:
        return self.__dict__ | {"new_chunks": {}}  # The index has them.

    def can_go_on(self, file: BinaryIO, status: os.stat_result) -> bool:
        has_grown = status.st_ino == self._inode and status.st_size > self._size
        seems_unchanged = files.stamp(status) == self._stamp
        return (has_grown or seems_unchanged) and _checksum(file, 0, self._offset) == self._checksum

    def read_whole_lines(self, file: BinaryIO, status: os.stat_result) -> None:
        start, self._offset = self._offset, max(self._offset, reading.whole_lines_size(file, status.st_size))
        self._inode, self._size, self._stamp = status.st_ino, status.st_size, files.stamp(status)
        if status.st_size >= _LEAST_BYTES_FOR_A_BOOKMARK:
            self._checksum = _checksum(file, start, self._offset, self._checksum)
        for line in reading.lines(file, EVERY_LINE, start, self._offset):
            self._take(line)

    def finish(self, file: BinaryIO, asides: list[Entry]) -> Summary:
        """Adds what a later reading may revise: an unfinished line, the newest messages, and the asides."""
        skipped = self._skipped  # The client may be writing that line right now, so it is not named.
        for line in reading.lines(file, EVERY_LINE, self._offset):
            self._take(line)
        self._add(flat_map(self._conversation.add, [*asides, None]))
        self._close_chunk()

        session = self.transcript.session
        outline = session.outline()
        marker = outline.marker
        opening = opening_of(file, outline)
        kept = describe.as_kept(describe.session_info(self._session_id, self._path, outline, marker))
        about = (
            outline.title,
            kept.note,
            opening.removesuffix("…"),
            *map(name_of_pull_request, outline.pull_requests),
        )
        workspace = describe.workspace(outline.began_in)
        place = dict.fromkeys(
            (workspace, outline.first_branch, kept.git_branch, *outline.branches, *outline.pull_requests)
        )
        self.new_chunks[0] = Chunk(about=[*filter(None, about)], place=[*filter(None, place)])
        problems = [clean(skipped_line(self._path, skipped))] if skipped else []
        self.activity.is_remainder = remainders.is_remainder(file)
        successor = session.successor if session.is_left_behind else None
        return Summary(
            outline, reading.last_active_at(self._path) or 0, opening, self.activity, successor, problems
        )

    def _take(self, line: Line) -> None:
        entries = parser.entries_in(line)
        for fact in self.transcript.take(
            [Unreadable(line.offset, TOO_LONG)] if line.is_shortened else entries
        ):
            self.activity.recency = self.activity.recency.after(fact)
            if isinstance(fact, Unreadable) and not self._skipped and _may_change_the_outline(line):
                self._skipped = fact
        for entry in entries:
            if isinstance(entry, Entry):
                self.lacks_text |= line.is_shortened and any(LEFT_OUT in m.text for m in entry.messages)
                self.activity.add(entry, self._session_id, self._commands)
                self._add(self._conversation.add(entry))

    def _add(self, messages: Iterable[Message]) -> None:
        for message in messages:
            if message.is_edit:
                self.edited.add(message.text)
            if self._open_length > chunks.CHUNK_CHARACTERS:
                self._close_chunk()
            self._open_length += self._open_chunk.add(message)

    def _close_chunk(self) -> None:
        self.new_chunks[self._open_number] = self._open_chunk
        self._open_chunk, self._open_number, self._open_length = Chunk(), self._open_number + 1, 0


def _may_change_the_outline(line: Line) -> bool:
    """Torn tool output is common and harmless, so only a line that `list` would miss is named."""
    return line.is_shortened or any(sign in (line.data or b"") for sign in parser.COMMANDS + parser.TITLES)


def _checksum(file: BinaryIO, start: int, end: int, so_far: int = 0) -> int:
    """It takes every byte, since a secret that someone has overwritten must not stay in the index."""
    for chunk in reading.chunks(file, start=start, end=end):
        so_far = zlib.crc32(chunk, so_far)
    return so_far
