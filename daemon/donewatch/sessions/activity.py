"""The turns of a transcript, without their text: who worked when, and which file has more of a session."""

import struct
import zlib
from collections.abc import Collection
from enum import IntEnum
from typing import NamedTuple

import msgspec

from donewatch.claude.entries import Entry, Mark, Reopen, Reply, UserInput, WakeUp
from donewatch.sessions.session import Fact, Marked, Prompted, Reopened

_NEVER = -1.0
_TURN = struct.Struct("<dIB")


class TurnKind(IntEnum):
    PROMPT = 0
    REPLY = 1
    OTHER = 2
    """It is not the user's time: a marker, a reopening, a reply to a schedule, a copy, or it has no date."""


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
    is_scheduled: bool = False
    """A schedule has begun the latest turn."""

    def add(self, entry: Entry, session_id: str, commands: Collection[str]) -> None:
        if isinstance(entry, WakeUp) or (isinstance(entry, UserInput) and entry.is_prompt):
            self.is_scheduled = isinstance(entry, WakeUp)
        if (kind := kind_of(entry, commands)) is None:
            return
        kind = TurnKind.OTHER if self.is_scheduled else kind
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

    def prompt_times(self) -> list[float]:
        return [time for time, _, kind in _TURN.iter_unpack(self.packed) if kind == TurnKind.PROMPT]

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
