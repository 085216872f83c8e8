"""The whole flow, one turn at a time:

    file event ─┐
         sweep ─┴─> tail ──> recorder ──> store ──> dispatcher ──> workers ──> hooks
                      └───> timers ──┘      └─────── outcomes <───────┘

A pipeline holds nothing that the store and the files cannot give again. After a reload or a failed
commit it is thrown away, and a new one carries on.
"""

import time
from collections.abc import Callable
from functools import partial
from pathlib import Path

from donewatch.config import Config
from donewatch.delivery.dispatcher import Dispatcher
from donewatch.delivery.guard import Guard
from donewatch.delivery.outcomes import Outcomes
from donewatch.delivery.workers import Outcome, Workers
from donewatch.layout.roots import Roots
from donewatch.lifecycle.observer import Sessions
from donewatch.lifecycle.recorder import Recorder
from donewatch.lifecycle.timers import Timers
from donewatch.logs import Warnings
from donewatch.reading import baselines as arrivals
from donewatch.reading.tailer import Glance, Tail
from donewatch.store import Store
from donewatch.transcript.lifecycle import EXIT_SECONDS

TURN_SECONDS = 0.004
"""Long work is cut into turns of about this length, so that a live marker never waits for it."""


class Pipeline:
    _TAIL = Tail

    def __init__(
        self, config: Config, store: Store, state: Path, workers: Workers, warnings: Warnings
    ) -> None:
        self.config, self.store, self.workers = config, store, workers
        with store.transaction():
            store.deliveries.recover({d.id for task in workers.in_hand.values() for d in task.deliveries})
            store.deliveries.release()
        self.tail = self._TAIL(Roots(config.roots), config.commands, store, warnings)
        self.sessions = Sessions(self.tail)
        guard = Guard(config, store, self.sessions)
        self.dispatcher = Dispatcher(config, store, state, workers, guard, self.tail)
        self.outcomes = Outcomes(store, self.dispatcher, warnings)
        self.recorder = Recorder(config, store, warnings, self.dispatcher.wake)
        self.timers = Timers(config, store.ledger, self.sessions, self.recorder)

    def turn(self) -> list[Outcome]:
        """One transaction. A crash anywhere in it leaves the store as the last turn left it."""
        self.sessions.clients.look_again()
        outcomes = self.workers.outcomes()
        with self.store.transaction():
            self._record(outcomes)
            for reading in self.tail.read(time.monotonic() + TURN_SECONDS):
                self.timers.note(reading, new_marker=self.recorder.record(reading))
            if not self.tail.is_busy:
                self.recorder.sum_up_first_start()
            self.timers.advance(time.monotonic() + TURN_SECONDS)
            self.dispatcher.dispatch()
        return outcomes

    @property
    def next_due(self) -> float:
        """When the next turn is needed, if nothing happens before."""
        return min(self.tail.next_due, self.timers.next_due, self.dispatcher.next_due)

    @property
    def is_caught_up(self) -> bool:
        return not self.tail.is_busy and self._has_nothing_due()

    def flush(self) -> list[Outcome]:
        """Stores what only memory holds, and starts nothing new."""
        outcomes = self.workers.outcomes()
        with self.store.transaction():
            self._record(outcomes)
            self.tail.retire(0)
        return outcomes

    def _has_nothing_due(self) -> bool:
        """What only waits for a file that was just read, or a client that has just left, counts as due."""
        soon = max(self.tail.last_read_at, self.sessions.clients.last_freed_at) + EXIT_SECONDS + 0.1
        return not self.workers.in_hand and self.next_due > max(time.monotonic(), soon)

    def _record(self, outcomes: list[Outcome]) -> None:
        for outcome in outcomes:
            self.outcomes.record(outcome)
            self.store.afterwards(partial(self.workers.release, outcome.task.name))


class Errand(Pipeline):
    """Only delivers. Its config may not be the daemon's, so reading a marker here could lose it."""

    _TAIL = Glance

    def turn(self) -> list[Outcome]:
        self.sessions.clients.look_again()
        outcomes = self.workers.outcomes()
        with self.store.transaction():
            self._record(outcomes)
            self.dispatcher.dispatch()
        return outcomes

    @property
    def next_due(self) -> float:
        return self.dispatcher.next_due

    @property
    def is_caught_up(self) -> bool:
        return self._has_nothing_due()


def begin_watching(config: Config, store: Store, keep_alive: Callable[[], None]) -> None:
    """From this commit on, every new marker under these roots is sure to fire."""
    known = store.cursors.watched_since()
    new = [root for root in Roots(config.roots).all if root.given not in known]
    with store.transaction():
        if not store.cursors.were_read_for(config.commands):
            store.cursors.read_again_for(config.commands)
        for root in dict.fromkeys(new):
            arrivals.first_watch(root, store.cursors, keep_alive)
    if new:
        store.sync()
