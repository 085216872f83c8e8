"""Moves sessions on to `settled` and `closed` when their time comes.

Only the ledger is durable. The timers are worked out again at each start, from it and from the files.
"""

import heapq
import time
from dataclasses import dataclass
from typing import NamedTuple

from donewatch.config.settings import Config
from donewatch.events.observer import Observation, SessionObserver
from donewatch.events.recorder import Recorder
from donewatch.logs import Warnings
from donewatch.sessions import stages
from donewatch.sessions.session import Session
from donewatch.state.ledger import FiredMarker, Ledger, Visit
from donewatch.watch.reader import Reading

NEVER = float("inf")
_BEHIND_SECONDS = 0.1
"""How soon to look again at a file that is still being read."""
_AFTER_WRITE_SECONDS = 1.0


@dataclass(slots=True)
class _Timer:
    """When to look at a session next, on the monotonic clock. A jump of the wall clock does not move it."""

    path: str | None = None
    written_at: float | None = None
    """None if the write was not seen live. The file's modification time is then asked."""
    due: float = NEVER


class _DueTime(NamedTuple):
    due: float
    session_id: str


class Timers:
    def __init__(
        self,
        config: Config,
        ledger: Ledger,
        observer: SessionObserver,
        recorder: Recorder,
        warnings: Warnings,
    ) -> None:
        self._timing = stages.Timing(config.settle_seconds, config.settle_timeout_seconds)
        self._ledger = ledger
        self._observer = observer
        self._recorder = recorder
        self._warnings = warnings
        self._timers = {session_id: _Timer() for session_id in ledger.unclosed_sessions()}
        self._queue: list[_DueTime] = []
        self._open: set[str] = set()
        """Settled sessions that are still open. They cost nothing until the clients change."""
        for session_id in self._timers:
            self._schedule(session_id, 0)

    @property
    def next_due(self) -> float:
        return self._queue[0].due if self._queue else NEVER

    @property
    def waits_for_clients(self) -> bool:
        return bool(self._open)

    def next_look_at(self, session_id: str) -> float:
        return timer.due if (timer := self._timers.get(session_id)) else NEVER

    def clients_changed(self) -> None:
        for session_id in self._open:
            self._schedule(session_id, 0)
        # Store the holders of the sessions that are owed a `closed`, in case the daemon is killed.
        for client in self._observer.clients.alive:
            if client.session_id in self._timers:
                self._observer.clients.save(client.session_id)

    def note(self, reading: Reading, *, is_owed_closed: bool) -> None:
        if reading.changed:
            self._observer.note_activity(reading.session_id)
        if is_owed_closed:
            self._timers.setdefault(reading.session_id, _Timer()).path = reading.path
        if not (timer := self._timers.get(reading.session_id)) or not reading.changed:
            return
        # A mark from the shell puts the file's old time back, and says nothing of a client.
        if reading.path == timer.path and reading.is_live and not reading.from_the_shell:
            timer.written_at = now = time.monotonic()
            self._schedule(reading.session_id, now + min(*self._timing, _AFTER_WRITE_SECONDS))
        else:  # The file may have moved, or this may be another file of the same name. A look will tell.
            timer.written_at = None
            self._schedule(reading.session_id, 0)

    def advance(self, deadline: float, *, has_unread_files: bool) -> None:
        now = time.monotonic()
        while self.next_due <= now:
            due, session_id = heapq.heappop(self._queue)
            if (timer := self._timers.get(session_id)) and timer.due == due:
                timer.due = NEVER
                with self._warnings.isolating(session_id):
                    self._advance_session(session_id, timer, has_unread_files)
                if time.monotonic() > deadline:
                    return

    def _advance_session(self, session_id: str, timer: _Timer, has_unread_files: bool) -> None:
        self._open.discard(session_id)
        if (unclosed := self._ledger.unclosed(session_id)) is None:
            del self._timers[session_id]
            return
        # The clients come first, so that the look at the file sees all that a client wrote before it left.
        self._observer.clients.refresh()
        self._observer.clients.save(session_id)
        seen, now = self._observer.observe(session_id, timer.path or unclosed.path), time.monotonic()
        if seen is None:
            self._schedule(session_id, now + _BEHIND_SECONDS)
            return
        if timer.written_at is None:
            timer.written_at = now - seen.quiet
        timer.path, seen = seen.path, seen._replace(quiet=now - timer.written_at)
        match stages.on_time(unclosed.stage, self._situation(unclosed, seen), self._timing):
            case stages.LookAgain(seconds):
                self._schedule(session_id, now + seconds)
                if unclosed.stage == "settled":
                    self._open.add(session_id)
            case "closed" if has_unread_files and self._may_be_a_fork(unclosed, seen):
                self._schedule(session_id, now + _BEHIND_SECONDS)
            case "settled" | "closed" as stage:
                self._advance(unclosed, stage, seen)
                self._schedule(session_id, 0)

    def _situation(self, unclosed: FiredMarker | Visit, seen: Observation) -> stages.Situation:
        session = seen.session
        can_close = session is not None and (isinstance(unclosed, Visit) or session.is_done_by(unclosed.id))
        still_open = self._observer.why_open(seen) if can_close and unclosed.stage == "settled" else None
        turn_ended = session is not None and session.turn_ended
        return stages.Situation(seen.quiet, turn_ended, can_close, still_open.seconds if still_open else 0)

    def _may_be_a_fork(self, unclosed: FiredMarker | Visit, seen: Observation) -> bool:
        """Whether an unread file could be its parent. The session would then be unmarked, not reopened."""
        owners = self._recorder.owners
        return isinstance(unclosed, Visit) and owners.may_change_with_more_reading(seen.session or Session())

    def _advance(self, unclosed: FiredMarker | Visit, stage: stages.TimedStage, seen: Observation) -> None:
        if isinstance(unclosed, FiredMarker):
            self._recorder.markers.advance(unclosed, stage, seen.path, seen.session)
        elif stage == "settled":
            self._recorder.visits.settle(unclosed, seen.path)
        elif seen.session:
            self._recorder.visits.close(unclosed, seen.path, seen.session)

    def _schedule(self, session_id: str, due: float) -> None:
        timer = self._timers[session_id]
        if due < timer.due:
            timer.due = due
            heapq.heappush(self._queue, _DueTime(due, session_id))
