"""Finds a transcript's last prompt or reply, by reading its end backwards."""

import os
from collections.abc import Iterator
from contextlib import suppress

from donewatch.claude.entries import Ending
from donewatch.claude.raw import records
from donewatch.claude.raw.decode import Record, decode
from donewatch.common import files

_FIRST_BYTES = 16 << 10
_MOST_BYTES = 32 << 20
"""How far back it looks. No session ends with this much bookkeeping."""
_NEEDLES = (b'"user"', b'"assistant"', b"queued_command")


def read_ending(path: str | os.PathLike[str]) -> Ending:
    """The result is empty for a file that cannot be read, or has no dated prompt or reply."""
    with suppress(OSError):
        for line in _lines_from_the_end(os.fspath(path)):
            for record in reversed(decode(line)[0] if any(needle in line for needle in _NEEDLES) else []):
                if _is_activity(record) and (time := records.timestamp(record)) is not None:
                    place = records.field(record, "cwd"), records.field(record, "gitBranch")
                    return Ending(time, *place, records.is_headless(record))
    return Ending()


def _is_activity(record: Record) -> bool:
    is_reply = record.get("type") == "assistant" and not record.get("isSidechain")
    return is_reply or bool(records.prompt_blocks(record))


def _lines_from_the_end(path: str) -> Iterator[bytes]:
    descriptor, status = files.open_regular(path)
    try:
        end, size = status.st_size, _FIRST_BYTES
        while end > 0 and status.st_size - end + size <= _MOST_BYTES:
            start = max(0, end - size)
            first, *whole = os.pread(descriptor, end - start, start).split(b"\n")
            yield from reversed(whole)
            if start == 0:
                yield first
                return
            # The first line may begin further back, so it is read again. If it filled the read, read more.
            end, size = start + len(first), size if whole else size * 2
    finally:
        os.close(descriptor)
