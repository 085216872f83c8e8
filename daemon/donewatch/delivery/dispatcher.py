"""Hands each idle hook its next due delivery: one at a time, and a session's events in order."""

import time
from collections.abc import Iterable
from functools import partial
from pathlib import Path

import msgspec

from donewatch.config import Config
from donewatch.delivery.guard import Cancel, Guard, Hold
from donewatch.delivery.workers import Task, Workers
from donewatch.hooks.base import Hook, Job
from donewatch.hooks.notify import NotifyHook
from donewatch.layout import files
from donewatch.layout.roots import Roots
from donewatch.store import Store
from donewatch.store.deliveries import ALERT, Delivery
from donewatch.text import clean

NEVER = float("inf")
_GATHER_SECONDS = 0.25
"""While a backlog is read, a hook that makes digests waits this long for more to come."""


class Dispatcher:
    def __init__(
        self, config: Config, store: Store, state: Path, workers: Workers, guard: Guard, roots: Roots
    ) -> None:
        self.hooks: dict[str, Hook] = {**config.hooks, ALERT: NotifyHook()}
        self._folder, self._state = config.folder, state
        self._store, self._deliveries = store, store.deliveries
        self._workers, self._guard, self._roots = workers, guard, roots
        self._look_at = dict.fromkeys(self.hooks, 0.0)
        self._gather_until: dict[str, float] = {}
        self._only: set[int] | None = None

    @property
    def next_due(self) -> float:
        busy = self._workers.in_hand
        return min((at for name, at in self._look_at.items() if name not in busy), default=NEVER)

    def keep_to(self, ids: Iterable[int]) -> None:
        self._only = set(ids)

    def wake(self, names: Iterable[str] | None = None) -> None:
        for name in self.hooks if names is None else names:
            if name in self.hooks:
                self._look_at[name] = 0

    def dispatch(self, more_is_coming: bool) -> None:
        """A hook starts only once the claim on its delivery has committed."""
        now = time.monotonic()
        for name, hook in self.hooks.items():
            if name not in self._workers.in_hand and self._look_at[name] <= now:
                self._look_at[name] = self._serve(name, hook, now, more_is_coming)

    def _serve(self, name: str, hook: Hook, now: float, more_is_coming: bool) -> float:
        """Returns when to look at this hook's queue again."""
        wall = time.time()
        first = self._deliveries.next_due(name, wall, self._only)
        if first is None:
            deadline = self._deliveries.next_deadline(name, wall)
            return NEVER if deadline is None else now + deadline - wall
        batch = [first]
        if hook.digest_above is not None and first.event.trigger != "test":
            if more_is_coming and now < self._gather_until.setdefault(name, now + _GATHER_SECONDS):
                return 0
            self._gather_until.pop(name, None)
            waiting = [d for d in self._deliveries.waiting(name) if d.event.trigger != "test"]
            waiting = [d for d in waiting if self._only is None or d.id in self._only]
            batch = waiting if len(waiting) > hook.digest_above else batch
        batch = [delivery for delivery in batch if self._clear(delivery, hook, wall)]
        if batch:
            task = Task(name, hook, self._job(batch), batch)
            self._store.afterwards(partial(self._workers.start, task), first=True)
        return 0

    def _clear(self, delivery: Delivery, hook: Hook, now: float) -> bool:
        match self._guard.check(delivery, hook):
            case Cancel(reason):
                self._deliveries.end(delivery.id, "cancelled", reason)
                if self._deliveries.release(delivery.event.session_id):
                    self.wake()
                return False
            case Hold(reason, seconds, queued):
                self._deliveries.postpone(delivery.id, clean(reason), now, seconds)
                if self._only is not None:
                    self._only.update(queued)
                if queued:
                    self.wake()
                return False
        source = self._roots.locate(delivery.event.transcript) if hook.keeps_copy else None
        self._deliveries.begin(delivery.id, now, files.stamp_of(source) if source else None)
        return True

    def _job(self, batch: list[Delivery]) -> Job:
        first = batch[0]
        event = first.event
        if (path := self._roots.locate(event.transcript)) and path != event.transcript:
            event = msgspec.structs.replace(event, transcript=path)
        digest = tuple(delivery.event for delivery in batch) if len(batch) > 1 else ()
        abort = self._workers.abort
        return Job(
            event, first.attempts + 1, self._folder, self._state, abort, digest, first.notice, bool(path)
        )
