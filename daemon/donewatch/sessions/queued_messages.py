"""Decides which input from the queue belongs in the conversation, and where.

Some clients give such input a record of its own, and some do not. So it waits until the model goes on,
and is shown only if no such record has come by then.
"""

from collections.abc import Sequence

from donewatch.claude.entries import Entry, Message, QueueChange, Reply, UserInput
from donewatch.sessions import queue

InputMessages = Sequence[Message]
"""The messages of one input."""


class _Item(queue.QueuedInput, kw_only=True):
    messages: InputMessages
    """Empty once they are in the conversation."""
    has_started_a_turn: bool = False


class QueuedMessages:
    def __init__(self) -> None:
        self._waiting: list[_Item] = []
        self._taken: list[_Item] = []
        """What has left the queue for the model, and may still get its record."""
        self._shown: list[str] = []
        """The digests of what was shown without a record."""

    def change(self, change: QueueChange) -> None:
        if change.operation == "added":
            messages = change.queued or ()
            self._waiting.append(_Item(digest=queue.digest_of(messages), time=change.time, messages=messages))
            if len(self._waiting) > queue.MOST_QUEUED:
                self._taken.append(self._waiting.pop(0))
            return
        for item in queue.take(self._waiting, change):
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
        digest = queue.digest_of(entry.messages)
        for position, item in enumerate((*self._taken, *self._waiting)):
            if item.messages and item.digest == digest:
                item.messages = ()
                return self._show(self._taken[:position]), entry.messages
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

    def _show(self, items: list[_Item]) -> list[InputMessages]:
        said = [item.messages for item in items if item.messages]
        self._shown = [*self._shown, *(item.digest for item in items if item.messages)][-queue.MOST_QUEUED :]
        for item in items:
            item.messages = ()
        return said
