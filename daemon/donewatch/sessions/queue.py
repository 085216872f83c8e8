"""The queue in which input waits while the model works. The session and its conversation follow it."""

import hashlib
from collections.abc import Iterable, Sequence
from typing import TypeVar

import msgspec

from donewatch.claude.entries import Entry, Message, QueueChange, Reply, UserInput, WakeUp

MOST_QUEUED = 100
"""Nobody types more than this ahead, so older items were left behind by a client that has gone."""

InputMessages = Sequence[Message]
"""The messages of one input."""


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


class _WaitingInput(QueuedInput, kw_only=True):
    messages: InputMessages
    """Empty once they are in the conversation."""
    has_started_a_turn: bool = False


class QueuedMessages:
    """Decides which input from the queue belongs in the conversation, and where.

    Some clients give such input a record of its own, and some do not. So it waits until the model goes on,
    and is shown only if no such record has come by then.
    """

    def __init__(self) -> None:
        self._waiting: list[_WaitingInput] = []
        self._taken: list[_WaitingInput] = []
        """What has left the queue for the model, and may still get its record."""
        self._shown: list[str] = []
        """The digests of what was shown without a record."""

    def change(self, change: QueueChange) -> None:
        if change.operation == "added":
            messages = change.queued or ()
            self._waiting.append(
                _WaitingInput(digest=digest_of(messages), time=change.time, messages=messages)
            )
            if len(self._waiting) > MOST_QUEUED:
                self._taken.append(self._waiting.pop(0))
            return
        for item in take(self._waiting, change):
            if change.operation in ("sent", "started") and item.messages:
                item.has_started_a_turn = change.operation == "started"
                self._taken.append(item)

    def around(self, entry: Entry) -> tuple[list[InputMessages], InputMessages]:
        """The input that comes before an entry, and those of its own messages that are still to be shown."""
        if not (self._waiting or self._taken or self._shown):
            return [], entry.messages
        if isinstance(entry, Reply):
            taken, self._taken = self._taken, []
            return self._show(taken), entry.messages
        if not (isinstance(entry, UserInput) or any(m.kind in ("peer", "remark") for m in entry.messages)):
            return [], entry.messages
        digest = digest_of(entry.messages)
        for position, item in enumerate((*self._taken, *self._waiting)):
            if item.messages and item.digest == digest:
                item.messages = ()
                return self._show(self._taken[:position]), entry.messages
        if isinstance(entry, WakeUp):  # The client may have written its text in another form.
            self._taken = self._taken[:-1]
        if not isinstance(entry, UserInput):
            return [], entry.messages
        return self._around_other_input(entry, digest)

    def rest(self) -> list[InputMessages]:
        """What the user has typed, and the model has never got or not answered yet."""
        items, self._taken, self._waiting = self._taken + self._waiting, [], []
        return self._show(items)

    def _around_other_input(self, entry: UserInput, digest: str) -> tuple[list[InputMessages], InputMessages]:
        if entry.is_from_the_queue and digest in self._shown:
            self._shown.remove(digest)
            return [], ()
        if started := [item for item in self._taken if item.has_started_a_turn and item.messages]:
            # The client may join several inputs in one record, or write a command in another form.
            text = "\n".join(message.text for message in entry.messages)
            joined = [item for item in started if all(m.text.strip() in text for m in item.messages)]
            for item in joined or started[:1]:
                item.messages = ()
            return [], entry.messages
        # A prompt that is typed straight in shows that nothing waits any more.
        return self.rest() if entry.is_prompt and not entry.is_from_the_queue else [], entry.messages

    def _show(self, items: list[_WaitingInput]) -> list[InputMessages]:
        said = [item.messages for item in items if item.messages]
        self._shown = [*self._shown, *(item.digest for item in items if item.messages)][-MOST_QUEUED:]
        for item in items:
            item.messages = ()
        return said
