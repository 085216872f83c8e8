"""Drives a pipeline to its end: until it has caught up, or is told to stop."""

import sqlite3
import time
from collections.abc import Callable, Collection
from pathlib import Path

from donewatch.config import Config
from donewatch.delivery.deliverer import Deliverer
from donewatch.delivery.workers import Outcome, Workers
from donewatch.errors import explain
from donewatch.layout.roots import Roots
from donewatch.lifecycle.observer import SessionObserver
from donewatch.logs import Warnings, log
from donewatch.pipeline import Pipeline, begin_watching
from donewatch.reading.snapshot import DirectSnapshots
from donewatch.runtime.inbox import Inbox
from donewatch.store import Store, database

GRACE_SECONDS = 10.0
_ABORT_SECONDS = 5.0


class Runner:
    """The caller holds the state folder's lock."""

    def __init__(
        self, state: Path, inbox: Inbox, on_outcome: Callable[[Outcome], None] = lambda _: None
    ) -> None:
        self.state = state
        self.inbox = inbox
        self.workers = Workers(self.inbox.wake)
        self.warnings = Warnings()
        self.on_outcome = on_outcome
        try:
            database.verify(state)
            self.store = Store.open(state)
        except sqlite3.DatabaseError as error:
            if not database.is_damage(error):
                raise
            self._begin_afresh(error)

    def pipeline(self, config: Config) -> Pipeline:
        return Pipeline(config, self.store, self.state, self.workers, self.warnings)

    def turn(self, worker: Pipeline | Deliverer, until: float) -> None:
        paths = self.inbox.wait(min(until, worker.next_due))
        if not self.inbox.stops:
            for outcome in worker.turn(paths) if isinstance(worker, Pipeline) else worker.turn():
                self.on_outcome(outcome)

    def catch_up(self, config: Config) -> None:
        """Reads what is new, delivers what is due, and returns."""
        begin_watching(config, self.store, lambda: None)
        pipeline = self.pipeline(config)
        pipeline.sweep.request()
        self._until_caught_up(pipeline)

    def deliver(self, config: Config, ids: Collection[int]) -> None:
        """Makes these deliveries, as far as they are due, and leaves all else to the daemon."""
        observer = SessionObserver(Roots(config.roots), DirectSnapshots(config.commands), self.store)
        self._until_caught_up(
            Deliverer(config, self.store, self.state, self.workers, observer, self.warnings, only=ids)
        )

    def stop(self, pipeline: Pipeline | Deliverer | None) -> None:
        """Gives running hooks their grace, unless a second signal comes, and then ends them."""
        try:
            self._wait_for_hooks(pipeline, GRACE_SECONDS, patience=1)
        finally:
            self.workers.abort.set()
            self._wait_for_hooks(None, _ABORT_SECONDS, patience=2)
        self._flush(pipeline)
        self.store.close()

    def replace_store(self, damage: sqlite3.Error) -> None:
        self.store.close()
        self.workers.disown()
        self._begin_afresh(damage)

    def _until_caught_up(self, pipeline: Pipeline | Deliverer) -> None:
        intact: Pipeline | Deliverer | None = None
        try:
            while not (self.inbox.stops or pipeline.is_caught_up):
                self.turn(pipeline, time.monotonic() + 1)
            intact = pipeline
        finally:
            self.stop(intact)

    def _wait_for_hooks(self, pipeline: Pipeline | Deliverer | None, seconds: float, patience: int) -> None:
        deadline = time.monotonic() + seconds
        while self.workers.are_running and time.monotonic() < deadline and self.inbox.stops <= patience:
            self._flush(pipeline)
            self.inbox.wait(deadline)

    def _flush(self, pipeline: Pipeline | Deliverer | None) -> None:
        for outcome in pipeline.flush() if pipeline else ():
            self.on_outcome(outcome)

    def _begin_afresh(self, damage: sqlite3.Error) -> None:
        aside = database.set_aside(self.state)
        log.warning("store.damaged", error=explain(damage), kept_as=str(aside), now="as at a first start")
        self.store = Store.open(self.state)
