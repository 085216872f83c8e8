"""The queue in which input waits while the model works. The session and its conversation follow it."""

import hashlib
from collections.abc import Iterable, Sequence
from typing import TypeVar

import msgspec

from donewatch.claude.entries import Message, QueueChange

MOST_QUEUED = 100
"""Nobody types more than this ahead, so older items were left behind by a client that has gone."""


class QueuedInput(msgspec.Struct, kw_only=True):
    digest: str
    """A hash of its words, by which it is recognised later. The words themselves are not kept."""
    time: float | None
    is_prompt: bool = False


_Item = TypeVar("_Item", bound=QueuedInput)


def digest_of(messages: Iterable[Message]) -> str:
    """The same for an input in the queue and in a record of its own."""
    texts = (
        f"{m.name if m.kind == 'command' else ''} {m.text}".strip()
        for m in messages
        if m.kind != "attachment"
    )
    return hashlib.sha256(" ".join(texts).encode(errors="replace")).hexdigest()[:16]


def is_prompt(messages: Sequence[Message]) -> bool:
    """The client runs a slash command itself when its turn comes, and then gives it a record."""
    return any(m.kind == "attachment" or (m.kind == "prompt" and not _is_command(m.text)) for m in messages)


def take(waiting: list[_Item], change: QueueChange) -> list[_Item]:
    """Removes what a change takes from the queue. One that names nothing takes the oldest."""
    # A change that is older than an item was appended again by compaction, and does not mean that item.
    items = [item for item in waiting if not (change.time and item.time and change.time < item.time)]
    if change.operation == "withdrawn":
        items.reverse()
    if change.operation != "all withdrawn":
        named = None if change.queued is None else digest_of(change.queued)
        items = [item for item in items if named in (None, item.digest)][:1]
    taken = set(map(id, items))
    waiting[:] = [item for item in waiting if id(item) not in taken]
    return items


def _is_command(text: str) -> bool:
    """A path, as in "/etc/hosts is wrong", is no command."""
    name = text[:200].partition(" ")[0]
    return name.startswith("/") and "/" not in name[1:]
