"""What the user has said to a subagent, or in a fork of `/btw`. Only that agent's own file has it."""

import os
import re
from collections.abc import Iterable, Iterator
from contextlib import suppress

from msgspec.structs import replace

from donewatch.claude import names, reading
from donewatch.claude.entries import Entry, Message
from donewatch.claude.raw import schema, user_input, wrappers
from donewatch.claude.raw.decoding import decode
from donewatch.disk import files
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
    with files.opened(path) as file:
        for line in reading.lines(file, _TYPED):
            for record in decode(line.data or b"")[0]:
                # It is read as if it stood in a transcript. Here, the client gives queued input no mode.
                record.is_sidechain, record.attachment = (
                    False,
                    replace(record.attachment, command_mode="prompt"),
                )
                if (given := user_input.submitted(record)) and given.origin == "human":
                    typed = user_input.read(given._replace(is_meta=False, is_queued=False)).messages
                    said = [
                        Message("aside", wrappers.inside_relay(m.typed_text)) for m in typed if m.is_searched
                    ]
                    yield Entry(
                        offset=0, id=record.uuid, time=schema.seconds(record.timestamp), messages=said
                    )
