"""The messages of a session of any size: in the order of the conversation, and each once.

`show`, the notes and `search` all get them here, so they cannot disagree.
"""

import hashlib
import itertools
from collections import defaultdict, deque
from collections.abc import Callable, Container, Iterable, Iterator, Sequence

from donewatch.claude.entries import (
    PLAN_OPENING,
    QUESTION_TOOL,
    Entry,
    Message,
    QueueChange,
    ToolResult,
    UserInput,
    flat_map,
)
from donewatch.sessions.queue import QueuedMessages

_REWIND = Message("notice", "The conversation was rewound. The next prompt replaces earlier turns.")
_REFUSAL = Message("notice", "Refused by the user.")
_GAP = Message("notice", "Exchanges that do not match are left out here.")
_BEGINS_AN_EXCHANGE = ("prompt", "aside", "attachment", "command", "shell")
# A tool call stays pending until this much has followed it, as its refusal comes in a later record.
_PENDING_MESSAGES = 100
_PENDING_CHARACTERS = 1 << 20
_BUCKETS = 2048
"""With more, a long session's bookmark is slow to load. With fewer, each look for an id is slow."""


def messages(entries: Iterable[Entry]) -> Iterator[Message]:
    conversation = Conversation()
    return flat_map(conversation.add, itertools.chain(entries, [None]))


def first_prompt(entries: Iterable[Entry], marker_name: str | None) -> str:
    """The text of the first prompt, which may be a slash command. Empty if there is none but the marker."""
    conversation, command = Conversation(waits_for_refusals=False), ""
    for message in flat_map(conversation.add, itertools.chain(entries, [None])):
        if message.kind == "prompt":
            return message.text.removeprefix(PLAN_OPENING)
        if message.kind == "command":
            command = "" if message.name == f"/{marker_name}" else f"{message.name} {message.text}"
        elif message.kind in ("reply", "tool") and command:
            return command  # The model answered it, so it was the prompt, unlike /clear.
    return ""


def exchanges_with(conversation: Iterable[Message], is_match: Callable[[str], bool]) -> set[int]:
    """The numbers of the exchanges that hold a match. An exchange is a prompt and all that answers it."""
    numbered = _numbered(conversation)
    return {
        number for number, m in numbered if (m.is_searched or m.kind == "tool") and is_match(m.typed_text)
    }


def only(conversation: Iterable[Message], exchanges: Container[int]) -> Iterator[Message]:
    """The messages of these exchanges, with a notice in each gap."""
    for is_wanted, run in itertools.groupby(_numbered(conversation), lambda pair: pair[0] in exchanges):
        yield from (message for _, message in run) if is_wanted else [_GAP]


def _numbered(conversation: Iterable[Message]) -> Iterator[tuple[int, Message]]:
    number = 0
    for message in conversation:
        number += message.begins_exchange
        yield number, message


class Conversation:
    """Takes the entries one at a time. It can be pickled, to go on later and in another process."""

    def __init__(self, *, waits_for_refusals: bool = True) -> None:
        self._most_pending = _PENDING_MESSAGES if waits_for_refusals else 0
        self._records, self._parents_of_prompts = SeenIds(), SeenIds()
        self._queue = QueuedMessages()
        self._pending: deque[Message] = deque()
        self._pending_characters = 0

    def add(self, entry: Entry | None) -> list[Message]:
        """Returns the messages that are now final. None stands for the end of the transcript."""
        if entry is None:
            for said in self._queue.rest():
                self._add_pending(said)
            return list(self._pending)
        # Compaction and resuming append old records again. An undated one with no id cannot be recognised.
        identity = identity_of(entry) if entry.id or entry.time else None
        if identity is None or self._records.add(identity):
            self._follow(entry)
        final = []
        while len(self._pending) > self._most_pending or self._pending_characters > _PENDING_CHARACTERS:
            final.append(self._pending.popleft())
            self._pending_characters -= len(final[-1].text)
        return final

    def _follow(self, entry: Entry) -> None:
        if isinstance(entry, QueueChange):
            self._queue.change(entry)
            return
        earlier, own = self._queue.around(entry)
        for said in earlier:
            self._add_pending(said)
        if isinstance(entry, ToolResult):
            for call_id in entry.refused_calls:
                self._refuse(call_id)
            # Another tool's output may have the form of answers.
            own = [m for m in own if m.kind != "answer" or not self._is_tool_call(m.call_id)]
        self._add_pending(own, is_rewind=self._is_rewind(entry))

    def _add_pending(self, said: Sequence[Message], *, is_rewind: bool = False) -> None:
        begins_exchange = any(message.kind in _BEGINS_AN_EXCHANGE for message in said)
        for position, message in enumerate([_REWIND, *said] if is_rewind else said):
            self._pending.append(
                message._replace(begins_exchange=True) if begins_exchange and not position else message
            )
            self._pending_characters += len(message.text)

    def _is_rewind(self, entry: Entry) -> bool:
        if (
            not (isinstance(entry, UserInput) and entry.is_prompt and entry.parent_id)
            or entry.is_from_the_queue
        ):
            return False
        return not self._parents_of_prompts.add(entry.parent_id)

    def _refuse(self, call_id: str | None) -> None:
        if (position := self._position_of(call_id)) is not None and self._pending[position].kind == "tool":
            self._pending[position] = self._pending[position]._replace(is_refused=True)
        else:  # It was a question or a plan, which have no line of their own.
            self._add_pending([_REFUSAL])

    def _is_tool_call(self, call_id: str | None) -> bool:
        position = self._position_of(call_id)
        call = None if position is None else self._pending[position]
        return call is not None and call.kind == "tool" and call.name != QUESTION_TOOL

    def _position_of(self, call_id: str | None) -> int | None:
        calls = (
            at
            for at, m in enumerate(self._pending)
            if call_id and m.call_id == call_id and m.kind != "answer"
        )
        return max(calls, default=None)


def identity_of(entry: Entry) -> str | None:
    """What it is known by in any file: its id, or else its time and text. None if it says nothing."""
    said: Sequence[object] = entry.messages
    if isinstance(entry, QueueChange) and entry.operation == "added":
        said = entry.queued or ()
    elif isinstance(entry, ToolResult):
        said = (*said, *entry.refused_calls)
    return (entry.id or ascii((entry.time, said))) if said else None


class SeenIds:
    """A set that takes 10 bytes for each id. A Python set would take 200 MB for a million and a half."""

    def __init__(self) -> None:
        self._buckets: defaultdict[int, bytearray] = defaultdict(bytearray)

    def add(self, identity: str) -> bool:
        """Returns whether the id is new."""
        digest = hashlib.blake2b(identity.encode(), digest_size=12).digest()
        bucket, entry = self._buckets[int.from_bytes(digest[:2]) % _BUCKETS], digest[2:]
        is_new = entry not in bucket
        if is_new:
            bucket += entry
        return is_new
