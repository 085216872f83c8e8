"""The whole flow, one turn at a time. Each stage has a folder:

    watch ──> reading ──> forks ──> lifecycle ──> delivery
    a file    what is     whose     which events  run the
    changed   new in it   marker    are due       hooks

A pipeline holds nothing that the store and the files cannot give again. After a reload or a failed
commit it is thrown away, and a new one carries on.
"""

import time
from collections.abc import Callable
from pathlib import Path

from donewatch.config import Config
from donewatch.delivery.deliverer import Deliverer
from donewatch.delivery.workers import Outcome, Workers
from donewatch.forks.resolver import ForkResolver
from donewatch.layout.roots import Roots
from donewatch.lifecycle.observer import SessionObserver
from donewatch.lifecycle.recorder import Recorder
from donewatch.lifecycle.timers import Timers
from donewatch.logs import Warnings
from donewatch.reading import baselines
from donewatch.reading.tailer import Tailer
from donewatch.store import Store
from donewatch.transcript.lifecycle import EXIT_SECONDS
from donewatch.watch.change import Change
from donewatch.watch.sweep import Sweep

TURN_SECONDS = 0.004
"""Long work is cut into turns of about this length, so that a live marker never waits for it."""


class Pipeline:
    def __init__(
        self, config: Config, store: Store, state: Path, workers: Workers, warnings: Warnings
    ) -> None:
        self.config, self.store = config, store
        self.roots = Roots(config.roots)
        old_parts = baselines.Baselines(store.cursors, self.roots)
        self.tailer = Tailer(self.roots, config.commands, store.cursors, old_parts, warnings)
        self.sweep = Sweep(self.tailer, warnings)
        self.forks = ForkResolver(store.ledger, old_parts)
        self.observer = SessionObserver(self.roots, self.tailer, store)
        self.deliverer = Deliverer(config, store, state, workers, self.observer, warnings)
        self.recorder = Recorder(config, store, warnings, self.deliverer.wake)
        self.timers = Timers(config, store.ledger, self.observer, self.recorder)

    def turn(self, changed_paths: list[str]) -> list[Outcome]:
        """One transaction. A crash anywhere in it leaves the store as the last turn left it."""
        self.observer.clients.look_again()
        for path in changed_paths:
            self.tailer.add(Change.announced(path))
        with self.store.transaction():
            outcomes = self.deliverer.record_outcomes()
            deadline = time.monotonic() + TURN_SECONDS
            while self._has_files_to_read:
                self._read_a_little()
                if time.monotonic() > deadline:
                    break
            if not self.is_reading:
                self.recorder.log_first_start()
            self.timers.advance(time.monotonic() + TURN_SECONDS)
            self.deliverer.start_due(more_is_coming=bool(self.tailer.queue) or self.forks.is_holding)
        return outcomes

    def _read_a_little(self) -> None:
        tailer, sweep = self.tailer, self.sweep
        # An owed sweep finishes before the backlog is read, so that the oldest changes come first.
        if reading := tailer.read_slice(live_only=sweep.is_owed):
            if self.forks.add(reading) and reading.status.st_ctime >= sweep.complete_as_of:
                sweep.request()
        else:
            for change in sweep.step(self.roots):
                tailer.add(change)
        newest_unread = float("inf") if sweep.is_owed else tailer.queue.newest_change()
        if reading := self.forks.next_decided(newest_unread, tailer.queue):
            self.timers.note(reading, new_marker=self.recorder.record(reading))
            tailer.commit(reading)

    @property
    def _has_files_to_read(self) -> bool:
        return bool(self.tailer.queue) or self.sweep.is_busy or self.forks.next_due <= time.monotonic()

    @property
    def is_reading(self) -> bool:
        return bool(self.tailer.queue) or self.sweep.is_busy or self.forks.is_holding

    @property
    def next_due(self) -> float:
        """When the next turn is needed, if no file changes and no hook ends before."""
        if self._has_files_to_read:
            return 0
        return min(self.forks.next_due, self.timers.next_due, self.deliverer.next_due)

    @property
    def is_caught_up(self) -> bool:
        """An event that waits only because its file was read just now still counts as due."""
        soon = self.tailer.last_read_at + EXIT_SECONDS + 0.1
        return (
            not self.is_reading
            and self.deliverer.is_caught_up
            and self.next_due > max(soon, self.deliverer.soon)
        )

    def flush(self) -> list[Outcome]:
        """Stores what only memory holds, and starts nothing new."""
        with self.store.transaction():
            self.tailer.save_idle(0)
            return self.deliverer.record_outcomes()


def begin_watching(config: Config, store: Store, keep_alive: Callable[[], None]) -> None:
    """From this commit on, every new marker under the config's roots is sure to fire."""
    known = store.cursors.watched_since()
    new = [root for root in Roots(config.roots).all if root.given not in known]
    with store.transaction():
        if not store.cursors.were_read_for(config.commands):
            store.cursors.read_again_for(config.commands)
        for root in dict.fromkeys(new):
            baselines.first_watch(root, store.cursors, keep_alive)
    if new:
        store.sync()
