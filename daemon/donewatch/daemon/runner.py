"""Drives a pipeline or a deliverer turn by turn. It owns the store, the hooks' threads and the signals."""

import os
import signal
import sqlite3
import time
from collections.abc import Callable, Collection, Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from queue import Empty, SimpleQueue

from donewatch.archive import held
from donewatch.claude.roots import Roots
from donewatch.config.settings import Config
from donewatch.daemon import problems
from donewatch.daemon.pipeline import Pipeline, begin_watching
from donewatch.delivery.deliverer import Deliverer
from donewatch.delivery.standing_order import StandingOrder
from donewatch.delivery.workers import Outcome, Workers
from donewatch.errors import explain
from donewatch.events.observer import DirectSnapshots, SessionObserver
from donewatch.logs import Warnings, log
from donewatch.state import damage, database
from donewatch.state.store import Store

_SIGNALS = (signal.SIGTERM, signal.SIGINT, signal.SIGHUP)

GRACE_SECONDS = 10.0
"""How long running hooks get to finish when the process is stopped."""
_ABORT_SECONDS = 5.0

Engine = Pipeline | Deliverer


class Inbox:
    """What wakes the main thread: a changed path, a finished hook, or a signal."""

    def __init__(self) -> None:
        self._queue: SimpleQueue[str | None] = SimpleQueue()  # A signal handler may fill this kind.
        self.hint = self._queue.put
        """Passes on the path of a transcript that may have changed."""
        self.stops = 0
        """How many times the process has been told to stop."""
        self.wants_reload = False
        self.wants_sweep = False

    def wake(self) -> None:
        self._queue.put(None)

    def request_sweep(self) -> None:
        self.wants_sweep = True
        self.wake()

    def wait(self, until: float) -> list[str]:
        """Sleeps until it is woken, or until that time. Returns the changed paths, in order and each once."""
        try:
            seconds = until - time.monotonic()
            first = self._queue.get(seconds > 0, max(seconds, 0))
        except Empty:
            return []
        rest = [self._queue.get() for _ in range(self._queue.qsize())]
        return list(dict.fromkeys(filter(None, (first, *rest))))

    @classmethod
    @contextmanager
    def taking_signals(cls) -> Iterator["Inbox"]:
        inbox = cls()
        before = {number: signal.signal(number, inbox._on_signal) for number in _SIGNALS}
        try:
            yield inbox
        finally:
            for number, handler in before.items():
                signal.signal(number, handler)

    def _on_signal(self, number: int, _frame: object) -> None:
        if number == signal.SIGHUP:
            self.wants_reload = True
        else:
            self.stops += 1
        self.wake()


