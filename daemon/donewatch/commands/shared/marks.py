"""What `mark` and `reopen` share. Each appends one record, which the daemon reads like any other."""

import os
from collections.abc import Sequence
from pathlib import Path

from donewatch.commands.catalog import finder
from donewatch.common.errors import UserError
from donewatch.config import Config


def find_transcripts(config: Config, sessions: Sequence[str]) -> list[Path]:
    """The live transcripts of these sessions. All are found first, so that a wrong id marks nothing."""
    return list(dict.fromkeys(_live_transcript(config, given) for given in sessions))


def _live_transcript(config: Config, given: str) -> Path:
    try:
        found = finder.find_session(config, given, "roots")
    except UserError:
        found = finder.find_session(config, given, "both")  # This raises too, unless it is archived.
    if found.named and found.named.resolve() in map(Path.resolve, found.live):
        return found.named
    if found.live and not found.named:
        return found.live[0]
    advice = (
        f" Run `donewatch restore {found.session_id[:8]}` first." if found.archived and not found.live else ""
    )
    raise UserError(f"{given} is not a transcript in the roots.{advice}")


def append(transcript: Path, line: bytes) -> None:
    """Appends in one write, so the line cannot be mixed up with one that the client appends meanwhile."""
    with open(os.open(transcript, os.O_RDWR | os.O_APPEND), "r+b", buffering=0) as file:
        size = os.fstat(file.fileno()).st_size
        data = b"\n" + line if size and os.pread(file.fileno(), 1, size - 1) != b"\n" else line
        if file.write(data) < len(data):
            raise UserError(
                f"{transcript} could not be written to, as its disk is full. Make room and try again."
            )
