"""The whole flow from a changed file to a hook, one turn at a time.

    watch ──────────────────────────────────────> events ─────────> delivery
    a file has     what is new     whose marker   which events      run the
    changed        in it           it is          are due           hooks

A session that has changed also gets a look once it is quiet. If no event is due then, the standing order
compares it with its copies, and queues the updates that are owed.

A pipeline holds nothing that the store and the files cannot give again. After a reload or a failed
commit it is thrown away, and a new one carries on.
"""

import math
import os
import time
from collections.abc import Callable
from pathlib import Path

from donewatch.claude.roots import Roots
from donewatch.config.settings import Config
from donewatch.daemon.looks import Looks
from donewatch.delivery.deliverer import MOMENT_SECONDS, Deliverer
from donewatch.delivery.standing_order import StandingOrder
from donewatch.delivery.workers import Outcome, Workers
from donewatch.events import visits
from donewatch.events.observer import SessionObserver
from donewatch.events.recorder import Recorder
from donewatch.logs import Warnings
from donewatch.state.store import Store
from donewatch.watch.baselines import Baselines, watch_new_roots
from donewatch.watch.forks import ContestedReadings, Owners
from donewatch.watch.reader import Interests, Reading
from donewatch.watch.sweep import Sweep
from donewatch.watch.tailer import Tailer

TURN_SECONDS = 0.004
"""Long work is cut into turns of about this length, so that a live marker never waits for it."""


class Pipeline:
    def __init__(
        self, config: Config, store: Store, state: Path, workers: Workers, warnings: Warnings
    ) -> None:
        self.config, self.store, self._warnings = config, store, warnings
        self.roots = Roots(config.roots)
        self._baselines = baselines = Baselines(store.cursors, self.roots)
        owners = Owners(store, baselines.first_watch)
        self.recorder = Recorder(config, store, state, baselines, owners, warnings)
        interests = Interests(config.commands, self.recorder.visits.wants)
        self.tailer = Tailer(
            self.roots, interests, store.cursors, baselines, warnings, self.recorder.is_private
        )
        self.sweep = Sweep(self.roots, self.tailer, warnings)
        self.contested = ContestedReadings(owners, baselines)
        self.observer = SessionObserver(self.roots, self.tailer, store)
        self.deliverer = Deliverer(
            config,
            store,
            state,
            workers,
            self.observer,
            warnings,
            on_ended_copy=lambda transcript: self.looks.compare_after(transcript),
        )
        self.standing_order = StandingOrder(config, store, state, self.deliverer.outcomes, workers, warnings)
        self.looks: Looks = Looks(
            config, store.ledger, self.tailer, self.observer, self.recorder, self.standing_order, warnings
        )

    def turn(self, changed_paths: list[str]) -> list[Outcome]:
        """One transaction. A crash anywhere in it leaves the store as the last turn left it."""
        self.observer.clients.expire()
        for path in changed_paths:
            self.tailer.announce(path)
        with self.store.transaction():
            outcomes = self.deliverer.record_outcomes()
            deadline = time.monotonic() + TURN_SECONDS
            while self._next_read_at <= time.monotonic() < deadline:
                self._read_on()
            if not self.is_reading:
                self.recorder.markers.log_first_start()
            self.looks.advance(time.monotonic() + TURN_SECONDS, has_unread_files=self.is_reading)
            self._keep_copies_up_to_date(outcomes)
            self.deliverer.start_due(more_is_coming=bool(self.tailer.queue or self.contested))
        return outcomes

    def _keep_copies_up_to_date(self, outcomes: list[Outcome]) -> None:
        for task, result, *_ in outcomes:
            event, is_script = task.job.event, task.hook.may_remove_transcript
            if event.trigger == "test" or not self.standing_order.is_needed:
                continue
            if is_script or (task.hook.keeps_copy and result.verdict == "ok"):
                self.standing_order.note_hook_ended(event.transcript)
            if is_script:  # It may have taken the transcript away, which no reading would tell.
                self.looks.compare_after(event.transcript)
        # An unread file may be a fork's parent. And the looks that are due add to the same batch.
        if not self.is_reading and self.looks.next_due > time.monotonic():
            for transcript, seconds in self.standing_order.advance().items():
                self.looks.compare_after(transcript, seconds, or_when_free=seconds > 0)

    def _read_on(self) -> None:
        """One small step: it reads what is queued, else it sweeps, and else it decides about a fork."""
        if self.tailer.queue:
            path, is_live = self.tailer.queue.take()
            if reading := self.tailer.read_slice(path, is_live):
                self._record_unless_contested(reading)
            elif self.standing_order.wants_changes and not os.path.lexists(path):
                self.looks.compare_after(path)  # What is held of it may now be the only copy.
        elif self.sweep.is_busy:
            for path in self.sweep.step():
                self.tailer.queue.add_to_backlog(path)
        elif reading := self.contested.take_decided():
            self._record(reading)

    def _record_unless_contested(self, reading: Reading) -> None:
        if not self.contested.is_contested(reading):
            self._record(reading)
        elif self.contested.add(reading) and reading.status.st_ctime >= self.sweep.complete_as_of:
            self.sweep.request()

    def _record(self, reading: Reading) -> None:
        self._baselines.let_new_marks_fire(reading)
        with self._warnings.isolating(reading.session_id):
            self.looks.note(reading, is_owed_closed=self.recorder.record(reading))
        self.tailer.commit(reading)

    def check_clients(self, *, thoroughly: bool = False) -> None:
        """Call this at each tick of the main loop, inside a transaction."""
        is_waited_for = self.looks.waits_for_clients or self.deliverer.waits_for_clients
        if self.observer.clients.poll(thoroughly=thoroughly or is_waited_for):
            self.looks.clients_changed()
            self.deliverer.clients_changed()
            # A script could delete a session whose holder was forgotten in a crash of the daemon.
            if any(hook.is_closed_script for hook in self.config.hooks.values()):
                self.observer.clients.save_all()

    def flush(self) -> list[Outcome]:
        """Stores what only memory holds, and starts nothing new."""
        with self.store.transaction():
            self.tailer.save_idle(0)
            self.observer.clients.save_all()
            return self.deliverer.record_outcomes()

    @property
    def is_reading(self) -> bool:
        return bool(self.tailer.queue or self.sweep.is_busy or self.contested)

    @property
    def next_due(self) -> float:
        """When the next turn is needed, if no file changes and no hook ends before."""
        comparison_due = math.inf if self.is_reading else self.standing_order.next_due
        return min(self._next_read_at, self.looks.next_due, self.deliverer.next_due, comparison_due)

    @property
    def is_caught_up(self) -> bool:
        """A look that comes in a moment still counts as due."""
        now = time.monotonic()
        return (
            not (self.is_reading or self.standing_order.is_busy)
            and self.deliverer.is_caught_up
            and self.looks.next_due > now + MOMENT_SECONDS
            and self.next_due > now
        )

    @property
    def _next_read_at(self) -> float:
        return 0 if self.tailer.queue or self.sweep.is_busy else self.contested.next_due


def begin_watching(config: Config, store: Store, keep_alive: Callable[[], None]) -> None:
    """From this commit on, every new marker under the config's roots is sure to fire."""
    with store.transaction():
        store.cursors.rewind_if_outdated(config.commands, config.exclude)
        visits.note_states(config, store)
        has_new_root = watch_new_roots(Roots(config.roots), store.cursors, keep_alive)
        if not config.has_replaced_roots:  # `run --root` sets the configured roots aside only for a while.
            store.cursors.note_configured(config.roots)
    if has_new_root:
        store.sync()
