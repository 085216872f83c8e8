"""Reads the messages out of a transcript of any size: in the file's order, and each record once."""

import hashlib
import itertools
import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from typing import BinaryIO, TypeVar

from donewatch.claude.lines import LINE_LIMIT, Needles
from donewatch.claude.raw.decode import Record, decode
from donewatch.claude.raw.messages import NEEDLES, Message, messages

_In = TypeVar("_In")
_Out = TypeVar("_Out")

_LONGEST_STRING = 1 << 20
"""In a line over the limit, a longer string is left out. It is nearly always an image or a tool's output."""
_LEFT_OUT = b"(%d MB of text are left out here. The transcript has them.)"
_PIECE_BYTES = 1 << 18
_STRING_CONTENT = re.compile(rb'(?:[^"\\]++|\\.)*+', re.DOTALL)


def read(transcript: BinaryIO) -> Iterator[Message]:
    seen = _SeenIds()

    def new_messages(record: Record) -> list[Message]:
        if not (found := messages(record)):
            return []
        # Compaction and resuming append old records again. One with no id is known by its time and text.
        time_and_text = record.get("timestamp") and (record["timestamp"], hash(tuple(found)))
        identity = record.get("uuid") or record.get("id") or time_and_text
        return found if not identity or seen.add(ascii(identity)) else []

    return flat_map(new_messages, records_in(transcript, NEEDLES))


def flat_map(function: Callable[[_In], Iterable[_Out]], items: Iterable[_In]) -> Iterator[_Out]:
    """A `for` loop would keep one item in memory while the next is made, and each can take 64 MB."""
    return itertools.chain.from_iterable(map(function, items))


def records_in(transcript: BinaryIO, needles: Needles) -> Iterator[Record]:
    """The whole records in the lines that hold a needle. The last line counts without its newline."""

    def next_line() -> bytes | None:
        line = transcript.readline(LINE_LIMIT)
        if len(line) == LINE_LIMIT and not line.endswith(b"\n"):
            transcript.seek(-len(line), 1)
            line = _without_long_strings(_pieces_of_line(transcript)) or b"\n"
        return line.removesuffix(b"\n") if line else None

    def wanted_records(line: bytes) -> list[Record]:
        return decode(line)[0] if any(needle in line for needle in needles) else []

    transcript.seek(0)
    return flat_map(wanted_records, iter(next_line, None))


def _pieces_of_line(transcript: BinaryIO) -> Iterator[bytes]:
    """No piece ends between a backslash and the character that it escapes."""
    while piece := transcript.readline(_PIECE_BYTES):
        if (len(piece) - len(piece.rstrip(b"\\"))) % 2:
            piece += transcript.read(1)
        yield piece
        if piece.endswith(b"\n"):
            return


def _without_long_strings(pieces: Iterable[bytes]) -> bytes:
    """A line of JSON with a short notice for each long string. Empty if it is still over the limit."""
    kept = bytearray()
    in_string, string_start, string_length = False, 0, 0
    for piece in pieces:
        at = 0
        while at < len(piece) and len(kept) < LINE_LIMIT:
            if in_string:
                content = _STRING_CONTENT.match(piece, at)
                end = content.end() if content else at
                string_length += end - at
            else:
                end = quote if (quote := piece.find(b'"', at)) >= 0 else len(piece)
            if string_length <= _LONGEST_STRING:
                kept += piece[at:end]
            else:
                kept[string_start:] = _LEFT_OUT % round(string_length / 1e6)
            if end < len(piece):
                kept += b'"'
                in_string, string_start, string_length = not in_string, len(kept), 0
            at = end + 1
    return bytes(kept) if len(kept) < LINE_LIMIT else b""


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
