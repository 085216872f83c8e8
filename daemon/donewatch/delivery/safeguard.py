"""Saves a transcript that a script may take away before the archive has it.

The script is not kept waiting, and the file gets no second link. Instead it is opened just before the script
starts, and stays open until the archive has it. If its name goes first, or it must be closed, its bytes are
held in the state: see `state/held.py`.
"""

import os
import threading
import time
from collections.abc import Callable, Collection, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from queue import SimpleQueue
from typing import BinaryIO

from donewatch.disk import copying
from donewatch.errors import explain
from donewatch.events.timers import NEVER
from donewatch.logs import log
from donewatch.sessions.event import Event
from donewatch.sessions.exclusion import is_excluded
from donewatch.state import held

_AFTERWARDS_SECONDS = 60.0
"""A script may leave work running in the background. If no copy has been made by then, the file is saved."""
_MOST_OPEN = 64
_RETRY_SECONDS = 2.0


@dataclass(slots=True)
class _Open:
    file: BinaryIO
    size: int
    event: Event
    commands: Collection[str]
    until: float = NEVER


class _Saving:
    def __init__(self, session_id: str) -> None:
        self.session_id = session_id
        self.was_tried = threading.Event()
        self.problem: str | None = None


class Safeguard:
    """It outlives a reload. Only `held_files` may be called from another thread."""

    def __init__(self, state: Path, abort: threading.Event, wake: Callable[[], None]) -> None:
        self._state, self._abort, self._wake = state, abort, wake
        self._open: dict[str, _Open] = {}
        self._saving: dict[_Saving, threading.Thread] = {}
        self.saved: SimpleQueue[str] = SimpleQueue()
        """The ids of the sessions that have just been saved."""

    @property
    def next_due(self) -> float:
        return min(each.until for each in self._open.values()) if self._open else NEVER

    @property
    def is_saving(self) -> bool:
        return any(not saving.was_tried.is_set() for saving in list(self._saving))

    def open(self, event: Event, commands: Collection[str]) -> None:
        """Call this just before a script starts on the event."""
        self.close(event.transcript)
        with suppress(OSError):
            file = copying.open_nonblocking(Path(event.transcript))
            self._open[event.transcript] = _Open(file, copying.size_of(file), event, commands)

    def close(self, path: str) -> None:
        """For a file that needs no saving as long as it has its name."""
        if each := self._open.pop(path, None):
            self._save(each) if _has_lost_its_name(each) else each.file.close()

    def save_if_gone(self, path: str) -> None:
        if path in self._open and _has_lost_its_name(self._open[path]):
            self._save(self._open.pop(path))

    def hooks_have_ended(self, session_id: str, is_owed: Callable[[Event, int], bool]) -> None:
        """No hook runs on the session now. `is_owed` says whether an archive lacks that many bytes of it."""
        for path, each in list(self._open.items()):
            if each.event.session_id == session_id:
                each.until = min(each.until, time.monotonic() + _AFTERWARDS_SECONDS)
                self.save_if_gone(path) if is_owed(each.event, each.size) else self.close(path)

    def save_overdue(self) -> None:
        now, too_many = time.monotonic(), len(self._open) - _MOST_OPEN
        for number, (path, each) in enumerate(list(self._open.items())):
            if each.until <= now or (number < too_many and each.until != NEVER):
                self._save(self._open.pop(path))

    def stop(self) -> None:
        """Call this once the hooks have been told to stop."""
        while self._open:
            self._save(self._open.popitem()[1])
        for thread in list(self._saving.values()):
            thread.join()

    def held_files(self, session_id: str, exclude: Sequence[str]) -> list[Path]:
        """It waits for a file that is being saved, and raises `OSError` while that fails."""
        for saving in list(self._saving):
            if saving.session_id == session_id and saving.was_tried.wait() and saving.problem:
                raise OSError(saving.problem)
        found = held.each(self._state, session_id)
        return [each.transcript for each in found if not is_excluded(exclude, each.origin)]

    def _save(self, each: _Open) -> None:
        saving = _Saving(each.event.session_id)
        thread = self._saving[saving] = threading.Thread(
            target=self._keep_saving, args=(each, saving), name="saving"
        )
        thread.start()

    def _keep_saving(self, each: _Open, saving: _Saving) -> None:
        """The open file may be the only one with these bytes, so it is not given up while the daemon runs."""
        with each.file:
            while True:
                try:
                    held.save(self._state, each.file, each.event, each.commands)
                    saving.problem = None
                    break
                except OSError as error:
                    if not _has_lost_its_name(each):
                        break  # The copy must not be held up for a file that is still there.
                    if not saving.problem:
                        log.error("session.not_saved", session_id=saving.session_id, error=explain(error))
                    saving.problem = (
                        f"a script has taken the transcript away, and it cannot be saved: {explain(error)}"
                    )
                finally:
                    self.saved.put(saving.session_id)
                    saving.was_tried.set()
                    self._wake()
                if self._abort.wait(_RETRY_SECONDS):
                    break
        del self._saving[saving]


def _has_lost_its_name(each: _Open) -> bool:
    with suppress(OSError):
        return not os.path.samestat(os.stat(each.event.transcript), os.fstat(each.file.fileno()))
    return True
