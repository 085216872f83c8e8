"""Reads one transcript onward from its cursor, a slice at a time."""

import os
import time
import zlib
from collections.abc import Collection
from typing import NamedTuple

from donewatch.layout import files
from donewatch.store.cursors import Baseline, Cursor
from donewatch.transcript.session import Command, Fact, Marked, Session, Transcript

SLICE = 256 << 10
ANCHOR = 4096
"""Records end alike, so the anchor must reach back to a `uuid` or a timestamp."""


class Reading(NamedTuple):
    path: str
    session_id: str
    session: Session
    facts: list[Fact]
    status: os.stat_result
    changed: bool
    is_live: bool
    """It holds bytes that were written just now, as far as the daemon can tell."""
    baseline: Baseline | None
    preexisting: frozenset[str]
    """The ids of those markers among the facts that belong to the baseline."""

    @property
    def markers(self) -> list[Command]:
        return [fact.marker for fact in self.facts if isinstance(fact, Marked)]


def new_buffer() -> memoryview:
    return memoryview(bytearray(ANCHOR + SLICE))


def baseline_of(path: str, size: int, *, first_start: bool) -> Baseline:
    try:
        descriptor, _ = files.open_regular(path)
        try:
            return Baseline(size, _anchor_at(descriptor, size), first_start)
        finally:
            os.close(descriptor)
    except OSError:
        return Baseline(size, None, first_start)


class Reader:
    """Holds no descriptor between slices. Dropping one loses only its half-written line, which is
    still in the file."""

    def __init__(self, path: str, cursor: Cursor, commands: Collection[str]) -> None:
        self.path = path
        self.session_id = files.session_id(path)
        self.cursor = cursor
        self.stamp: int | None = None
        """Of the file, if the last slice reached its end."""
        self._commands = commands
        self._resume()

    @property
    def position(self) -> int:
        return self._transcript.lines.position

    def read(self, buffer: memoryview, *, live: bool) -> Reading:
        baseline = self.cursor.baseline
        descriptor, status = files.open_regular(self.path)
        try:
            intact = baseline is not None and _anchor_at(descriptor, baseline.size) == baseline.anchor
            stop = baseline.size if baseline and intact else None
            facts, length = self._next_slice(descriptor, buffer, stop)
        finally:
            os.close(descriptor)
        if self.position == stop:
            facts += self._transcript.peek()  # a whole marker that lacks only its newline is old too
            self.cursor.baseline = None
        if any(isinstance(fact, Marked) for fact in facts):
            self.cursor.marker_read_at = time.time()
        at_end = self.position >= status.st_size or (length == 0 and self.position != stop)
        before, self.stamp = self.stamp, files.stamp(status) if at_end else None
        changed = length > 0 or self.stamp != before
        old = self._preexisting(facts, intact) if baseline else frozenset()
        return Reading(
            self.path,
            self.session_id,
            self.cursor.session,
            facts,
            status,
            changed,
            live and length > 0,
            baseline,
            old,
        )

    def _resume(self) -> None:
        cursor = self.cursor
        self._transcript = Transcript(self.session_id, self._commands, cursor.session, cursor.offset)
        self._anchor = cursor.anchor

    def _next_slice(self, descriptor: int, buffer: memoryview, stop: int | None) -> tuple[list[Fact], int]:
        """One read fetches both the bytes that prove the file unchanged, and the new ones."""
        position = self.position
        overlap = min(position, ANCHOR)
        wanted = SLICE if stop is None else max(0, min(SLICE, stop - position))
        got = os.preadv(descriptor, [buffer[: overlap + wanted]], position - overlap)
        past_stop = stop is not None and position > stop
        if got < overlap or zlib.crc32(buffer[:overlap]) != self._anchor or past_stop:
            self.cursor = self.cursor.after_rewrite()
            self._resume()
            return self._next_slice(descriptor, buffer, stop)

        facts = self._transcript.feed(buffer[overlap:got])
        self._anchor = zlib.crc32(buffer[max(0, got - ANCHOR) : got])
        if (offset := self._transcript.lines.offset) > position:
            end = overlap + offset - position
            self.cursor.offset = offset
            self.cursor.anchor = zlib.crc32(buffer[max(0, end - ANCHOR) : end])
        return facts, got - overlap

    def _preexisting(self, facts: list[Fact], intact: bool) -> frozenset[str]:
        """If the file was rewritten before it could be read, only timestamps can tell old from new."""
        markers = (fact.marker for fact in facts if isinstance(fact, Marked))
        seen_at = self.cursor.seen_at
        return frozenset(m.id for m in markers if intact or (m.time is not None and m.time < seen_at))


def _anchor_at(descriptor: int, offset: int) -> int:
    start = max(0, offset - ANCHOR)
    return zlib.crc32(os.pread(descriptor, offset - start, start))