class Runner:
    """The caller holds the state folder's lock."""

    def __init__(
        self, state: Path, inbox: Inbox, on_outcome: Callable[[Outcome], None] = lambda _: None
    ) -> None:
        self.state = state
        self.inbox = inbox
        self.workers = Workers(self.inbox.wake)
        self.warnings = Warnings()
        self._on_outcome = on_outcome
        try:
            database.verify(state)
            self._open_store()
        except sqlite3.DatabaseError as error:
            if not damage.looks_like_damage(error):
                raise
            self._set_aside_if_damaged(error)
            self._open_store()
        try:
            held.recover(state)
        except OSError as error:  # The files stay as they are, and the next start tries again.
            log.error("session.not_saved", error=explain(error))

    def pipeline(self, config: Config) -> Pipeline:
        return Pipeline(config, self.store, self.state, self.workers, self.warnings)

    def turn(self, engine: Engine, until: float) -> None:
        """Waits for work, but not past `until`, and does one turn of it if there is any."""
        paths = self.inbox.wait(min(until, engine.next_due))
        if not self.inbox.stops and (paths or engine.next_due <= time.monotonic()):
            for outcome in engine.turn(paths) if isinstance(engine, Pipeline) else engine.turn():
                self._on_outcome(outcome)

    def flush(self, engine: Engine | None) -> None:
        for outcome in engine.flush() if engine else ():
            self._on_outcome(outcome)

    def catch_up(self, config: Config) -> None:
        """Reads what is new, delivers what is due, and returns."""
        begin_watching(config, self.store, lambda: None)
        pipeline = self.pipeline(config)
        pipeline.sweep.request()
        pipeline.observer.clients.refresh()
        with self._stopping_afterwards(pipeline):
            self._run_until_caught_up(pipeline)

    def deliver(self, config: Config, ids: Collection[int]) -> None:
        """Makes these deliveries, as far as they are due, and leaves all else to the daemon."""
        observer = SessionObserver(Roots(config.roots), DirectSnapshots(config.commands), self.store)
        deliverer = Deliverer(config, self.store, self.state, self.workers, observer, self.warnings, ids)
        order = StandingOrder(config, self.store, self.state, deliverer.outcomes, self.workers, self.warnings)
        events = [self.store.deliveries.get(delivery_id).event for delivery_id in ids]
        transcripts = {event.session_id: event.transcript for event in events if event.trigger != "test"}
        with self._stopping_afterwards(deliverer):
            self._run_until_caught_up(deliverer)
            # What the scripts have had held is first copied to the archives, and then released.
            for may_update in () if self.inbox.stops else (True, False):
                deliverer.take_on(order.follow_up_now(transcripts.values(), may_update=may_update))
                self._run_until_caught_up(deliverer)

    def stop(self, engine: Engine | None) -> None:
        """Gives running hooks time to finish, unless a second signal comes, and then ends them."""
        try:
            self._wait_for_hooks(engine, GRACE_SECONDS, most_signals=1)
        finally:
            self.workers.abort.set()
            self._wait_for_hooks(None, _ABORT_SECONDS, most_signals=2)
        self.flush(engine)
        self.store.close()

    def reopen_store(self, error: sqlite3.Error) -> bool:
        """For an error that looks like damage. Returns True if it was, and a new database has begun."""
        self.store.close()
        was_damaged = self._set_aside_if_damaged(error)
        self._open_store()
        return was_damaged

    def rescue_store(self) -> bool:
        """Returns True if the database's file was replaced or deleted. A deleted one is written back."""
        file = self.state / database.NAME
        if file.exists() and os.path.samestat(file.stat(), self._opened_file):
            return False
        if file.exists():  # The user has put another in its place, or a command has begun a new one.
            self.store.close()
            self.workers.disown()
        else:
            with closing(self.store):
                database.write_back(self.store.db, self.state)
        log.warning("store.replaced", path=str(file), now="carrying on with the file that is there now")
        self._open_store()
        return True

    def _open_store(self) -> None:
        self.store = Store.open(self.state, holds_lock=True)
        self._opened_file = (self.state / database.NAME).stat()

    def _set_aside_if_damaged(self, error: sqlite3.Error) -> bool:
        if not damage.is_confirmed(self.state):
            return False
        last_written_at = damage.last_written_at(self.state)
        aside = damage.set_aside(self.state)
        problems.tell_of_lost_database(last_written_at)
        self.workers.disown()
        log.warning(
            "store.damaged", error=explain(error), kept_as=str(aside), now="starting with an empty database"
        )
        return True

    def _run_until_caught_up(self, engine: Engine) -> None:
        while not (self.inbox.stops or engine.is_caught_up):
            self.turn(engine, time.monotonic() + 1)

    @contextmanager
    def _stopping_afterwards(self, engine: Engine) -> Iterator[None]:
        intact: Engine | None = None  # After an error, what it holds in memory must not be stored.
        try:
            yield
            intact = engine
        finally:
            self.stop(intact)

    def _wait_for_hooks(self, engine: Engine | None, seconds: float, most_signals: int) -> None:
        deadline = time.monotonic() + seconds
        while self.workers.are_running and time.monotonic() < deadline and self.inbox.stops <= most_signals:
            self.flush(engine)
            self.inbox.wait(deadline)
