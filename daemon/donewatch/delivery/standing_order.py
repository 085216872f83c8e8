"""Keeps the archives and notes up to date without events.

It is asked to compare a session once that has changed and gone quiet. It runs the comparison of
`catalog/coverage.py` on another thread. For each copy that is owed, it queues an update for that hook.

In a round, all sessions are compared: after a start or a reload, when an unplugged disk is back, and once a
day. Nothing here need be stored, since the next round finds it all again.
"""

import itertools
import math
import sqlite3
import time
from collections.abc import Callable, Iterable
from concurrent.futures import Future
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import NamedTuple

from donewatch.archive import created, forgotten, held
from donewatch.archive.comparing import SessionSources
from donewatch.catalog import plans
from donewatch.catalog.coverage import Comparison, Coverage
from donewatch.catalog.inventory import Inventory
from donewatch.claude import names
from donewatch.config.settings import Config
from donewatch.delivery.outcomes import Outcomes
from donewatch.delivery.workers import Workers
from donewatch.disk import background, files
from donewatch.disk.background import Heartbeat
from donewatch.events import emitting
from donewatch.hooks.base import CopyState
from donewatch.logs import Warnings
from donewatch.sessions.forgetting import Forgetting
from donewatch.state.deliveries import Cause, Delivery
from donewatch.state.store import Store

ROUND_SECONDS = 86400.0
OPEN_SECONDS = 3600.0
"""An open session gets at most one update in this time."""
PROBE_SECONDS = 20.0
"""How often to look whether a disk that could not be reached is back."""
STUCK_SECONDS = 300.0
"""The user is told of a comparison that has made no progress for this long."""
_FEW = 10
"""For more sessions than this, listing all project folders is quicker than a search for each."""
BATCH = 500
"""Sessions are compared this many at a time, so that memory does not grow with the history."""


class Request(NamedTuple):
    transcript: str
    may_update: bool = True
    """If False, no update is queued. It only releases what is held, and ends failures whose copy is whole."""
    open_for: float = 0
    """Seconds until the session is free, unless a client comes or goes. It may be infinite."""


class _Compared(NamedTuple):
    requests: dict[str, Request]
    coverages: list[Coverage]
    unreachable: set[str]
    began_at: float


class _Round(NamedTuple):
    transcripts: list[str]
    forgettings: dict[str, Forgetting]
    """Those of the sessions that have no file. A comparison finds the others."""


