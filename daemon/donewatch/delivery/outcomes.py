"""Stores how an attempt went, and decides what follows: nothing, a retry, or a report of the failure."""

import time
from dataclasses import dataclass
from functools import partial

from msgspec.structs import replace

from donewatch.config.settings import Config
from donewatch.delivery.workers import Outcome, Task
from donewatch.events import emitting
from donewatch.hooks.base import FAILURES_BEFORE_REPORT, Result
from donewatch.logs import Warnings, log
from donewatch.sessions.event import Event
from donewatch.state.attempts import Attempt
from donewatch.state.deliveries import Cause, Delivery
from donewatch.state.store import Store
from donewatch.text import iso_time, one_line, shorten

LONGEST_PAUSE = 900

_ALERTED = "hooks in an outage"
"""The key of a setting. It lists the hooks that have raised the alert, and have not succeeded since."""

REPORT_SECONDS = 30.0
"""The user is told once a hook has done nothing but fail for this long."""
STALL_SECONDS = 60.0
"""A copy that makes no progress for this long is an outage too, as with a share that hangs."""
QUICK_FAILURES = 20
"""After this many, the destination is taken to be down, and the hook pauses between its attempts."""
_PAUSE_SECONDS = 0.25
_HOLD_AGAIN_SECONDS = 5.0
_GAP_SECONDS = 60.0
"""Failures that are further apart than this say nothing about the time between them."""


def pause_after(failures: int) -> int:
    """2 s, 8 s, 32 s and so on, up to 15 minutes."""
    return min(2 << 2 * min(failures - 1, 8), LONGEST_PAUSE)


