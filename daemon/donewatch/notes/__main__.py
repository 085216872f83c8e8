"""The process in which the `markdown` hook has its notes written.

Usage: python -m donewatch.kept.notes FOLDER, with one `NoteRequest` as JSON on each line of stdin.
For each note it prints "ok" and what it did. At the first failure it prints the cause, and exits.
"""

import os
import signal
import sys
from pathlib import Path
from typing import BinaryIO

import msgspec

from donewatch.claude import reading
from donewatch.errors import explain
from donewatch.notes import writer
from donewatch.redact.redactor import Redactor
from donewatch.sessions.describe import session_info
from donewatch.sessions.event import SessionInfo
from donewatch.sessions.transcript import outline_of
from donewatch.text import clean, one_line


class NoteRequest(msgspec.Struct):
    transcript: bytes
    """Its path, which need not be UTF-8."""
    session_id: str
    commands: list[str]
    """Those that count as markers."""
    has_own_marker: bool
    """False if the event calls the session unmarked. Any markers in its file are then copies."""
    further_patterns: list[str] | None
    """None turns redaction off."""
    may_add: bool
    """False if it may only update a note that is there."""
    seconds: int
    """The daemon ends the process after this time."""


def describe(request: NoteRequest, path: str, file: BinaryIO) -> SessionInfo:
    """The session as it is now. Its event may have waited for days, as for a disk to be plugged in."""
    session = outline_of(request.session_id, request.commands, reading.chunks(file))
    marker = session.marker if request.has_own_marker else None
    return session_info(request.session_id, clean(path), session, marker, reading.last_active_at(path))


def write_note(folder: Path, request: NoteRequest) -> str:
    path = os.fsdecode(request.transcript)
    redact = None if request.further_patterns is None else Redactor(request.further_patterns)
    with open(path, "rb") as file:
        return writer.write(folder, describe(request, path, file), file, redact, may_add=request.may_add)


def main(folder: str) -> int:
    signal.signal(signal.SIGTERM, lambda *_: sys.exit(1))  # The half-written note is then removed.
    for line in sys.stdin.buffer:
        request = msgspec.json.decode(line, type=NoteRequest)
        signal.alarm(request.seconds + 60)  # This ends the process even if the daemon was killed.
        try:
            outcome = write_note(Path(folder), request)
        except OSError as error:
            # The temporary name means nothing to the user, who will never find that file.
            is_temporary = str(error.filename).endswith(".partial")
            print(one_line(explain(OSError(error.errno, error.strerror) if is_temporary else error)))
            return 1
        signal.alarm(0)
        print(f"ok {one_line(outcome)}", flush=True)
    return 0


sys.exit(main(*sys.argv[1:]))
