"""Reads from one file all that the index keeps of it. It is made of the same messages as `show`."""

import os
import pickle
import time
import zlib
from collections.abc import Iterable
from functools import partial
from typing import BinaryIO, NamedTuple

import msgspec

from donewatch.catalog.outlines import Summary, skipped_line
from donewatch.catalog.standing import Recency
from donewatch.claude import names, parser, reading
from donewatch.claude.entries import LEFT_OUT, TOO_LONG, Entry, Message, Unreadable
from donewatch.claude.lines import EVERY_LINE, Line
from donewatch.disk import files
from donewatch.search import chunks
from donewatch.search.chunks import Chunk, PreparedChunk
from donewatch.sessions import conversation, describe
from donewatch.sessions.activity import Activity, ActivityRecorder
from donewatch.sessions.conversation import Conversation
from donewatch.sessions.transcript import Transcript
from donewatch.text import clean, first_words

_OPENING_LENGTH = 300
"""This much of the first prompt says what the session is about."""
_LEAST_BYTES_FOR_A_BOOKMARK = 1 << 21
"""A smaller file is read whole in a few hundredths of a second, and its bookmark would double its index."""
_SAMPLES, _SAMPLE_BYTES = 64, 1 << 16


class FileFacts(msgspec.Struct, array_like=True, gc=False):
    """What every search needs to know of every file."""

    stamp: int | None
    """None if the file was so fresh that a further change might have left its stamp as it was."""
    read_at: float
    size: int
    chunk_count: int
    last_prompt_at: float
    directories: tuple[str, ...]
    """For the rule of exclusion."""
    lacks_text: bool
    """A message was too long to read."""


class Contents(NamedTuple):
    facts: FileFacts
    summary: Summary
    activity: Activity
    chunks: dict[int, PreparedChunk]
    """By their numbers. Those that an earlier reading has given for good are not among them."""
    continues: bytes | None
    """The bookmark of that earlier reading."""
    bookmark: bytes | None
    """It lets a later reading go on where this one stopped."""


