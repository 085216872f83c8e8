"""The last look before an attempt: is this delivery still wanted, and has all that it waits for happened?"""

from donewatch.config import Config
from donewatch.hooks.base import Hook
from donewatch.kept.store import Store
from donewatch.kept.store.deliveries import Delivery
from donewatch.pipeline.stage4_lifecycle.observer import SessionObserver
from donewatch.pipeline.stage5_delivery.closed_scripts import ClosedScriptGuard, waits_for
from donewatch.pipeline.stage5_delivery.disk_checks import DiskChecks
from donewatch.pipeline.stage5_delivery.verdicts import WAIT_FOR_READING, Cancel, Skip, Verdict
from donewatch.sessions.event import Event
from donewatch.sessions.exclusion import is_excluded

_EXCLUDED = Cancel("its directory is excluded")
_NOT_TAKEN = Cancel("the hook no longer takes this event")


class Guard:
    def __init__(self, config: Config, store: Store, observer: SessionObserver, disks: DiskChecks) -> None:
        self._config = config
        self._deliveries = store.deliveries
        self._observer = observer
        self._closed_scripts = ClosedScriptGuard(config, store, observer, disks)

    def check(self, delivery: Delivery, hook: Hook) -> Verdict:
        """None means that the delivery may run."""
        event = delivery.event
        if event.trigger == "test":
            return None
        if verdict := self._check_exclusion(delivery):
            return verdict
        if delivery.alert is not None:
            return None
        if event.trigger == "update":
            return None if hook.keeps_copy else _NOT_TAKEN
        # A copy is also made for the sake of a hook that waits for it, though its `on` has no `closed`.
        is_waited_for = event.event == "closed" and delivery.hook in self._config.copies_for(event)
        if not (hook.matches(event) or is_waited_for):
            return _NOT_TAKEN
        for name in hook.after or ():
            # The report of a hook's failure cannot wait for that hook to succeed.
            if name != event.hook and (verdict := self._check_chain(delivery, name)):
                return verdict
        if event.event == "closed" and hook.may_remove_transcript:
            return self._closed_scripts.check(delivery, hook)
        return None

    def _check_exclusion(self, delivery: Delivery) -> Verdict:
        """The session may have gone on in an excluded directory since its event was stored."""
        exclude = self._config.exclude
        if is_excluded(exclude, delivery.origin):
            return _EXCLUDED
        if not exclude:
            return None
        if (seen := self._observer.observe(delivery.event.session_id, delivery.event.transcript)) is None:
            return WAIT_FOR_READING
        return _EXCLUDED if is_excluded(exclude, delivery.origin, seen.session) else None

    def _check_chain(self, delivery: Delivery, name: str) -> Verdict:
        """`after`: the named hook must have succeeded for this session, up to this event."""
        if unfinished := self._deliveries.first_unfinished(name, delivery):
            return waits_for(unfinished)
        event = delivery.event
        latest = self._deliveries.latest(name, event.session_id, delivery.event_number)
        # A success for an earlier marker or visit says nothing about the session as it is now.
        if (
            latest is None
            or latest.event.marker_id != event.marker_id
            or (_must_take(self._config.hooks[name], event) and latest.event_number != delivery.event_number)
        ):
            return Skip(f"hook {name} did not take this session")
        return None if latest.state == "ok" else Skip(f"hook {name} was {latest.state}: {latest.reason}")


def _must_take(named: Hook, event: Event) -> bool:
    """Whether the named hook must have taken this very event, and not only an earlier one of the marker."""
    if event.trigger == "replay" or event.event == "failed":
        return False  # A replay may go to one hook alone, which then relies on what the other did before.
    is_visit = event.event == "closed" and event.state != "done"
    return event.event in named.events or (is_visit and named.keeps_copy)