class StandingOrder:
    """The main thread must not wait for a share that hangs, so all work on the disks is in the background."""

    def __init__(
        self,
        config: Config,
        store: Store,
        state: Path,
        outcomes: Outcomes,
        workers: Workers,
        warnings: Warnings,
    ) -> None:
        self._config, self._store, self._state = config, store, state
        self._outcomes, self._workers, self._warnings = outcomes, workers, warnings
        self.is_needed = any(hook.keeps_copy for hook in config.hooks.values()) or held.has_any(state)
        self._requests: dict[str, Request] = {}
        self._work: Future[_Compared | _Round] | None = None
        self._heartbeat = Heartbeat(workers.abort)
        self._left_in_round: list[str] = []
        self._is_batch_of_a_round = False
        self._round_at, self._probe_at = 0.0 if self.is_needed else math.inf, math.inf
        self._round_began_at = 0.0
        self._unreachable: set[str] = set()

    @property
    def wants_changes(self) -> bool:
        """False also while a round is about to begin, as that will find them all."""
        return self.is_needed and self._round_at > 0

    @property
    def is_busy(self) -> bool:
        return bool(self._work or self._requests or self._left_in_round)

    @property
    def is_stuck(self) -> bool:
        """A disk has begun to hang in the middle of a comparison."""
        return self._work is not None and time.monotonic() > self._heartbeat.last_at + STUCK_SECONDS

    @property
    def next_due(self) -> float:
        if self._work:
            return 0 if self._work.done() else math.inf
        return 0 if self.is_busy else min(self._round_at, self._probe_at)

    def note_clock_jump(self) -> None:
        """The monotonic clock stands still during sleep, which must not put off the daily round."""
        if self.is_needed:
            left = self._round_began_at + ROUND_SECONDS - time.time()
            self._round_at = min(self._round_at, time.monotonic() + left)

    def compare_soon(self, request: Request) -> None:
        session_id = names.session_id(request.transcript)
        if request.may_update or session_id not in self._requests:
            self._requests[session_id] = request

    def note_hook_ended(self, transcript: str) -> None:
        """A hook may have made the copy that something held, or an earlier failure, was waiting for."""
        unfinished = self._store.deliveries.unfinished(names.session_id(transcript))
        if held.has(self._state, transcript) or any(delivery.failures for delivery in unfinished):
            self.compare_soon(Request(transcript, may_update=False))

    def advance(self) -> dict[str, float]:
        """One step, inside a transaction. Returns transcripts to look at, each after so many seconds."""
        if self.next_due > time.monotonic():
            return {}
        if self._work:
            work, self._work = self._work, None
            with self._warnings.isolating("comparison"):
                return self._take_result(work)
        elif self._requests or self._probe_at <= time.monotonic():
            batch = {id_: self._requests.pop(id_) for id_ in list(itertools.islice(self._requests, BATCH))}
            list_all, self._is_batch_of_a_round = self._is_batch_of_a_round or len(batch) > _FEW, False
            self._start(partial(self._compare_and_release, batch, list_all=list_all))
        elif self._left_in_round:
            next_ones, self._left_in_round[:BATCH] = self._left_in_round[:BATCH], []
            self._is_batch_of_a_round = True
            return dict.fromkeys(next_ones, 0)
        else:
            self._round_at, self._round_began_at = time.monotonic() + ROUND_SECONDS, time.time()
            self._start(partial(self._begin_round, self._store.ledger.all_forgettings()))
        return {}

    def follow_up_now(self, transcripts: Iterable[str], *, may_update: bool) -> list[int]:
        """For a command that has run hooks on these sessions while no daemon runs. It waits for the disks.

        Returns the ids of the updates that the command is to deliver.
        """
        for transcript in transcripts:
            self.note_hook_ended(transcript)
        batch = {id_: request._replace(may_update=may_update) for id_, request in self._requests.items()}
        self._requests = {}
        if batch:
            compared = self._compare_and_release(batch, list_all=True)
            with self._store.transaction():
                self._act_on(compared)
        unfinished = itertools.chain.from_iterable(map(self._store.deliveries.unfinished, batch))
        return [delivery.id for delivery in unfinished if delivery.event.trigger == "update"]

    def _start(self, work: Callable[[], _Compared | _Round]) -> None:
        """The work begins after the commit, as it reads the state through a connection of its own."""

        def start() -> None:
            self._heartbeat.beat()
            self._work = background.start(work)
            self._work.add_done_callback(lambda _: self._workers.wake())

        self._store.afterwards(start)

    def _begin_round(self, in_the_state: dict[str, Forgetting]) -> _Round:
        """In the background. First, the state and all the archives agree on which sessions are forgotten."""
        inventory = Inventory(self._config, self._state)
        known = forgotten.added_to(in_the_state, inventory.archives)
        is_any_forgotten = any(forgetting.is_in_force() for forgetting in known.values())
        for hook in self._config.archive_hooks.values():
            with suppress(OSError):
                if hook.archive in inventory.archives and (
                    is_any_forgotten or hook.archive.projects.is_dir()
                ):
                    hook.begin_using(self._state)
        for archive in inventory.archives:
            with suppress(OSError):
                forgotten.write_all(archive, known)
        transcripts = inventory.transcripts()
        for session_id in map(names.session_id, transcripts):
            known.pop(session_id, None)
        return _Round(transcripts, known)

    def _compare_and_release(self, requests: dict[str, Request], *, list_all: bool) -> _Compared:
        """In the background. It compares the sessions, and removes what is held and needed no more."""
        began_at = time.time()
        with Store.reading(self._state) as store:
            comparison = Comparison(self._config, self._state, store, self._heartbeat)
            coverages = comparison.of(
                [request.transcript for request in requests.values()], skip_unchanged=True, list_all=list_all
            )
        for coverage in coverages:
            if coverage.sources.live and not coverage.is_private:
                self._keep_creation_time(coverage.sources)
            if coverage.may_release:
                with suppress(OSError):  # It stays held, and the next comparison tries again.
                    held.release(self._state, coverage.sources.held)
        return _Compared(requests, coverages, comparison.unreachable, began_at)

    def _keep_creation_time(self, sources: SessionSources) -> None:
        """For the copies that are whole, and were made by a version that kept no such time."""
        for hook in self._config.archive_hooks.values():
            if sources.archived.get(hook.archive):
                with suppress(OSError):
                    created.keep(hook.archive, [str(source.transcript) for source in sources.all()])

    def _take_result(self, work: Future[_Compared | _Round]) -> dict[str, float]:
        try:
            result = work.result()
        except (
            OSError,
            sqlite3.Error,
        ):  # The state could not be read, which is reported elsewhere.
            self._round_at, self._probe_at = time.monotonic() + PROBE_SECONDS, math.inf
            return {}
        if isinstance(result, _Round):
            self._store.learn_forgettings(result.forgettings)
            self._left_in_round, self._probe_at = result.transcripts, 0
            return {}
        if self._unreachable - result.unreachable:
            self._round_at = 0
        self._unreachable = result.unreachable
        self._probe_at = time.monotonic() + PROBE_SECONDS if result.unreachable else math.inf
        return self._act_on(result)

    def _act_on(self, compared: _Compared) -> dict[str, float]:
        """Queues the updates that are owed. Returns the transcripts whose update must wait."""
        store, look_again = self._store, {}
        store.learn_forgettings({coverage.session_id: coverage.forgetting for coverage in compared.coverages})
        for coverage in compared.coverages:
            session_id, request = coverage.session_id, compared.requests[coverage.session_id]
            owed = coverage.owed_among(self._config.hooks)
            if coverage.fingerprint is not None and not owed:
                store.copies.save_fingerprint(session_id, coverage.fingerprint)
            if coverage.private_plan or (coverage.sources.live and not coverage.is_private):
                plans.note(store, session_id, coverage.private_plan)
            if store.ledger.is_forgotten(session_id):
                continue  # It may have been since the comparison. An update would store its text again.
            for extent in coverage.extents:
                store.copies.note(session_id, extent)
            for name, state in coverage.copies.items():
                if state is CopyState.WHOLE:
                    self._outcomes.copy_is_whole(name, session_id, compared.began_at)
            for name, hook in owed.items() if request.may_update else ():
                seconds = self._seconds_to_wait(
                    store.deliveries.last_of_all(name, session_id), coverage, request
                )
                if seconds == 0 and coverage.info:
                    emitting.queue_update(store, coverage.info, coverage.origin, {name: hook})
                elif seconds != math.inf:
                    look_again[request.transcript] = seconds
        return look_again

    def _seconds_to_wait(self, last: Delivery | None, coverage: Coverage, request: Request) -> float:
        """When to queue an update, given the hook's last delivery for the session.

        0 means now, and `math.inf` not before the session's next change or the next round. A copy that has
        failed for good is tried once in each round, and one that was discarded only after a change.
        """
        if last is None:
            return 0
        if last.state == "waiting":
            return math.inf  # It will copy the session as that is then.
        if last.cause == Cause.DISCARDED or (
            last.state == "failed" and last.changed_at >= self._round_began_at
        ):
            return math.inf if last.changed_at >= coverage.changed_at else 0
        if last.state == "running":
            has_seen_it_all = last.changed_at > max(
                self._round_began_at, coverage.changed_at + files.CLOCK_GRAIN
            )
            return math.inf if has_seen_it_all else 0
        if request.open_for and last.event.trigger == "update" and last.state == "ok":
            return min(request.open_for, OPEN_SECONDS, max(0, last.changed_at + OPEN_SECONDS - time.time()))
        return 0
