"""The records of the queue in which input waits while the model works."""

from typing import Any

from donewatch.claude.entries import Entry, Message, QueueChange, QueueOperation
from donewatch.claude.raw import fields, user_input, wrappers
from donewatch.claude.raw.decode import Record

_OPERATIONS: dict[str, QueueOperation] = {
    "enqueue": "added",
    "remove": "sent",
    "dequeue": "started",
    "popOne": "withdrawn",
    "popAll": "all withdrawn",
}


def entry_of(record: Record, common: dict[str, Any]) -> Entry:
    if (operation := _OPERATIONS.get(fields.whole_text(record, "operation"))) is None:
        return Entry(**common)
    if record.get("reason") == "pulled_back":
        operation = "withdrawn"
    return QueueChange(**common, operation=operation, queued=_queued(record.get("content")))


def _queued(content: object) -> list[Message] | None:
    if not (content and (blocks := fields.blocks(content))):
        return None
    origin = "channel" if wrappers.is_from_a_channel(fields.first_text(blocks)) else ""
    return user_input.read(user_input.Submitted(blocks, origin, is_queued=True)).messages
