"""Tells the user of a failing delivery, with a desktop alert and a `failed` event."""

import time
from collections.abc import Callable, Iterable

from msgspec.structs import replace

from donewatch.common.text import iso_time, one_line, shorten
from donewatch.config import Config
from donewatch.hooks.base import FAILURES_BEFORE_REPORT, Hook
from donewatch.kept.store import Store
from donewatch.kept.store.deliveries import ALERT, Delivery
from donewatch.pipeline.stage4_lifecycle.emitter import Emitter
from donewatch.sessions.event import Event

_OUTAGES = "hooks in an outage"
"""The key of a setting. It lists the hooks that have raised the alert, and have not succeeded since."""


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