def read(path: str, commands: tuple[str, ...], bookmark: bytes | None) -> Contents:
    """Goes on from the bookmark if the file has only grown since. Otherwise it reads all of the file."""
    with reading.opened(path) as file:
        read_at, status = time.time(), os.fstat(file.fileno())
        stamp = files.stamp(status) if _is_steady(status) else None
        # Only the user can write to the cache, and its name has the version. So this code made the pickle.
        reader: _Reader | None = pickle.loads(bookmark) if bookmark else None
        if reader is None or not reader.can_go_on(file, status):
            reader, bookmark = _Reader(path, commands), None
        reader.read_whole_lines(file, status)
        next_bookmark = pickle.dumps(reader, 5) if status.st_size >= _LEAST_BYTES_FOR_A_BOOKMARK else None
        summary = reader.finish(file)
    directories = tuple(reader.transcript.session.directories)
    activity = reader.activity.recorded
    last_prompt_at = max(activity.prompt_times, default=0)
    facts = FileFacts(
        stamp, read_at, status.st_size, reader.chunk_count, last_prompt_at, directories, reader.lacks_text
    )
    prepared = {number: chunks.prepare(chunk) for number, chunk in reader.new_chunks.items()}
    return Contents(facts, summary, activity, prepared, bookmark, next_bookmark)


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
        self.activity = ActivityRecorder(names.session_id(path), commands)
        self.new_chunks: dict[int, Chunk] = {}
        self.chunk_count, self.lacks_text = 1, False
        self._path = path
        self._conversation, self._recency = Conversation(), Recency()
        self._opening: list[Message] = []
        self._skipped: Unreadable | None = None
        self._open_chunk, self._open_length = Chunk(), 0
        self._offset = self._fingerprint = self._inode = self._size = self._stamp = 0

    def __getstate__(self) -> dict[str, object]:
        return self.__dict__ | {"new_chunks": {}}  # The index has them.

    def can_go_on(self, file: BinaryIO, status: os.stat_result) -> bool:
        has_grown = status.st_ino == self._inode and status.st_size > self._size
        seems_unchanged = files.stamp(status) == self._stamp
        return (has_grown or seems_unchanged) and _fingerprint(file, self._offset) == self._fingerprint

    def read_whole_lines(self, file: BinaryIO, status: os.stat_result) -> None:
        start, self._offset = self._offset, max(self._offset, reading.whole_lines_size(file, status.st_size))
        self._inode, self._size, self._stamp = status.st_ino, status.st_size, files.stamp(status)
        if status.st_size >= _LEAST_BYTES_FOR_A_BOOKMARK:
            self._fingerprint = _fingerprint(file, self._offset)
        for line in reading.lines(file, EVERY_LINE, start, self._offset):
            self._take(line)

    def finish(self, file: BinaryIO) -> Summary:
        """Adds what a later reading may revise: a last line without its newline, and the newest messages."""
        skipped = self._skipped  # The client may be writing that line right now, so it is not named.
        for line in reading.lines(file, EVERY_LINE, self._offset):
            self._take(line)
        self._add(self._conversation.add(None))
        self._close_chunk()

        outline = self.transcript.session.outline()
        marker = outline.marker
        prompt = clean(conversation.first_prompt(self._opening, marker.name if marker else None))
        opening = first_words(prompt, _OPENING_LENGTH)
        about = outline.title, marker.note if marker else None, opening.removesuffix("…")
        workspace = describe.workspace(outline.began_in)
        place = dict.fromkeys((workspace, outline.first_branch, marker.git_branch if marker else None))
        self.new_chunks[0] = Chunk(about=[*filter(None, about)], place=[*filter(None, place)])
        problems = [clean(skipped_line(self._path, skipped))] if skipped else []
        return Summary(outline, self._recency, reading.last_active_at(self._path), opening, problems)

    def _take(self, line: Line) -> None:
        entries = parser.entries_in(line)
        for fact in self.transcript.take(
            [Unreadable(line.offset, TOO_LONG)] if line.is_shortened else entries
        ):
            self._recency = self._recency.after(fact)
            if isinstance(fact, Unreadable) and not self._skipped and _may_change_the_outline(line):
                self._skipped = fact
        for entry in entries:
            if isinstance(entry, Entry):
                self.lacks_text |= line.is_shortened and any(LEFT_OUT in m.text for m in entry.messages)
                self.activity.add(entry)
                self._add(self._conversation.add(entry))

    def _add(self, messages: Iterable[Message]) -> None:
        for message in messages:
            if conversation.can_decide_the_first_prompt(message, self._opening):
                self._opening.append(message._replace(text=message.text[: 10 * _OPENING_LENGTH]))
            if self._open_length > chunks.CHUNK_CHARACTERS:
                self._close_chunk()
            self._open_length += self._open_chunk.add(message)

    def _close_chunk(self) -> None:
        self.new_chunks[self.chunk_count] = self._open_chunk
        self.chunk_count += 1
        self._open_chunk, self._open_length = Chunk(), 0


def _may_change_the_outline(line: Line) -> bool:
    """Torn tool output is common and harmless, so only a line that `list` would miss is named."""
    return line.is_shortened or any(sign in (line.data or b"") for sign in parser.COMMANDS + parser.TITLES)


def _fingerprint(file: BinaryIO, size: int) -> int:
    """A checksum of the first `size` bytes. Of more than 4 MiB it takes that much, evenly spread."""
    checksum = 0
    for end in range(size, 0, -max(_SAMPLE_BYTES, size // _SAMPLES)):
        start = max(0, end - _SAMPLE_BYTES)
        checksum = zlib.crc32(os.pread(file.fileno(), end - start, start), checksum)
    return zlib.crc32(os.pread(file.fileno(), min(size, _SAMPLE_BYTES), 0), checksum)
