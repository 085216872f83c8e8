"""Delivers the events that are in the store, and reads no markers.

The pipeline uses it as its last stage. `test`, `retry` and `replay` use it alone when no daemon runs:
their config may not be the daemon's, so a marker that they read could miss its hooks.
"""

import time
from collections.abc import Collection, Iterable
from functools import partial
from pathlib import Path

from donewatch.common.logs import Warnings
from donewatch.config import Config
from donewatch.kept.store import Store
from donewatch.kept.store.attempts import Attempt
from donewatch.pipeline.stage4_lifecycle.observer import EXIT_SECONDS, SessionObserver
from donewatch.pipeline.stage5_delivery.dispatcher import Dispatcher
from donewatch.pipeline.stage5_delivery.failures import FailureReporter
from donewatch.pipeline.stage5_delivery.outcomes import Outcomes
from donewatch.pipeline.stage5_delivery.workers import Outcome, Workers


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
        self._dispatcher = Dispatcher(config, store, state, workers, observer, warnings, only)
        self._outcomes = Outcomes(
            store, self._dispatcher, FailureReporter(config, store, self.wake), warnings
        )
        with store.transaction():
            self._requeue_interrupted()
            # The clients that deliveries waited for may have left in the meantime.
            store.deliveries.recheck_guard_waits()
            self.reconsider()

    @property
    def next_due(self) -> float:
        return 0 if self._workers.has_outcomes else self._dispatcher.next_due

    @property
    def waits_for_clients(self) -> bool:
        return bool(self._dispatcher.waiting_for_clients)

    @property
    def exit_wait_ends_at(self) -> float:
        """When the short wait after the last client's exit ends, or else now."""
        return max(time.monotonic(), self._observer.last_freed_at + EXIT_SECONDS + 0.1)

    @property
    def is_caught_up(self) -> bool:
        is_busy = self._workers.tasks or self._dispatcher.disks.are_under_way
        return not is_busy and self.next_due > self.exit_wait_ends_at

    def wake(self, hooks: Iterable[str] | None = None) -> None:
        """Tells it that these hooks, or all, may have a delivery that is due."""
        self._dispatcher.wake(hooks)

    def reconsider(self) -> None:
        """Looks again at all that waits: after a start, a command's write, or a change of the clock."""
        self._store.deliveries.undo_future_deadlines(time.time())
        self._store.deliveries.unpark()
        self.wake()

    def clients_changed(self) -> None:
        while self._dispatcher.waiting_for_clients:
            self._store.deliveries.recheck_guard_waits(self._dispatcher.waiting_for_clients.pop())
            self.wake()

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
        self._observer.clients.expire()
        with self._store.transaction():
            outcomes = self.record_outcomes()
            self.start_due()
        return outcomes

    def flush(self) -> list[Outcome]:
        with self._store.transaction():
            return self.record_outcomes()

    def _requeue_interrupted(self) -> None:
        """Queues again what a crash or a stop has cut off. That does not count as a failure."""
        under_way = {delivery.id for task in self._workers.tasks.values() for delivery in task.deliveries}
        for delivery_id, number, started_at in self._store.deliveries.running():
            if delivery_id not in under_way:
                self._store.attempts.add(
                    delivery_id,
                    Attempt(number, started_at, None, "interrupted", "donewatch stopped while it ran", ""),
                )
                self._store.deliveries.postpone(delivery_id, "", 0, 0)
