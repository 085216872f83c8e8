"""Reads one transcript onward from its cursor, a slice at a time."""

import os
import time
import zlib
from collections.abc import Callable, Collection, Iterable
from dataclasses import dataclass, field
from functools import partial
from typing import NamedTuple

from donewatch.claude import names
from donewatch.claude.reading import READ_BYTES, has_record
from donewatch.disk import files
from donewatch.sessions.session import Fact, Input, Marked, Prompted, Reopened, Session
from donewatch.sessions.transcript import Transcript
from donewatch.state.cursors import Baseline, Cursor

SLICE = READ_BYTES
ANCHOR = 4096
"""How many bytes before the cursor prove the file unchanged. All records end alike, so this must be enough
to reach back to a `uuid` or a timestamp."""


@dataclass(slots=True)
class Reading:
    """All that was read in a transcript since its facts were last recorded."""

    path: str
    session_id: str
    cursor: Cursor
    status: os.stat_result
    facts: list[Fact] = field(default_factory=list)
    changed: bool = False
    is_live: bool = False
    """Some of its bytes were written just now, as far as the daemon can tell."""
    is_reread: bool = False
    """Its cursor was rewound on purpose, so finding the same markers again is not worth a log line."""
    baseline: Baseline | None = None
    """The baseline that it began in, if any."""
    preexisting: set[str] = field(default_factory=set)
    """The ids of the markers and prompts that lie in the baseline."""
    lost_to_rivals: set[str] = field(default_factory=set)
    """The ids of the markers and prompts that belong to another session, as `forks.py` has decided."""

    @property
    def session(self) -> Session:
        return self.cursor.session

    @property
    def inputs(self) -> list[Input]:
        """The markers and prompts that are to be entered in the ledger."""
        return all_inputs(fact for fact in self.facts if not isinstance(fact, Reopened))

    @property
    def from_the_shell(self) -> list[Input]:
        """The records of `donewatch mark` and `donewatch reopen`, which leave the file's time as it was."""
        return all_inputs(f for f in self.facts if isinstance(f, Marked | Reopened) and f.is_from_the_shell)


class Interests(NamedTuple):
    """Which commands are markers, and which prompts could begin a visit."""

    commands: Collection[str]
    wants_prompt: Callable[[str, Prompted], bool]
    """Only these prompts stay among the facts."""


def new_buffer() -> memoryview:
    return memoryview(bytearray(ANCHOR + SLICE))


def baseline_of(path: str, size: int, *, first_start: bool) -> Baseline:
    try:
        with files.opened(path) as file:
            return Baseline(size, _anchor_at(file.fileno(), size), first_start)
    except OSError:
        return Baseline(size, None, first_start)


class Reader:
    """Reads one file onward, and keeps no descriptor between slices.

    It can be dropped at any time: a half-written line that it has buffered is still in the file.
    """

    def __init__(self, path: str, cursor: Cursor, stamp: int | None, interests: Interests) -> None:
        self.path = path
        self.session_id = names.session_id(path)
        self.cursor = cursor
        self.stamp = stamp
        """The file's stamp when it was read to its end. None while there is more to read."""
        self.reading: Reading | None = None
        """What was read so far. The caller sets this to None once it has recorded it."""
        self._interests = interests
        self._is_rereading, cursor.is_rewound = cursor.is_rewound, False
        self._resume()

    @property
    def position(self) -> int:
        return self._transcript.lines.position

    def read_slice(self, buffer: memoryview, *, live: bool) -> Reading:
        baseline, began_at, old_stamp = self.cursor.baseline, self.position, self.stamp
        descriptor, status = files.open_regular(self.path)
        try:
            is_intact = baseline is not None and _anchor_at(descriptor, baseline.size) == baseline.anchor
            baseline_end = baseline.size if baseline and is_intact else None
            facts, length = self._next_slice(descriptor, buffer, baseline_end)
        finally:
            os.close(descriptor)
        if self.position == baseline_end:
            # A whole marker that lacked only its newline is old too.
            facts += self._transcript.peek()
            self.cursor.baseline = None
        facts = [
            f for f in facts if not isinstance(f, Prompted) or self._interests.wants_prompt(self.path, f)
        ]
        if any(isinstance(fact, Marked) for fact in facts):
            self.cursor.marker_read_at = time.time()
        at_end = self.position >= status.st_size or (length == 0 and self.position != baseline_end)
        self.stamp = files.stamp(status) if at_end else None
        if at_end and not is_intact:
            self.cursor.baseline = None
        if self.position == began_at and old_stamp not in (None, self.stamp):
            self.cursor.maybe_edited = True

        reading = self.reading = self.reading or Reading(self.path, self.session_id, self.cursor, status)
        reading.cursor, reading.status = self.cursor, status
        reading.facts += facts
        reading.changed |= length > 0 or self.stamp != old_stamp
        reading.is_live |= live and length > 0
        reading.is_reread |= self._is_rereading
        self._is_rereading &= not at_end
        if baseline:
            reading.baseline = baseline
            reading.preexisting |= self._preexisting(facts, is_intact)
        return reading

    def _resume(self) -> None:
        cursor = self.cursor
        self._transcript = Transcript(
            self.session_id,
            self._interests.commands,
            cursor.session,
            cursor.offset,
            has_record=partial(has_record, self.path),
        )
        self._anchor = cursor.anchor

    def _next_slice(self, descriptor: int, buffer: memoryview, stop: int | None) -> tuple[list[Fact], int]:
        """Returns the facts and the number of new bytes. One read fetches both the anchor and those bytes."""
        position = self.position
        overlap = min(position, ANCHOR)
        wanted = SLICE if stop is None else max(0, min(SLICE, stop - position))
        got = os.preadv(descriptor, [buffer[: overlap + wanted]], position - overlap)
        is_past_stop = stop is not None and position > stop
        if got < overlap or zlib.crc32(buffer[:overlap]) != self._anchor or is_past_stop:
            # The file was cut or rewritten. Read it from the start: the ledger keeps old markers quiet.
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

    def _preexisting(self, facts: list[Fact], is_intact: bool) -> set[str]:
        """If the file was rewritten before it could be read, only timestamps can tell old from new."""
        seen_at = self.cursor.seen_at
        return {m.id for m in all_inputs(facts) if is_intact or (m.time is not None and m.time < seen_at)}


def all_inputs(facts: Iterable[Fact]) -> list[Input]:
    """The markers and prompts in these facts."""
    inputs: list[Input] = []
    typed: Input
    for fact in facts:
        match fact:
            case Marked(marker=typed) | Prompted(prompt=typed) | Reopened(by=typed):
                inputs.append(typed)
    return inputs


def _anchor_at(descriptor: int, offset: int) -> int:
    start = max(0, offset - ANCHOR)
    return zlib.crc32(os.pread(descriptor, offset - start, start))
