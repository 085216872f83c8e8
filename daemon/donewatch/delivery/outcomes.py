"""Stores how an attempt went, and decides what follows: nothing, a retry, or an alert."""

import time
from functools import partial

from donewatch.delivery.dispatcher import Dispatcher
from donewatch.delivery.workers import Outcome
from donewatch.logs import Warnings, log
from donewatch.store import Store
from donewatch.store.deliveries import ALERT, Attempt, Delivery

LONGEST_PAUSE = 900


def pause_after(failures: int) -> int:
    """2 s, 8 s, 32 s and so on, up to 15 minutes."""
    return min(2 << 2 * min(failures - 1, 8), LONGEST_PAUSE)


class Outcomes:
    def __init__(self, store: Store, dispatcher: Dispatcher, warnings: Warnings) -> None:
        self._store, self._deliveries = store, store.deliveries
        self._dispatcher = dispatcher
        self._warnings = warnings

    def record(self, outcome: Outcome) -> None:
        result = outcome.result
        for delivery in outcome.task.deliveries:
            number = delivery.attempts + 1
            attempt = Attempt(number, outcome.started_at, outcome.seconds, result.verdict, *result[1:3])
            self._deliveries.record(delivery.id, attempt)
            self._decide(delivery, outcome)
            if self._deliveries.release(delivery.event.session_id):
                self._dispatcher.wake()
        self._dispatcher.wake([outcome.task.name])

    def _decide(self, delivery: Delivery, outcome: Outcome) -> None:
        result, event = outcome.result, delivery.event
        said = {"hook": delivery.hook, "kind": event.event, "session_id": event.session_id}
        hook = self._dispatcher.hooks.get(delivery.hook, outcome.task.hook)
        is_test = event.trigger == "test"
        failures = delivery.failures + 1

        if result.verdict == "ok":
            self._deliveries.end(delivery.id, "ok")
            self._store.afterwards(partial(log.info, "hook.ok", **said, seconds=round(outcome.seconds, 3)))
        elif result.verdict == "interrupted":
            self._deliveries.postpone(delivery.id, "", 0, 0)
            self._store.afterwards(partial(log.warning, "hook.interrupted", **said))
        elif (
            result.verdict == "failed"
            and failures <= hook.retries
            and result.then != "give up"
            and not is_test
        ):
            pause = pause_after(failures)
            self._deliveries.postpone(delivery.id, result.detail, time.time(), pause)
            self._store.afterwards(
                partial(log.warning, "hook.retry", **said, error=result.detail, pause=pause)
            )
        elif result.verdict == "skipped" or (result.then == "retry, else skip" and not is_test):
            self._deliveries.end(delivery.id, "skipped", result.detail)
            self._store.afterwards(
                partial(self._warnings.once, "hook.skipped", None, result.detail, reason=result.detail)
            )
        else:
            self._deliveries.end(delivery.id, "failed", result.detail)
            self._store.afterwards(partial(log.error, "hook.failed", **said, error=result.detail))
            if delivery.hook != ALERT and not is_test:
                self._alert(delivery, result.detail)

    def _alert(self, delivery: Delivery, detail: str) -> None:
        event = delivery.event
        where = f"{event.project or event.session_id[:8]}, on {event.event}"
        text = f"donewatch: hook {delivery.hook} failed\n{where}: {detail}\n`donewatch retry` runs it again."
        self._deliveries.add_notice(delivery.event_number, event.session_id, text)
        self._dispatcher.wake([ALERT])
