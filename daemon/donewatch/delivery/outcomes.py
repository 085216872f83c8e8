"""Stores how an attempt went, and decides what follows: nothing, a retry, or a report of the failure."""

import time
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import partial
from typing import TYPE_CHECKING

from msgspec.structs import replace

from donewatch.config.settings import Config
from donewatch.delivery.workers import Outcome
from donewatch.events.emitter import Emitter
from donewatch.hooks.base import FAILURES_BEFORE_REPORT, Hook
from donewatch.logs import Warnings, log
from donewatch.sessions.event import Event
from donewatch.state.deliveries import ALERT, Attempt, Delivery
from donewatch.state.store import Store
from donewatch.text import iso_time, one_line, shorten

if TYPE_CHECKING:
    from donewatch.delivery.deliverer import Dispatcher

LONGEST_PAUSE = 900

_OUTAGES = "hooks in an outage"
"""The key of a setting. It lists the hooks that have raised the alert, and have not succeeded since."""

REPORT_SECONDS = 30.0
"""The user is told once a hook has done nothing but fail for this long."""
QUICK_FAILURES = 20
"""After this many, the destination is taken to be down, and the hook pauses between its attempts."""
_PAUSE_SECONDS = 0.25
_GAP_SECONDS = 60.0
"""Failures that are further apart than this say nothing about the time between them."""


def pause_after(failures: int) -> int:
    """2 s, 8 s, 32 s and so on, up to 15 minutes."""
    return min(2 << 2 * min(failures - 1, 8), LONGEST_PAUSE)


class FailureReporter:
    def __init__(self, config: Config, store: Store, wake: Callable[[Iterable[str] | None], None]) -> None:
        self._config = config
        self._store = store
        self._wake = wake
        self._emitter = Emitter(store, wake)
        self._outages = set(store.settings.get(_OUTAGES) or ())

    def failed_for_good(self, delivery: Delivery, error: str, output: str) -> None:
        # An exit code alone says little, and a command's last line usually gives the cause.
        last_line = shorten(one_line(output.strip().rpartition("\n")[2]), 200)
        advice = "\n".join(filter(None, (last_line, "`donewatch retry` runs it again.")))
        self._alert(delivery, f"hook {delivery.hook} failed", error, advice)
        self._fire_failed(delivery, error)

    def will_retry(self, delivery: Delivery, failures: int, error: str, *, is_long_outage: bool) -> None:
        """For a hook that never gives up. An unplugged disk raises one alert, not one for each session."""
        is_news = delivery.hook not in self._outages
        if delivery.reported or not (failures >= FAILURES_BEFORE_REPORT or (is_long_outage and is_news)):
            return
        self._store.deliveries.set_reported(delivery.id)
        self._fire_failed(delivery, error)
        if is_news:
            self._set_outages(self._outages | {delivery.hook})
            advice = "It is tried again until it succeeds. `donewatch status` shows what waits."
            self._alert(delivery, f"hook {delivery.hook} keeps failing", error, advice)

    def succeeded(self, delivery: Delivery, hook: Hook) -> None:
        if hook.never_gives_up and delivery.hook in self._outages:
            self._set_outages(self._outages - {delivery.hook})

    def _set_outages(self, hooks: set[str]) -> None:
        self._outages = hooks
        self._store.settings.set(_OUTAGES, sorted(hooks))

    def _alert(self, delivery: Delivery, headline: str, error: str, advice: str) -> None:
        event = delivery.event
        where = f"{event.workspace or event.session_id[:8]}, on {event.event}"
        text = f"donewatch: {headline}\n{where}: {error}\n{advice}"
        self._store.deliveries.add_alert(delivery.event_number, event.session_id, text)
        self._wake([ALERT])

    def _fire_failed(self, delivery: Delivery, error: str) -> None:
        cause = delivery.event
        if cause.event == "failed":
            return  # Otherwise a broken hook on `failed` would feed itself.
        key = f"{cause.id} {delivery.hook} {delivery.attempts}"
        trigger = "live" if cause.trigger == "update" else cause.trigger
        event = Event.of(cause, "failed", iso_time(time.time()), trigger, key)
        event = replace(event, hook=delivery.hook, error=error)
        if hooks := self._config.hooks_for(event):
            self._emitter.emit(event, delivery.origin, hooks)


class Outcomes:
    def __init__(
        self, store: Store, dispatcher: "Dispatcher", reporter: FailureReporter, warnings: Warnings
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


@dataclass(slots=True)
class _Outage:
    began_at: float
    last_failed_at: float
    failures: int = 0


class Outages:
    """Times are on the monotonic clock."""

    def __init__(self) -> None:
        self._outages: dict[str, _Outage] = {}

    def failed(self, hook: str, began_at: float, ended_at: float) -> bool:
        """Takes one attempt, and returns True if the outage is now long enough to report."""
        outage = self._outages.get(hook)
        if outage is None or began_at > outage.last_failed_at + _GAP_SECONDS:
            outage = self._outages[hook] = _Outage(began_at, ended_at)
        outage.failures += 1
        outage.last_failed_at = ended_at
        return ended_at >= outage.began_at + REPORT_SECONDS

    def succeeded(self, hook: str) -> None:
        self._outages.pop(hook, None)

    def next_attempt_at(self, hook: str) -> float:
        outage = self._outages.get(hook)
        return outage.last_failed_at + _PAUSE_SECONDS if outage and outage.failures >= QUICK_FAILURES else 0
