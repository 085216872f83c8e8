"""What the user has said to a subagent, or in a fork of `/btw`. Only that agent's own file has it."""

import os
import re
from collections.abc import Iterable, Iterator
from contextlib import suppress

from donewatch.claude import names, reading
from donewatch.claude.entries import Entry, Message
from donewatch.claude.raw import records, user_input
from donewatch.claude.raw.decoding import decode
from donewatch.disk.files import Found

_FILE_NAME = re.compile(r".*\.jsonl(\.~\d+~)?")
_TYPED = (b'"human"',)


def files_beside(transcript: str) -> Found:
    """The subagents' files in the side folder of a transcript or a copy, with their earlier copies."""
    folder, found = f"{transcript.rpartition('/')[0]}/{names.id_as_spelled(transcript)}/subagents", {}
    for parent, _, listed in os.walk(folder) if os.access(folder, os.F_OK) else ():
        for name in filter(_FILE_NAME.fullmatch, listed):
            with suppress(OSError):
                found[f"{parent}/{name}"] = os.lstat(f"{parent}/{name}")
    return found


def typed_in(paths: Iterable[str]) -> list[Entry]:
    """The entries, in the order of time. A file that cannot be read has none."""
    found: list[Entry] = []
    for path in sorted(paths):
        with suppress(OSError):
            found += () if os.path.islink(path) else _typed_in(path)  # A link could lead to any file.
    return sorted(found, key=lambda entry: entry.time or 0)


def _typed_in(path: str) -> Iterator[Entry]:
    with reading.opened(path) as file:
        for line in reading.lines(file, _TYPED):
            for record in decode(line.data or b"")[0]:
                record.is_sidechain = False
                if (given := user_input.submitted(record)) and given.origin == "human":
                    entry = records.entry_of(record, line.offset)
                    said = [
                        Message("aside", m.typed_text)
                        for m in entry.messages
                        if m.is_the_users and m.is_searched
                    ]
                    yield Entry(offset=entry.offset, id=entry.id, time=entry.time, messages=said)
