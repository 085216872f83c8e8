"""Hands each hook its next delivery from the store, once the guard has cleared it.

The pipeline uses it as its last step. `test`, `retry` and `replay` use it alone when no daemon runs. They
must read no markers: their config may not be the daemon's, so such a marker could miss its hooks.
"""

import math
import time
from collections.abc import Callable, Collection
from functools import partial
from pathlib import Path

import msgspec

from donewatch.config.settings import Config
from donewatch.delivery import attempt
from donewatch.delivery.guard import Guard
from donewatch.delivery.outcomes import STALL_SECONDS, Outcomes
from donewatch.delivery.required_copies import DiskChecks
from donewatch.delivery.verdicts import Cancel, KeepPlace, Skip, Verdict, Wait
from donewatch.delivery.workers import Outcome, Task, Workers
from donewatch.disk.background import Heartbeat
from donewatch.events.observer import SessionObserver
from donewatch.hooks.base import Hook, Job, Result
from donewatch.hooks.notify import NotifyHook
from donewatch.logs import Warnings
from donewatch.sessions import describe
from donewatch.sessions.event import Event
from donewatch.state.attempts import Attempt
from donewatch.state.deliveries import ALERT, Cause, Delivery, DeliveryState
from donewatch.state.store import Store
from donewatch.text import clean

