"""What `mark` and `reopen` share. Each appends one record, which the daemon reads like any other."""

import errno
import os
import time
from collections.abc import Sequence
from contextlib import closing, suppress
from pathlib import Path
from typing import NamedTuple

from donewatch.catalog import finder, listing
from donewatch.claude import names, own_records, reading
from donewatch.config.settings import Config
from donewatch.errors import UserError
from donewatch.events.clients import is_open_in_a_client
from donewatch.hooks.registry import SCRIPT_TYPES
from donewatch.sessions.event import SessionState
from donewatch.state import lock
from donewatch.state.store import Store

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


def chosen_command(config: Config, name: str | None) -> str:
    if name is None:
        return "done" if "done" in config.commands else config.commands[0]
    if (name := name.removeprefix("/")) not in config.commands:
        raise UserError(
            f'"{name}" is not in `commands`, so it would mark nothing. Choose one of: '
            f"{', '.join(config.commands)}; or add it to `commands` in {config.file}."
        )
    return name


def mark(
    config: Config, state: Path, transcript: Path, name: str, note: str, *, is_quiet: bool = False
) -> None:
    lock.refuse_other_version(state)
    if (last := reading.last_activity(transcript)) and last.cwd:
        place: tuple[str | None, str | None] = last.cwd, last.git_branch
    else:
        outline = listing.describe_file(config, state, transcript, finder.ignore).outline
        place = outline.began_in, outline.first_branch
    if is_quiet:
        done_at = last.time if last else transcript.stat().st_mtime
        line = own_records.line(own_records.QUIET_MARK, name, note, time.time(), *place, done_at)
    else:
        line = own_records.line(own_records.MARK, name, note, time.time(), *place)
    append(config, state, transcript, line)


def has_ever_watched(state: Path) -> bool:
    """Before the daemon's first run, a mark is an old marker, and fires nothing."""
    with Store.reading(state) as store:
        return bool(store.cursors.watched_since())


class Reopening(NamedTuple):
    state_before: SessionState
    has_cancelled: bool


def reopen(config: Config, state: Path, transcript: Path) -> Reopening:
    lock.refuse_other_version(state)
    row = listing.describe_file(config, state, transcript, finder.ignore)
    has_cancelled = _cancel_scripts(state, row.info.session_id)
    if (marker := row.marker) is None and not has_cancelled:
        raise UserError(f"{row.info.session_id} is not marked, so there is nothing to take back.")
    if marker and row.state == "done":
        # A record that is dated before the marker would be taken for an old one that was appended again.
        at = max(time.time(), (marker.time or 0) + 0.002)
        line = own_records.line(own_records.REOPEN, marker.name, "", at, marker.cwd, marker.git_branch)
        append(config, state, transcript, line)
    return Reopening(row.state, has_cancelled)


def _cancel_scripts(state: Path, session_id: str) -> bool:
    """The daemon cannot do this for a session that is not done, as that gets no record."""
    with Store.reading(state) as store:
        if not store.deliveries.unfinished_closed(session_id, SCRIPT_TYPES):
            return False
    with closing(Store.open(state)) as store, store.transaction():
        return store.deliveries.cancel_closed(session_id, SCRIPT_TYPES, "the session was reopened")