class Outcomes:
    def __init__(self, config: Config, store: Store, warnings: Warnings) -> None:
        self.outages = Outages()
        self._config, self._warnings = config, warnings
        self._store, self._deliveries = store, store.deliveries
        self._alerted = set(store.settings.get(_ALERTED) or ())

    def record(self, outcome: Outcome) -> None:
        result = outcome.result
        for delivery in outcome.task.deliveries:
            if self._deliveries.state_of(delivery.id) != "running":
                continue  # `forget` has cancelled it, so its output must not be stored.
            if result.verdict == "postponed":
                self._postpone(delivery, result.detail)
                continue
            attempt = Attempt(
                delivery.attempts + 1,
                outcome.started_at,
                outcome.seconds,
                result.verdict,
                result.detail,
                result.output,
            )
            self._store.attempts.add(delivery.id, attempt)
            self._decide(delivery, outcome)
            if result.extent:
                self._store.copies.note(delivery.event.session_id, result.extent)
            if result.forgetting:
                self._store.learn_forgettings({delivery.event.session_id: result.forgetting})
            self._deliveries.unpark(delivery.event.session_id)

    def copy_is_whole(self, hook: str, session_id: str, seen_at: float) -> None:
        """Ends the hook's failures on the session from before that time, and so the waits for them."""
        for delivery in self._deliveries.unfinished(session_id):
            is_about_the_copy = delivery.hook == hook and delivery.failures and delivery.changed_at < seen_at
            if is_about_the_copy and delivery.state != "running":
                self._deliveries.end_as_whole(delivery.id)
                self._deliveries.unpark(session_id)
                self._end_outage(hook)

    def report_stall(self, task: Task) -> None:
        for delivery in task.deliveries:
            if delivery.event.trigger != "test" and not self._deliveries.get(delivery.id).reported:
                self._report_outage(
                    delivery, "the copy has made no progress for a minute; does its disk hang?"
                )

    def _postpone(self, delivery: Delivery, reason: str) -> None:
        """The script has not run, so this uses up none of its retries."""
        self._deliveries.take_back_attempt(delivery.id)
        self._deliveries.postpone(delivery.id, reason, time.time(), _HOLD_AGAIN_SECONDS, Cause.GUARD)
        if not delivery.reported:
            self._store.afterwards(
                partial(log.error, "session.not_saved", session_id=delivery.event.session_id, error=reason)
            )
            self._report_outage(delivery, reason)

    def _end_outage(self, hook: str) -> None:
        self.outages.succeeded(hook)
        if hook in self._alerted:
            self._set_alerted(self._alerted - {hook})

    def _decide(self, delivery: Delivery, outcome: Outcome) -> None:
        result, event = outcome.result, delivery.event
        details = {"hook": delivery.hook, "kind": event.occasion, "session_id": event.session_id}
        hook = self._config.hooks.get(delivery.hook, outcome.task.hook)
        is_test, failures = event.trigger == "test", delivery.failures + 1
        has_failed = result.verdict == "failed"
        if has_failed:
            self._deliveries.count_failure(delivery.id)

        if result.verdict == "ok":
            self._deliveries.end(delivery.id, "ok")
            self._end_outage(delivery.hook)
            log_line = partial(log.info, "hook.ok", **details, seconds=round(outcome.seconds, 3))
        elif result.verdict == "interrupted":
            self._deliveries.requeue_interrupted(delivery.id)
            log_line = partial(log.warning, "hook.interrupted", **details)
        elif has_failed and failures <= hook.retries and result.then != "give up" and not is_test:
            pause = pause_after(failures)
            self._deliveries.postpone(delivery.id, result.detail, time.time(), pause)
            if hook.never_gives_up:
                self._report_if_it_keeps_failing(delivery, failures, outcome)
            log_line = partial(log.warning, "hook.retry", **details, error=result.detail, pause=pause)
        elif not has_failed or (result.then == "retry, else skip" and not is_test):
            self._deliveries.end(delivery.id, "skipped", result.detail, result.cause)
            log_line = partial(self._warnings.once, "hook.skipped", None, result.detail, reason=result.detail)
        else:
            self._deliveries.end(delivery.id, "failed", result.detail)
            if delivery.alert is None and not is_test:
                self._report_final_failure(delivery, result)
            log_line = partial(log.error, "hook.failed", **details, error=result.detail)
        self._store.afterwards(log_line)

    def _report_final_failure(self, delivery: Delivery, result: Result) -> None:
        # An exit code alone says little, and a command's last line usually gives the cause.
        last_line = shorten(one_line(result.output.strip().rpartition("\n")[2]), 200)
        advice = "\n".join(filter(None, (last_line, "`donewatch retry` runs it again.")))
        self._alert(delivery, f"hook {delivery.hook} failed", result.detail, advice)
        self._fire_failed(delivery, result.detail)

    def _report_if_it_keeps_failing(self, delivery: Delivery, failures: int, outcome: Outcome) -> None:
        """For a hook that never gives up. An unplugged disk raises one alert, not one for each session."""
        now, error = time.monotonic(), outcome.result.detail
        is_long_outage = self.outages.failed(delivery.hook, now - outcome.seconds, now)
        is_news = delivery.hook not in self._alerted
        if delivery.reported or not (failures >= FAILURES_BEFORE_REPORT or (is_long_outage and is_news)):
            return
        self._report_outage(delivery, error)

    def _report_outage(self, delivery: Delivery, error: str) -> None:
        self._deliveries.set_reported(delivery.id, error)
        self._fire_failed(delivery, error)
        if delivery.hook not in self._alerted:
            self._set_alerted(self._alerted | {delivery.hook})
            advice = "It is tried again until it succeeds. `donewatch status` shows what waits."
            self._alert(delivery, f"hook {delivery.hook} keeps failing", error, advice)

    def _set_alerted(self, hooks: set[str]) -> None:
        self._alerted = hooks
        self._store.settings.set(_ALERTED, sorted(hooks))

    def _alert(self, delivery: Delivery, headline: str, error: str, advice: str) -> None:
        event = delivery.event
        where = f"{event.workspace or event.session_id[:8]}, on {event.occasion}"
        text = f"donewatch: {headline}\n{where}: {error}\n{advice}"
        self._deliveries.add_alert(delivery.event_number, event.session_id, text)

    def _fire_failed(self, delivery: Delivery, error: str) -> None:
        cause = delivery.event
        if cause.event == "failed":
            return  # Otherwise a broken hook on `failed` would feed itself.
        key = f"{cause.id} {delivery.hook} {delivery.attempts}"
        trigger = "live" if cause.trigger == "update" else cause.trigger
        event = Event.of(cause, "failed", iso_time(time.time()), trigger, key)
        event = replace(event, hook=delivery.hook, error=error)
        if hooks := self._config.hooks_for(event):
            emitting.emit(self._store, event, delivery.origin, hooks)


@dataclass(slots=True)
class _Outage:
    began_at: float
    last_failed_at: float
    failures: int = 0


class Outages:
    """The hooks that do nothing but fail, as with an unplugged disk. Times are on the monotonic clock."""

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
