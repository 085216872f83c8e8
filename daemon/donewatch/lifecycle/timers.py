"""Fires `settled` and `closed` when their time comes. Only the ledger is durable: the rest is
worked out again at each start, from the files."""

import heapq
import time
from dataclasses import dataclass

from donewatch.config import Config
from donewatch.lifecycle.observer import SessionObserver
from donewatch.lifecycle.recorder import Recorder
from donewatch.reading.reader import Reading
from donewatch.store.ledger import Ledger
from donewatch.transcript import lifecycle

NEVER = float("inf")
_BEHIND_SECONDS = 0.1


@dataclass(slots=True)
class _Timer:
    """On the monotonic clock, so a jump of the wall clock neither hurries nor stalls an event."""

    path: str | None = None
    written_at: float | None = None
    """None until the file's mtime has been asked."""
    due: float = NEVER


class Timers:
    def __init__(self, config: Config, ledger: Ledger, sessions: SessionObserver, recorder: Recorder) -> None:
        self._timing = lifecycle.Timing(config.settle_seconds, config.settle_timeout_seconds)
        self._ledger = ledger
        self._sessions = sessions
        self._recorder = recorder
        self._timers = {session_id: _Timer() for session_id in ledger.unclosed_sessions()}
        self._queue: list[tuple[float, str]] = []
        self.look_again()

    @property
    def next_due(self) -> float:
        return self._queue[0][0] if self._queue else NEVER

    def look_again(self) -> None:
        for session_id in self._timers:
            self._schedule(session_id, 0)

    def note(self, reading: Reading, *, new_marker: bool) -> None:
        if new_marker:
            self._timers.setdefault(reading.session_id, _Timer()).path = reading.path
        if not (timer := self._timers.get(reading.session_id)) or not reading.changed:
            return
        if reading.path == timer.path and reading.is_live:
            timer.written_at = now = time.monotonic()
            self._schedule(reading.session_id, now + min(*self._timing, lifecycle.POLL_SECONDS))
        else:  # perhaps moved, perhaps another file of the same name: a look will tell
            timer.written_at = None
            self._schedule(reading.session_id, 0)

    def advance(self, deadline: float) -> None:
        now = time.monotonic()
        while self.next_due <= now:
            due, session_id = heapq.heappop(self._queue)
            if (timer := self._timers.get(session_id)) and timer.due == due:
                timer.due = NEVER
                self._look(session_id, timer)
                if time.monotonic() > deadline:
                    return

    def _look(self, session_id: str, timer: _Timer) -> None:
        entry = self._ledger.alive(session_id)
        if entry is None or entry.stage == "closed":
            del self._timers[session_id]
            return
        look = self._sessions.look(entry, timer.path or entry.about.transcript)
        now = time.monotonic()
        if look is None:
            self._schedule(session_id, now + _BEHIND_SECONDS)
            return
        if timer.written_at is None:
            timer.written_at = now - look.observed.quiet
        timer.path = look.path
        observed = look.observed._replace(quiet=now - timer.written_at)
        match lifecycle.on_time(entry.stage, observed, self._timing):
            case lifecycle.Wait(seconds):
                self._schedule(session_id, now + seconds)
            case str(kind):
                self._recorder.advance(entry, kind, look.path, look.title)
                self._schedule(session_id, 0)

    def _schedule(self, session_id: str, due: float) -> None:
        timer = self._timers[session_id]
        if due < timer.due:
            timer.due = due
            heapq.heappush(self._queue, (due, session_id))
