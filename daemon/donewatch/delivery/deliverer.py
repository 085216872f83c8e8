"""Delivers the events that are in the store, and reads no markers.

The pipeline uses it as its last stage. `test`, `retry` and `replay` use it alone when no daemon runs:
their config may not be the daemon's, so a marker that they read could miss its hooks.
"""

import time
from collections.abc import Collection, Iterable
from functools import partial
from pathlib import Path

from donewatch.config import Config
from donewatch.delivery.dispatcher import Dispatcher
from donewatch.delivery.guard import Guard
from donewatch.delivery.outcomes import Outcomes
from donewatch.delivery.workers import Outcome, Workers
from donewatch.lifecycle.observer import SessionObserver
from donewatch.logs import Warnings
from donewatch.store import Store
from donewatch.transcript.lifecycle import EXIT_SECONDS


class Deliverer:
    def __init__(
        self,
        config: Config,
        store: Store,
        state: Path,
        workers: Workers,
        observer: SessionObserver,
        warnings: Warnings,
        only: Collection[int] | None = None,
    ) -> None:
        """`only` limits it to the deliveries with these ids."""
        self._store, self._workers, self._observer = store, workers, observer
        with store.transaction():
            store.deliveries.recover({d.id for task in workers.in_hand.values() for d in task.deliveries})
            store.deliveries.release()
        guard = Guard(config, store, observer)
        self._dispatcher = Dispatcher(config, store, state, workers, guard, observer.roots)
        if only is not None:
            self._dispatcher.keep_to(only)
        self._outcomes = Outcomes(store, self._dispatcher, warnings)

    @property
    def next_due(self) -> float:
        return self._dispatcher.next_due

    @property
    def soon(self) -> float:
        """What waits only because a client has just left is due by this time."""
        return max(time.monotonic(), self._observer.clients.last_freed_at + EXIT_SECONDS + 0.1)

    @property
    def is_caught_up(self) -> bool:
        return not self._workers.in_hand and self.next_due > self.soon

    def wake(self, hooks: Iterable[str] | None = None) -> None:
        """Tells it that these hooks, or all, may have a delivery that is due."""
        self._dispatcher.wake(hooks)

    def record_outcomes(self) -> list[Outcome]:
        """Stores how the finished attempts went. Call it inside a transaction."""
        outcomes = self._workers.outcomes()
        for outcome in outcomes:
            self._outcomes.record(outcome)
            self._store.afterwards(partial(self._workers.release, outcome.task.name))
        return outcomes

    def start_due(self, *, more_is_coming: bool = False) -> None:
        """Call it inside a transaction. The hooks start once that has committed."""
        self._dispatcher.dispatch(more_is_coming)

    def turn(self) -> list[Outcome]:
        """One transaction of delivering alone."""
        self._observer.clients.look_again()
        with self._store.transaction():
            outcomes = self.record_outcomes()
            self.start_due()
        return outcomes

    def flush(self) -> list[Outcome]:
        with self._store.transaction():
            return self.record_outcomes()
