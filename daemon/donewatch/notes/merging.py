"""The conversation of a session that has several files. Each turn that any of them has comes once."""

import math
import os
from collections import deque
from collections.abc import Iterable, Iterator, Sequence
from typing import BinaryIO, NamedTuple

from donewatch.claude import parser, reading, subagents
from donewatch.claude.entries import Entry, Message, flat_map
from donewatch.claude.remainders import Joined
from donewatch.disk import files
from donewatch.errors import Complain, explain, ignore
from donewatch.sessions import conversation
from donewatch.sessions.conversation import SeenIds, identity_of

_EARLIER = Message("notice", "These earlier turns are only in another copy of the session.")
_BACK = Message("notice", "The session goes on here.")
_ELSEWHERE = Message("notice", "These turns are only in another copy of the session.")


class _Block(NamedTuple):
    """The turns that one file adds."""

    ends_at: float
    path: str
    offsets: set[int]


def messages(standing: Joined, others: Sequence[str] = (), complain: Complain = ignore) -> Iterator[Message]:
    """`others` are the session's files, and may include the one that stands for it.

    What the standing file lacks forms a block for each file. That comes first if it is older than all of the
    standing file, and otherwise last.
    """
    beside = {path for each in (*standing.paths, *others) for path in subagents.files_beside(each)}
    with standing.opened() as file:
        begins_at, blocks = _blocks(file, standing.path, others, complain)
        earlier = [block for block in blocks if block.ends_at <= begins_at]
        for block in earlier:
            yield _EARLIER
            yield from _messages_of(block)
        yield from [_BACK] * bool(earlier)
        yield from conversation.messages(_with_asides(_entries(file), subagents.typed_in(beside)))
    for block in blocks[len(earlier) :]:
        yield _ELSEWHERE
        yield from _messages_of(block)


def _blocks(
    file: BinaryIO, path: str, others: Sequence[str], complain: Complain
) -> tuple[float, list[_Block]]:
    """When the standing file begins, and the blocks, oldest first."""
    by_size = sorted(filter(os.path.isfile, others), key=os.path.getsize, reverse=True)
    if not (differing := reading.without_earlier_stages(dict.fromkeys([path, *by_size]))[1:]):
        return 0, []
    seen, blocks = SeenIds(), []
    begins_at = min((entry.time or math.inf for entry in _new_entries(file, seen)), default=math.inf)
    for other in differing:
        try:
            with files.opened(other) as opened:
                times = {entry.offset: entry.time or math.inf for entry in _new_entries(opened, seen)}
        except OSError as error:
            complain(explain(error))
        else:
            blocks += [_Block(max(times.values()), other, set(times))] if times else []
    return begins_at, sorted(blocks)


def _new_entries(file: BinaryIO, seen: SeenIds) -> Iterator[Entry]:
    return (entry for entry in _entries(file) if (identity := identity_of(entry)) and seen.add(identity))


def _messages_of(block: _Block) -> Iterator[Message]:
    """The entries that say nothing stay, as they tell what became of queued input."""
    with files.opened(block.path) as file:
        own = (entry for entry in _entries(file) if entry.offset in block.offsets or not identity_of(entry))
        yield from conversation.messages(own)


def _with_asides(entries: Iterator[Entry], asides: Iterable[Entry]) -> Iterator[Entry]:
    """Puts what was said to subagents in its place in time."""
    waiting = deque(asides)

    def up_to(entry: Entry) -> Iterator[Entry]:
        while waiting and (waiting[0].time or math.inf) < (entry.time or 0):
            yield waiting.popleft()
        yield entry

    yield from flat_map(up_to, entries)
    yield from waiting


def _entries(file: BinaryIO) -> Iterator[Entry]:
    return reading.entries(file, parser.MESSAGES)
