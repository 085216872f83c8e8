"""The turns of a transcript, without their text: who worked when, and which file has more of a session."""

import itertools
import struct
import zlib
from collections.abc import Collection, Iterable, Sequence
from enum import IntEnum
from typing import NamedTuple

import msgspec

from donewatch.claude.entries import Entry, Mark, Reopen, Reply, UserInput
from donewatch.sessions.session import Fact, Marked, Prompted, Reopened

LONGEST_PAUSE_SECONDS = 15 * 60
_NEVER = -1.0
_TURN = struct.Struct("<dIB")

Stretch = tuple[float, float]
"""Its start and its end."""


class TurnKind(IntEnum):
    PROMPT = 0
    REPLY = 1
    OTHER = 2
    """A marker, a reopening, or a turn that has no date or says that it was copied. It is no one's time."""


class Turn(NamedTuple):
    """A prompt, a reply, a marker or a reopening. It is the same in every copy, and in a fork."""

    time: float
    id: int
    """A hash of the record's id."""
    kind: int


class Recency(NamedTuple):
    """When a file's last prompt and its last marker or reopening were given. One with no date counts as 0."""

    prompted_at: float = _NEVER
    marked_at: float = _NEVER

    def after(self, fact: Fact) -> "Recency":
        """The latest date counts, and not the place in the file, as compaction appends old records again."""
        match fact:
            case Prompted(prompt):
                return Recency(max(self.prompted_at, prompt.time or 0), self.marked_at)
            case Marked(marker=typed) | Reopened(by=typed):
                return Recency(self.prompted_at, max(self.marked_at, typed.time or 0))
        return self


class Activity(msgspec.Struct, array_like=True):
    packed: bytearray = bytearray()
    """The turns in the order of the file, at 13 bytes each."""
    names_another_session: bool = False
    """Its first turn does, as a copied one may."""
    recency: Recency = Recency()
    is_remainder: bool = False
    """The file begins in the middle of a conversation. Only the index fills this in."""

    def add(self, entry: Entry, session_id: str, commands: Collection[str]) -> None:
        if (kind := kind_of(entry, commands)) is None:
            return
        if not self.packed:
            self.names_another_session = entry.session_id not in (None, session_id)
        identity = entry.id or f"{session_id} {entry.messages!a}"
        self.packed += _TURN.pack(entry.time or 0, zlib.crc32(identity.encode()), kind)

    def is_behind(self, other: "Activity") -> bool:
        """Whether the other has all of these turns, and ends with a further one."""
        if self.packed.endswith(other.packed[-_TURN.size :]):
            return False
        own, theirs = set(self.turns()), other.turns()
        return own.issubset(theirs) and theirs[-1] not in own

    def last_prompt_at(self) -> float:
        return max(
            (time for time, _, kind in _TURN.iter_unpack(self.packed) if kind == TurnKind.PROMPT), default=0
        )

    def turns(self) -> list[Turn]:
        """Each comes once, though compaction appends old records again."""
        return list(map(Turn._make, dict.fromkeys(_TURN.iter_unpack(self.packed))))


def kind_of(entry: Entry, commands: Collection[str]) -> TurnKind | None:
    """None if the entry is no turn."""
    if isinstance(entry, Reply):
        kind = TurnKind.REPLY
    elif not isinstance(entry, UserInput):
        return TurnKind.OTHER if isinstance(entry, Mark | Reopen) else None
    elif entry.command and entry.command.name in commands:
        return TurnKind.OTHER
    elif entry.is_prompt:
        kind = TurnKind.PROMPT
    else:
        return None
    return TurnKind.OTHER if entry.time is None or entry.is_forked else kind


def stretches(times: Sequence[float]) -> list[Stretch]:
    """The times are in order. A long pause ends a stretch."""
    return _joined(
        (start, end) for start, end in itertools.pairwise(times) if end - start <= LONGEST_PAUSE_SECONDS
    )


def minutes(some: Iterable[Stretch]) -> int:
    """Where stretches overlap, the time counts once."""
    return round(sum(end - start for start, end in _joined(sorted(some))) / 60)


def _joined(in_order: Iterable[Stretch]) -> list[Stretch]:
    joined: list[Stretch] = []
    for start, end in in_order:
        if joined and start <= joined[-1][1]:
            joined[-1] = joined[-1][0], max(end, joined[-1][1])
        else:
            joined.append((start, end))
    return joined
