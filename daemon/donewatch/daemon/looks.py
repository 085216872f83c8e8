"""Looks at a session when its time has come: it fires the event that is due, or else has its copies compared.

Only the ledger is durable. The times are worked out again at each start, from it and from the files.
"""

import heapq
import math
import time
from dataclasses import dataclass

from donewatch.claude import names
from donewatch.config.settings import Config
from donewatch.delivery.standing_order import Request, StandingOrder
from donewatch.disk import files
from donewatch.events.observer import Observation, SessionObserver
from donewatch.events.recorder import Recorder
from donewatch.logs import Warnings
from donewatch.sessions import closing, stages
from donewatch.sessions.session import Session
from donewatch.state.ledger import FiredMarker, Ledger, Visit
from donewatch.watch.reader import Reading
from donewatch.watch.tailer import Tailer

_BEHIND_SECONDS = 0.1
"""How soon to look again at a file that is still being read."""
_AFTER_WRITE_SECONDS = 1.0
_EVENT_SECONDS = 1.5
"""An event that is due this soon goes before a comparison, since it usually makes the copy."""


@dataclass(slots=True)
class _Pending:
    """A session that is owed an event or a comparison. Times are on the monotonic clock."""

    due: float = math.inf
    path: str | None = None
    """The transcript that is owed an event, if it has been read since the start."""
    written_at: float | None = None
    """None if the write was not seen live. The file's modification time is then asked."""
    to_compare: str | None = None
    """A transcript or copy of the session, if its copies are to be compared."""