MOMENT_SECONDS = 0.4
"""A command that delivers what is due stays for a shorter wait: for a client's exit, a reading or a disk."""
_GATHER_SECONDS = 0.25
"""While a backlog is read, a hook that makes digests waits this long for more events."""
_AFTER_A_BUG_SECONDS = 900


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
        on_ended_copy: Callable[[str], None] = lambda _: None,
    ) -> None:
        """`only` limits it to the deliveries with these ids.

        `on_ended_copy` gets the transcript if the guard ends a copy, as an update may still be owed.
        """
        self._config, self._state = config, state
        self._store, self._deliveries = store, store.deliveries
        self._workers, self._observer, self._warnings = workers, observer, warnings
        self._on_ended_copy = on_ended_copy
        self._only = None if only is None else set(only)
        self._hooks: dict[str, Hook] = config.hooks | {ALERT: NotifyHook()}
        self._disks = DiskChecks(config, state, Heartbeat(workers.abort))
        self._guard = Guard(config, store, observer, self._disks)
        self.outcomes = Outcomes(config, store, warnings)
        self._look_at = dict.fromkeys(self._hooks, 0.0)
        """When to look at each hook's queue next, on the monotonic clock."""
        self._gather_until: dict[str, float] = {}
        self._short_waits_end_at = -math.inf
        self._waiting_for_clients: set[str] = set()
        """The sessions that have a delivery which a client holds back."""
        with store.transaction():
            self._requeue_interrupted()
            # The clients that deliveries waited for may have left in the meantime.
            self._deliveries.recheck_guard_waits()
            self.reconsider()

    @property
    def next_due(self) -> float:
        if self._workers.has_outcomes or self._deliveries.has_new_work:
            return 0
        busy = self._workers.tasks
        due = math.inf
        for name, at in self._look_at.items():
            if name not in busy:
                due = min(due, at)
            elif busy[name].hook.keeps_copy:
                due = min(due, busy[name].job.heartbeat.last_at + STALL_SECONDS)
        return due

    @property
    def waits_for_clients(self) -> bool:
        return bool(self._waiting_for_clients)

    @property
    def is_caught_up(self) -> bool:
        """What the guard has put off for a moment still counts as due.

        The pause of a failing hook does not, however short, as there may be no end to its attempts.
        """
        is_busy = self._workers.tasks or self._disks.are_under_way
        return not is_busy and self.next_due > max(time.monotonic(), self._short_waits_end_at)

    def take_on(self, ids: Collection[int]) -> None:
        """Adds to the deliveries that it is limited to."""
        if self._only is not None:
            self._only.update(ids)

    def reconsider(self) -> None:
        """Looks again at all that waits: after a start, a command's write, or a change of the clock."""
        self._deliveries.undo_future_deadlines(time.time())
        self._deliveries.unpark()

    def clients_changed(self) -> None:
        while self._waiting_for_clients:
            self._deliveries.recheck_guard_waits(self._waiting_for_clients.pop())

    def record_outcomes(self) -> list[Outcome]:
        """Stores how the finished attempts went. Call it inside a transaction."""
        outcomes = self._workers.outcomes()
        for outcome in outcomes:
            self.outcomes.record(outcome)
            self._store.afterwards(partial(self._workers.release, outcome.task.name))
        return outcomes

    def start_due(self, *, more_is_coming: bool = False) -> None:
        """Call it inside a transaction. The hooks start once that has committed."""
        if self._deliveries.has_new_work:
            self._deliveries.has_new_work = False
            self._look_at = dict.fromkeys(self._hooks, 0.0)
        now = time.monotonic()
        for task in self._workers.unfinished():
            if task.hook.keeps_copy and now >= task.job.heartbeat.last_at + STALL_SECONDS:
                task.job.heartbeat.beat()
                self.outcomes.report_stall(task)
        for name, hook in self._hooks.items():
            if name not in self._workers.tasks and self._look_at[name] <= now:
                self._look_at[name] = self._serve(name, hook, now, more_is_coming)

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
        under_way = {delivery.id for task in self._workers.tasks.values() for delivery in task.deliveries}
        for delivery_id, number, started_at in self._deliveries.running():
            if delivery_id not in under_way:
                self._store.attempts.add(
                    delivery_id,
                    Attempt(number, started_at, None, "interrupted", "donewatch stopped while it ran", ""),
                )
                self._deliveries.requeue_interrupted(delivery_id)

    def _serve(self, name: str, hook: Hook, now: float, more_is_coming: bool) -> float:
        """Deals with the hook's next due delivery, and returns when to look at its queue again."""
        wall = time.time()
        if (first := self._deliveries.next_due(name, wall)) is None:
            deadline = self._deliveries.next_deadline(name)
            return math.inf if deadline is None else now + deadline - wall
        if now < (allowed_at := self.outcomes.outages.next_attempt_at(name)):
            return allowed_at
        candidates = [first]
        if hook.digest_above is not None and first.event.trigger != "test":
            if more_is_coming and now < self._gather_until.setdefault(name, now + _GATHER_SECONDS):
                return 0
            self._gather_until.pop(name, None)
            scheduled = [d for d in self._deliveries.scheduled(name) if d.event.trigger != "test"]
            candidates = scheduled if len(scheduled) > hook.digest_above else candidates

        cleared: dict[int, Delivery] = {}
        for delivery in candidates:
            if self._only is not None and delivery.id not in self._only:
                if delivery.due_at <= wall:  # It is parked, and the daemon's next start takes it up.
                    self._deliveries.postpone(delivery.id, delivery.reason, wall, None, delivery.cause)
                continue
            match self._verdict(delivery, hook, cleared):
                case None:
                    cleared[delivery.id] = delivery
                case KeepPlace(seconds):
                    return now + seconds
                case verdict:
                    self._put_aside(delivery, verdict, wall)
        batch = list(cleared.values())
        if len(batch) <= (hook.digest_above or 1):  # There are too few for a digest.
            batch = [delivery for delivery in batch if delivery.due_at <= wall][:1]
        if batch := [delivery for delivery in batch if self._deliveries.begin(delivery.id, wall)]:
            # The hook starts only once its delivery is committed as running.
            task = Task(name, hook, self._job(hook, batch), self._way_to_run(name, batch[0].event), batch)
            self._store.afterwards(partial(self._workers.start, task))
        return 0

    def _way_to_run(self, name: str, event: Event) -> Callable[[Job], Result]:
        hook, forgetting = self._hooks[name], self._store.ledger.forgetting(event.session_id)
        if hook.keeps_copy:
            return partial(attempt.run_copy, name, self._config, forgetting)
        # Before a script on `closed` the guard has seen the copies.
        must_hold = (
            hook.may_remove_transcript
            and event.event != "closed"
            and event.trigger != "test"
            and not forgetting.is_in_force()
            and self._must_be_archived(event)
        )
        return partial(attempt.run_script, hook) if must_hold else hook.run

    def _must_be_archived(self, event: Event) -> bool:
        """A script may run long after its event, when the session has another marker or state."""
        if self._config.archives_that_must_have(event):
            return True
        seen = (
            self._observer.observe(event.session_id, event.transcript) if self._config.archive_hooks else None
        )
        if not (seen and seen.session):
            return False
        marker = self._store.own_marker(event.session_id, seen.session)
        now = describe.session_info(event.session_id, seen.path, seen.session, marker)
        return bool(self._config.archives_that_must_have(now))

    def _put_aside(self, delivery: Delivery, verdict: Wait | Cancel | Skip, now: float) -> None:
        """Postpones or ends a delivery that may not run."""
        session_id = delivery.event.session_id
        match verdict:
            case Wait(reason, seconds, for_clients, requeued):
                self._deliveries.postpone(delivery.id, clean(reason), now, seconds, Cause.GUARD)
                if seconds is not None and seconds < MOMENT_SECONDS:
                    self._short_waits_end_at = time.monotonic() + MOMENT_SECONDS
                if for_clients:
                    self._waiting_for_clients.add(session_id)
                self.take_on(requeued)
            case Cancel(reason) | Skip(reason):
                state: DeliveryState = "skipped" if isinstance(verdict, Skip) else "cancelled"
                self._deliveries.end(delivery.id, state, reason, Cause.GUARD)
                self._deliveries.unpark(session_id)
                if self._hooks[delivery.hook].is_standing_order and delivery.event.trigger != "update":
                    self._on_ended_copy(delivery.event.transcript)

    def _verdict(self, delivery: Delivery, hook: Hook, in_digest: Collection[int]) -> Verdict:
        if hook.keeps_copy:
            self._deliveries.cancel_updates_before(delivery)
        ahead = self._deliveries.id_waiting_before(delivery)
        # A `failed` event goes first, since what is ahead of it may be waiting for the hook that has failed.
        if ahead is not None and ahead not in in_digest and delivery.event.event != "failed":
            return Wait(f"waits for an earlier event of this session on hook {delivery.hook}")
        with self._warnings.isolating(delivery.event.session_id):
            return self._guard.check(delivery, hook)
        return Wait("donewatch could not check it; the daemon's log has the error", _AFTER_A_BUG_SECONDS)

    def _job(self, hook: Hook, batch: list[Delivery]) -> Job:
        first, event = batch[0], batch[0].event
        if (path := self._observer.roots.locate(event.transcript)) and path != event.transcript:
            event = msgspec.structs.replace(event, transcript=path)
        job = Job(
            event,
            first.attempts + 1,
            self._config.folder,
            self._state,
            Heartbeat(self._workers.abort),
            digest=tuple(delivery.event for delivery in batch) if len(batch) > 1 else (),
            alert=first.alert,
            was_there=path is not None,
            commands=self._config.commands,
        )
        if not hook.keeps_copy:
            return job
        return job._replace(
            session_is_free=event.event == "closed" or not self._observer.clients.is_open(event.session_id),
            archived_copies=tuple(map(Path, first.origin.archived_copies)),
        )
