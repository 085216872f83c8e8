"""`mark` and `reopen`. Each appends one record, which the daemon reads like any other."""

import errno
import os
import time
from collections.abc import Callable, Sequence
from contextlib import closing, suppress
from pathlib import Path
from typing import NamedTuple

from donewatch.actions.restore import Restorer
from donewatch.archive import writer
from donewatch.catalog import listing, outlines
from donewatch.catalog.finder import Catalog, SessionFiles
from donewatch.claude import names, own_records, reading, remainders
from donewatch.claude.remainders import Joined
from donewatch.config.settings import Config
from donewatch.disk import copying
from donewatch.disk.background import UNWATCHED
from donewatch.errors import Complain, UserError, ignore
from donewatch.hooks.registry import SCRIPT_TYPES
from donewatch.sessions.event import SessionState
from donewatch.state import lock
from donewatch.state.store import Store

_RECORD_SECONDS = 5.0
"""How long to wait for the end of a record that a client is writing."""
_POLL_SECONDS = 0.1


class Reopening(NamedTuple):
    state_before: SessionState
    has_cancelled: bool


class Marking:
    """The record goes to the live transcript, once that is up to date, or else to the standing copy."""

    def __init__(self, config: Config, state: Path, tell: Complain) -> None:
        """`tell` is given what the user should know, such as that a file was brought up to date."""
        lock.refuse_other_version(state)
        self._config, self._state, self._tell = config, state, tell
        self._restorer = Restorer(config, state)

    def find(self, given: Sequence[str]) -> list[SessionFiles]:
        sessions = Catalog(self._config, self._tell, needs_roots=False).find_all(given)
        for found in sessions:
            known = (*found.live, *found.copies)
            if not known or (found.named and not any(copying.is_same(found.named, path) for path in known)):
                raise UserError(
                    f"{found.named or found.session_id} is not a transcript in the roots, the folders that "
                    "donewatch watches, or in an archive. Give a session's id, "
                    "as `donewatch list --all` shows it."
                )
        return list({found.session_id: found for found in sessions}.values())

    def mark(self, found: SessionFiles, name: str, note: str, *, is_quiet: bool) -> None:
        """A session that only an archive has is always marked quietly, as the daemon reads no archive."""
        file = self._file_of(found)
        if (last := reading.last_activity(file)) and last.cwd:
            place: tuple[str | None, str | None] = last.cwd, last.git_branch
        else:
            outline = outlines.read_outline(Joined(str(file)), self._config.commands)
            place = outline.began_in, outline.first_branch
        if is_quiet or not found.live:
            done_at = last.time if last else file.stat().st_mtime
            line = own_records.line(own_records.QUIET_MARK, name, note, time.time(), *place, done_at)
        else:
            line = own_records.line(own_records.MARK, name, note, time.time(), *place)
        self._append(found, file, line)

    def set_note(self, found: SessionFiles, name: str, note: str) -> None:
        """For a session that is done. It is no new marker, so nothing fires, and nothing is cancelled."""
        self._append(
            found,
            self._file_of(found),
            own_records.line(own_records.NEW_NOTE, name, note, time.time(), None, None),
        )

    def reopen(self, found: SessionFiles) -> Reopening:
        file = self._file_of(found)
        source = remainders.joined(str(file), map(str, found.copies))
        row = listing.describe_file(self._config, self._state, source, ignore)
        has_cancelled = _cancel_scripts(self._state, found.session_id)
        if (marker := row.marker) is None and not has_cancelled:
            raise UserError(f"{found.session_id} is not marked, so there is nothing to take back.")
        if marker and row.state == "done":
            # A record that is dated before the marker would be taken for an old one that was appended again.
            at = max(time.time(), (marker.time or 0) + 0.002)
            line = own_records.line(own_records.REOPEN, marker.name, "", at, marker.cwd, marker.git_branch)
            self._append(found, file, line)
        return Reopening(row.state, has_cancelled)

    def _file_of(self, found: SessionFiles) -> Path:
        if not found.live:
            return Path(found.standing.path) if found.standing else found.copies[0]
        live = self._restorer.bring_up_to_date(found)
        for note in live.notes:
            self._tell(note)
        return live.path

    def _append(self, found: SessionFiles, file: Path, line: bytes) -> None:
        if found.live:
            _append(file, line, lambda: self._restorer.is_open(found.session_id))
            return
        with writer.locked(file.parents[1], names.current_name(file), UNWATCHED):
            _append(file, line, lambda: False)


def chosen_command(config: Config, name: str | None) -> str:
    if name is None:
        return "done" if "done" in config.commands else config.commands[0]
    if (name := name.removeprefix("/")) not in config.commands:
        raise UserError(
            f'"{name}" is not in `commands`, so it would mark nothing. Choose one of: '
            f"{', '.join(config.commands)}; or add it to `commands` in {config.file}."
        )
    return name


def has_ever_watched(state: Path) -> bool:
    """Before the daemon's first run, a mark is an old marker, and fires nothing."""
    with Store.reading(state) as store:
        return bool(store.cursors.watched_since())


def _append(transcript: Path, line: bytes, is_open_now: Callable[[], bool]) -> None:
    """Appends in one write, so the line cannot be mixed up with one that the client appends meanwhile."""
    with open(os.open(transcript, os.O_RDWR | os.O_APPEND), "r+b", buffering=0) as file:
        descriptor, deadline = file.fileno(), time.monotonic() + _RECORD_SECONDS
        while (is_open := is_open_now()) and _has_unfinished_line(descriptor):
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


def _cancel_scripts(state: Path, session_id: str) -> bool:
    """The daemon cannot do this for a session that is not done, as that gets no record."""
    with Store.reading(state) as store:
        if not store.deliveries.unfinished_closed(session_id, SCRIPT_TYPES):
            return False
    with closing(Store.open(state)) as store, store.transaction():
        return store.deliveries.cancel_closed(session_id, SCRIPT_TYPES, "the session was reopened")
