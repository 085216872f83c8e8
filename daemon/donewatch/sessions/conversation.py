"""The messages of a session of any size: in the file's order, and each once."""

import hashlib
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence

from donewatch.claude.entries import Entry, Message
from donewatch.common.iterators import flat_map


def messages(entries: Iterable[Entry]) -> Iterator[Message]:
    seen = _SeenIds()

    def new_messages(entry: Entry) -> Sequence[Message]:
        if not entry.messages:
            return ()
        # Compaction and resuming append old records again. One with no id is known by its time and text.
        identity = entry.id or (entry.time and (entry.time, hash(tuple(entry.messages))))
        return entry.messages if not identity or seen.add(ascii(identity)) else ()

    return flat_map(new_messages, entries)


def first_prompt(entries: Iterable[Entry]) -> str:
    """The text of the first prompt, which may be a slash command. Empty if there is none."""
    command = ""
    for message in flat_map(lambda entry: entry.messages, entries):
        if message.kind == "prompt":
            return message.text
        if message.kind == "command":
            command = f"{message.name} {message.text}"
        elif message.kind in ("reply", "tool") and command:
            return command  # The model answered it, so it was the prompt, unlike /clear.
    return ""


class _SeenIds:
    """A set that takes 10 bytes for each id. A Python set would take 200 MB for a million and a half."""

    def __init__(self) -> None:
        self._buckets: defaultdict[bytes, bytearray] = defaultdict(bytearray)

    def add(self, identity: str) -> bool:
        """Returns whether the id is new."""
        digest = hashlib.blake2b(identity.encode(), digest_size=12).digest()
        bucket, entry = self._buckets[digest[:2]], digest[2:]
        is_new = entry not in bucket
        if is_new:
            bucket += entry
        return is_new
