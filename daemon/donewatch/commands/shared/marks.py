"""What `mark` and `reopen` share. Each appends one record, which the daemon reads like any other."""

import errno
import os
import time
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from donewatch.claude import names
from donewatch.commands.catalog import finder
from donewatch.commands.shared.open_sessions import is_open_in_a_client
from donewatch.common.errors import OlderDaemonError, UserError
from donewatch.config import Config
from donewatch.kept.store import database, lock

_FIRST_FORMAT_WITH_MARKS = 2
_FIRST_FORMAT_WITH_QUIET_MARKS = 3
_RECORD_SECONDS = 5.0
"""How long to wait for the end of a record that a client is writing."""
_POLL_SECONDS = 0.1


def find_transcripts(config: Config, sessions: Sequence[str]) -> list[Path]:
    """The live transcripts of these sessions. All are found first, so that a wrong id marks nothing."""
    return list(dict.fromkeys(_live_transcript(config, given) for given in sessions))


def _live_transcript(config: Config, given: str) -> Path:
    try:
        found = finder.find_session(config, given, "roots")
    except UserError:
        finder.refuse_if_only_archived(config, given)
        raise
    if found.named and found.named.resolve() in map(Path.resolve, found.live):
        return found.named
    if found.live and not found.named:
        return found.live[0]
    advice = "Give a session's id, as `donewatch list --all` shows it."
    raise UserError(f"{given} is not a transcript in the roots, the folders that donewatch watches. {advice}")


def refuse_old_daemon(state: Path, *, is_quiet: bool = False) -> None:
    """A daemon that does not know the record would read past it, and nothing would happen."""
    needed = _FIRST_FORMAT_WITH_QUIET_MARKS if is_quiet else _FIRST_FORMAT_WITH_MARKS
    if lock.holder(state) and 0 < database.stored_format(state) < needed:
        raise OlderDaemonError


def append(config: Config, state: Path, transcript: Path, line: bytes) -> None:
    """Appends in one write, so the line cannot be mixed up with one that the client appends meanwhile."""
    with open(os.open(transcript, os.O_RDWR | os.O_APPEND), "r+b", buffering=0) as file:
        descriptor, deadline = file.fileno(), time.monotonic() + _RECORD_SECONDS
        while (
            is_open := is_open_in_a_client(config, state, names.session_id(transcript))
        ) and _has_unfinished_line(descriptor):
            if time.monotonic() > deadline:
                raise UserError(
                    f"Claude Code is still writing a record to {transcript}, so nothing was added. "
                    "Try again in a moment, or after you have quit that session."
                )
            time.sleep(_POLL_SECONDS)
        before = os.fstat(descriptor)
        data = b"\n" + line if _has_unfinished_line(descriptor) else line
        written = _write(descriptor, data)
        # If the size is another, a client has written too. Neither its bytes nor its time may be undone.
        if os.fstat(descriptor).st_size == before.st_size + written:
            if written < len(data):
                os.ftruncate(descriptor, before.st_size)
            if not is_open:  # `claude --continue` opens the session that was modified last.
                with suppress(PermissionError):  # Only the file's owner may set its time.
                    os.utime(descriptor, ns=(before.st_atime_ns, before.st_mtime_ns))
    if written < len(data):
        raise UserError(f"{transcript} was not changed, as its disk is full. Make room and try again.")


def _has_unfinished_line(descriptor: int) -> bool:
    size = os.fstat(descriptor).st_size
    return size > 0 and os.pread(descriptor, 1, size - 1) != b"\n"


def _write(descriptor: int, data: bytes) -> int:
    """Returns the number of bytes that there was room for."""
    try:
        return os.write(descriptor, data)
    except OSError as error:
        if error.errno in (errno.ENOSPC, errno.EDQUOT):
            return 0
        raise