class Looks:
    def __init__(
        self,
        config: Config,
        ledger: Ledger,
        tailer: Tailer,
        observer: SessionObserver,
        recorder: Recorder,
        standing_order: StandingOrder,
        warnings: Warnings,
    ) -> None:
        self._timing = stages.Timing(config.settle_seconds, config.settle_timeout_seconds)
        self._ledger, self._tailer, self._observer = ledger, tailer, observer
        self._recorder, self._standing_order, self._warnings = recorder, standing_order, warnings
        self._pending: dict[str, _Pending] = {}
        self._by_due: list[tuple[float, str]] = []
        self._open: set[str] = set()
        """The sessions that wait to be free. They cost nothing until the clients change."""
        for session_id in ledger.unclosed_sessions():
            self._schedule(session_id, 0)

    @property
    def next_due(self) -> float:
        return self._by_due[0][0] if self._by_due else math.inf

    @property
    def waits_for_clients(self) -> bool:
        return bool(self._open)

    def clients_changed(self) -> None:
        for session_id in self._open:
            self._schedule(session_id, 0)
        # Store the holders of the sessions that are owed a `closed`, in case the daemon is killed.
        for client in self._observer.clients.alive:
            if client.session_id in self._pending:
                self._observer.clients.save(client.session_id)

    def note(self, reading: Reading, *, is_owed_closed: bool) -> None:
        session_id = reading.session_id
        if is_owed_closed:
            self._pending.setdefault(session_id, _Pending()).path = reading.path
        if not reading.changed:
            return
        self._observer.note_activity(session_id)
        # A mark from the shell puts the file's old time back, and says nothing of a client.
        is_by_a_client = reading.is_live and not reading.from_the_shell
        seconds = min(*self._timing, _AFTER_WRITE_SECONDS) if is_by_a_client else 0
        if self._standing_order.wants_changes:
            self.compare_after(reading.path, seconds)
        if pending := self._pending.get(session_id):
            # Otherwise the file may have moved, or this is another file of the same name. A look will tell.
            is_known = is_by_a_client and reading.path == pending.path
            pending.written_at = time.monotonic() if is_known else None
            self._schedule(session_id, seconds)

    def compare_after(self, transcript: str, seconds: float = 0, *, or_when_free: bool = False) -> None:
        """Has the session's copies compared, once that time has passed and the session is quiet."""
        session_id = names.session_id(transcript)
        self._schedule(session_id, seconds).to_compare = transcript
        if or_when_free:
            self._open.add(session_id)

    def advance(self, deadline: float, *, has_unread_files: bool) -> None:
        now = time.monotonic()
        while self.next_due <= now and time.monotonic() < deadline:
            due, session_id = heapq.heappop(self._by_due)
            if (pending := self._pending.get(session_id)) and pending.due == due:
                pending.due = math.inf
                with self._warnings.isolating(session_id):
                    self._look(session_id, pending, has_unread_files)

    def _look(self, session_id: str, pending: _Pending, has_unread_files: bool) -> None:
        self._open.discard(session_id)
        unclosed = self._ledger.unclosed(session_id)
        seconds = (
            self._fire_what_is_due(session_id, unclosed, pending, has_unread_files) if unclosed else math.inf
        )
        if pending.to_compare and seconds > _EVENT_SECONDS:
            seconds = min(seconds, self._compare_if_quiet(session_id, pending.to_compare, pending))
        if unclosed or pending.to_compare:
            self._schedule(session_id, seconds)
        else:
            del self._pending[session_id]

    def _fire_what_is_due(
        self, session_id: str, unclosed: FiredMarker | Visit, pending: _Pending, has_unread_files: bool
    ) -> float:
        """Moves the session on to `settled` or `closed` if it is time. Returns when to look again."""
        # The clients come first, so that the look at the file sees all that a client wrote before it left.
        self._observer.clients.refresh()
        self._observer.clients.save(session_id)
        if (seen := self._observer.observe(session_id, pending.path or unclosed.path)) is None:
            return _BEHIND_SECONDS
        now = time.monotonic()
        if pending.written_at is None:
            pending.written_at = now - seen.quiet
        pending.path, seen = seen.path, seen._replace(quiet=now - pending.written_at)
        match stages.on_time(unclosed.stage, self._situation(unclosed, seen), self._timing):
            case stages.LookAgain(seconds):
                if unclosed.stage == "settled":
                    self._open.add(session_id)
                return seconds
            case "closed" if has_unread_files and self._may_be_a_fork(unclosed, seen):
                return _BEHIND_SECONDS
            case "settled" | "closed" as stage:
                self._fire(unclosed, stage, seen)
                return 0
        return math.inf

    def _compare_if_quiet(self, session_id: str, transcript: str, pending: _Pending) -> float:
        """Returns when to look again. A session with no live transcript is always quiet."""
        open_for = 0.0
        if snapshot := self._tailer.snapshot(transcript):
            quiet = max(0, time.time() - files.written_at(snapshot.status))
            evidence = self._observer.clients.evidence(session_id, transcript, snapshot.session, quiet)
            open_for = still_open.seconds if (still_open := closing.why_open(evidence)) else 0
            if (left := (self._timing.settle_timeout if open_for else self._timing.settle) - quiet) > 0:
                if open_for:
                    self._open.add(session_id)
                return min(left, open_for or left)
            self._tailer.save(transcript)
        self._standing_order.compare_soon(Request(transcript, open_for=open_for))
        pending.to_compare = None
        return math.inf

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

    def _fire(self, unclosed: FiredMarker | Visit, stage: stages.TimedStage, seen: Observation) -> None:
        if isinstance(unclosed, FiredMarker):
            self._recorder.markers.advance(unclosed, stage, seen.path, seen.session)
        elif stage == "settled":
            self._recorder.visits.settle(unclosed, seen.path)
        elif seen.session:
            self._recorder.visits.close(unclosed, seen.path, seen.session)

    def _schedule(self, session_id: str, seconds: float) -> _Pending:
        """Sees that the next look comes after `seconds` at the latest."""
        pending = self._pending.setdefault(session_id, _Pending())
        if (due := time.monotonic() + seconds) < pending.due:
            pending.due = due
            heapq.heappush(self._by_due, (due, session_id))
        return pending
