"""The process in which the `markdown` hook has one note written.

Usage: python -m donewatch.kept.notes FOLDER TRANSCRIPT, with a `NoteRequest` as JSON on stdin.
It prints one line, which says what it did or why it failed.
"""

import signal
import sys
from pathlib import Path
from typing import BinaryIO

import msgspec

from donewatch.claude import reading
from donewatch.common.errors import explain
from donewatch.common.text import clean, one_line
from donewatch.kept.notes import writer
from donewatch.kept.notes.markdown.redaction import Redactor
from donewatch.sessions.describe import session_info
from donewatch.sessions.event import SessionInfo
from donewatch.sessions.transcript import outline_of


class NoteRequest(msgspec.Struct):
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


def main(folder: str, path: str) -> int:
    signal.signal(signal.SIGTERM, lambda *_: sys.exit(1))  # The half-written note is then removed.
    request = msgspec.json.decode(sys.stdin.buffer.read(), type=NoteRequest)
    signal.alarm(request.seconds + 60)  # This ends the process even if the daemon was killed.
    redact = None if request.further_patterns is None else Redactor(request.further_patterns)
    try:
        with open(path, "rb") as file:
            info = describe(request, path, file)
            print(one_line(writer.write(Path(folder), info, file, redact, may_add=request.may_add)))
    except OSError as error:
        # The temporary name means nothing to the user, who will never find that file.
        is_temporary = str(error.filename).endswith(".partial")
        print(one_line(explain(OSError(error.errno, error.strerror) if is_temporary else error)))
        return 1
    return 0


sys.exit(main(*sys.argv[1:]))
