"""Stores how an attempt went, and decides what follows: nothing, a retry, or a report of the failure."""

import time
from functools import partial

from donewatch.common.logs import Warnings, log
from donewatch.kept.store import Store
from donewatch.kept.store.attempts import Attempt
from donewatch.kept.store.deliveries import Delivery
from donewatch.pipeline.stage5_delivery.dispatcher import Dispatcher
from donewatch.pipeline.stage5_delivery.failures import FailureReporter
from donewatch.pipeline.stage5_delivery.workers import Outcome

LONGEST_PAUSE = 900


def pause_after(failures: int) -> int:
    """2 s, 8 s, 32 s and so on, up to 15 minutes."""
    return min(2 << 2 * min(failures - 1, 8), LONGEST_PAUSE)


class Outcomes:
    def __init__(
        self, store: Store, dispatcher: Dispatcher, reporter: FailureReporter, warnings: Warnings
    ) -> None:
        self._store, self._deliveries = store, store.deliveries
        self._dispatcher = dispatcher
        self._reporter = reporter
        self._warnings = warnings

    def record(self, outcome: Outcome) -> None:
        result = outcome.result
        for delivery in outcome.task.deliveries:
            number, session_id = delivery.attempts + 1, delivery.event.session_id
            if self._deliveries.state_of(delivery.id) != "running":
                continue  # `forget` has cancelled it, so its output must not be stored.
            attempt = Attempt(
                number, outcome.started_at, outcome.seconds, result.verdict, result.detail, result.output
            )
            self._store.attempts.add(delivery.id, attempt)
            self._decide(delivery, outcome)
            if self._deliveries.unpark(session_id):
                self._dispatcher.wake()
        self._dispatcher.wake([outcome.task.name])

    def _decide(self, delivery: Delivery, outcome: Outcome) -> None:
        result, event = outcome.result, delivery.event
        details = {"hook": delivery.hook, "kind": event.event, "session_id": event.session_id}
        hook = self._dispatcher.hooks.get(delivery.hook, outcome.task.hook)
        is_test, failures = event.trigger == "test", delivery.failures + 1
        has_failed = result.verdict == "failed"
        if has_failed:
            self._deliveries.count_failure(delivery.id)

        if result.verdict == "ok":
            self._deliveries.end(delivery.id, "ok")
            self._dispatcher.outages.succeeded(delivery.hook)
            self._reporter.succeeded(delivery, hook)
            log_line = partial(log.info, "hook.ok", **details, seconds=round(outcome.seconds, 3))
        elif result.verdict == "interrupted":
            self._deliveries.postpone(delivery.id, "", 0, 0)
            log_line = partial(log.warning, "hook.interrupted", **details)
        elif has_failed and failures <= hook.retries and result.then != "give up" and not is_test:
            pause = pause_after(failures)
            self._deliveries.postpone(delivery.id, result.detail, time.time(), pause)
            if hook.never_gives_up:
                now = time.monotonic()
                is_long = self._dispatcher.outages.failed(delivery.hook, now - outcome.seconds, now)
                self._reporter.will_retry(delivery, failures, result.detail, is_long_outage=is_long)
            log_line = partial(log.warning, "hook.retry", **details, error=result.detail, pause=pause)
        elif not has_failed or (result.then == "retry, else skip" and not is_test):
            self._deliveries.end(delivery.id, "skipped", result.detail)
            log_line = partial(self._warnings.once, "hook.skipped", None, result.detail, reason=result.detail)
        else:
            self._deliveries.end(delivery.id, "failed", result.detail)
            if delivery.alert is None and not is_test:
                self._reporter.failed_for_good(delivery, result.detail, result.output)
            log_line = partial(log.error, "hook.failed", **details, error=result.detail)
        self._store.log_later(log_line)
