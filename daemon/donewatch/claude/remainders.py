"""Joins a remainder to the transcript that it continues.

If a script moves a transcript away while its client is open, the client begins a new file of the same name.
That remainder has only the later records, and the first of them names the old file's last as its parent.
"""

import os
from collections.abc import Iterable
from contextlib import suppress
from typing import BinaryIO, NamedTuple

from donewatch.claude import parser, reading
from donewatch.claude.entries import Entry
from donewatch.claude.lines import Line
from donewatch.claude.raw.decoding import decode
from donewatch.claude.raw.schema import Record
from donewatch.disk import copying, files


class Head(NamedTuple):
    """The first `size` bytes of a file, which come before a remainder."""

    path: str
    size: int


class Joined(NamedTuple):
    """A transcript or a copy, with what comes before it. Unless it is a remainder, that is nothing."""

    path: str
    heads: tuple[Head, ...] = ()
    """The nearest comes first. There are several if the transcript was moved more than once."""

    @property
    def paths(self) -> list[str]:
        return [self.path, *(head.path for head in self.heads)]

    def opened(self) -> BinaryIO:
        return with_heads(files.opened(self.path), self.heads)

    def size(self) -> int:
        return os.path.getsize(self.path) + sum(head.size for head in self.heads)

    def has_record(self, record_id: str) -> bool:
        return any(reading.has_record(path, record_id) for path in self.paths)

    def last_activity(self) -> Entry | None:
        return next(filter(None, map(reading.last_activity, self.paths)), None)

    def last_active_at(self) -> float | None:
        return entry.time if (entry := self.last_activity()) else None


def joined(path: str, others: Iterable[str]) -> Joined:
    """`others` are the session's files. One that cannot be read is passed over."""
    if others := [other for other in others if other != path]:
        with suppress(OSError), files.opened(path) as file:
            return Joined(path, heads_of(file, others))
    return Joined(path)


def heads_of(file: BinaryIO, others: list[str]) -> tuple[Head, ...]:
    for other in sorted(others, key=_size_or_zero, reverse=True) if others and is_remainder(file) else ():
        with suppress(OSError):
            if size := join_in(other, file):
                return Head(other, size), *joined(other, others).heads
    return ()


def with_heads(file: BinaryIO, heads: Iterable[Head]) -> BinaryIO:
    """Closing the result closes `file` too."""
    for head in heads:
        file = copying.concatenation(files.opened(head.path), head.size, file)
    return file


def is_remainder(file: BinaryIO) -> bool:
    """Whether the file begins in the middle of a conversation."""
    first = _first_with_an_id(reading.lines(file, parser.WITH_ID))
    return first is not None and bool(first[1].parent_uuid)


def join_in(copy: str, file: BinaryIO) -> int:
    """The place in the copy at which the remainder begins, or would if it were added. 0 if there is none."""
    first = _first_with_an_id(reading.lines(file, parser.WITH_ID))
    if first is None or not first[1].parent_uuid:
        return 0
    line, record = first
    with files.opened(copy) as earlier:
        for same in reading.lines(earlier, (str(record.uuid).encode(),)):
            if same.data == line.data:  # The copy has been joined already, or has the same beginning.
                join = same.offset - line.offset
                file.seek(0)
                earlier.seek(max(0, join - 1))
                return (
                    join
                    if join > 0 and earlier.read(line.offset + 1) == b"\n" + file.read(line.offset)
                    else 0
                )
        size = copying.size_of(earlier)
        last = _first_with_an_id(reading.lines_from_the_end(copy, parser.WITH_ID))
        is_continued = last is not None and last[1].uuid == record.parent_uuid
        return size if is_continued and reading.whole_lines_size(earlier, size) == size else 0


def _first_with_an_id(lines: Iterable[Line]) -> tuple[Line, Record] | None:
    return next(
        ((line, record) for line in lines for record in decode(line.data or b"")[0] if record.uuid), None
    )


def _size_or_zero(path: str) -> int:
    with suppress(OSError):
        return os.path.getsize(path)
    return 0
