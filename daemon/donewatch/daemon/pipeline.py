"""The whole flow from a changed file to a hook, one turn at a time.

    watch ──────────────────────────────────────> events ─────────> delivery
    a file has     what is new     whose marker   which events      run the
    changed        in it           it is          are due           hooks

Beside the events, `updates` queues the copies that the archives and notes still lack.

A pipeline holds nothing that the store and the files cannot give again. After a reload or a failed
commit it is thrown away, and a new one carries on.
"""

import time
from collections.abc import Callable
from pathlib import Path

from donewatch.claude.roots import Roots
from donewatch.config.settings import Config
from donewatch.delivery.deliverer import Deliverer
from donewatch.delivery.safeguard import Safeguard
from donewatch.delivery.workers import Outcome, Workers
from donewatch.events import visits
from donewatch.events.observer import EXIT_SECONDS, SessionObserver
from donewatch.events.recorder import Recorder
from donewatch.events.timers import NEVER, Timers
from donewatch.logs import Warnings
from donewatch.state.store import Store
from donewatch.updates.candidates import Candidates
from donewatch.updates.scheduler import Updates
from donewatch.watch.baselines import Baselines, watch_new_roots
from donewatch.watch.forks import ContestedReadings, Owners
from donewatch.watch.reader import Interests, Reading
from donewatch.watch.sweep import Sweep
from donewatch.watch.tailer import Tailer

TURN_SECONDS = 0.004
"""Long work is cut into turns of about this length, so that a live marker never waits for it."""


class Pipeline:
    def __init__(
        self,
        config: Config,
        store: Store,
        state: Path,
        workers: Workers,
        safeguard: Safeguard,
        warnings: Warnings,
    ) -> None:
        self.config, self.store, self._warnings = config, store, warnings
        self._safeguard = safeguard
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
        self.timers = Timers(config, store.ledger, self.observer, self.recorder, warnings)
        self.deliverer = Deliverer(config, store, state, workers, safeguard, self.observer, warnings)
        candidates = Candidates(config, store, self.tailer, self.observer.clients, owners, self.timers)
        self.updates = Updates(config, store, state, candidates, workers, safeguard, warnings)

    def turn(self, changed_paths: list[str]) -> list[Outcome]:
        """One transaction. A crash anywhere in it leaves the store as the last turn left it."""
        self.observer.clients.expire()
        for path in changed_paths:
            self.tailer.announce(path)
            self._safeguard.save_if_gone(path)
        with self.store.transaction():
            outcomes = self.deliverer.record_outcomes()
            deadline = time.monotonic() + TURN_SECONDS
            while self._next_read_at <= time.monotonic() < deadline:
                self._read_on()
            if not self.is_reading:
                self.recorder.markers.log_first_start()
            self.timers.advance(time.monotonic() + TURN_SECONDS, has_unread_files=self.is_reading)
            self.updates.note_deliveries(outcomes, self.deliverer.given_up)
            self.updates.advance(time.monotonic() + TURN_SECONDS, has_unread_files=self.is_reading)
            self.deliverer.start_due(more_is_coming=bool(self.tailer.queue or self.contested))
        return outcomes

    def _read_on(self) -> None:
        """One small step: it reads what is queued, else it sweeps, and else it decides about a fork."""
        if self.tailer.queue:
            if reading := self.tailer.read_slice():
                self._record_unless_contested(reading)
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
            self.timers.note(reading, is_owed_closed=self.recorder.record(reading))
        self.tailer.commit(reading)
        if reading.changed:
            self.updates.note_change(reading.path)

    def check_clients(self, *, thoroughly: bool = False) -> None:
        """Call this at each tick of the main loop, inside a transaction."""
        is_waited_for = any(each.waits_for_clients for each in (self.timers, self.deliverer, self.updates))
        if self.observer.clients.poll(thoroughly=thoroughly or is_waited_for):
            self.timers.clients_changed()
            self.deliverer.clients_changed()
            self.updates.clients_changed()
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
        updates_due = NEVER if self.is_reading else self.updates.next_due
        return min(self._next_read_at, self.timers.next_due, self.deliverer.next_due, updates_due)

    @property
    def is_caught_up(self) -> bool:
        """An event that waits only because its file was read just now still counts as due."""
        soon = max(self.tailer.last_read_at + EXIT_SECONDS + 0.1, self.deliverer.exit_wait_ends_at)
        return (
            not (self.is_reading or self.updates.is_busy)
            and self.deliverer.is_caught_up
            and self.next_due > soon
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
