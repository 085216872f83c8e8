"""Checks a delivery before each attempt: is it still wanted, and has all that it waits for happened?"""

import math
import os

from donewatch.claude import folders
from donewatch.claude.project_names import worktree_around
from donewatch.config import chains
from donewatch.config.settings import Config
from donewatch.delivery.required_copies import DiskChecks, RequiredCopies
from donewatch.delivery.verdicts import WAIT_FOR_READING, Cancel, Skip, Verdict, Wait
from donewatch.disk import directories
from donewatch.events.emitting import NEW_INPUT
from donewatch.events.observer import Observation, SessionObserver
from donewatch.hooks.base import Hook
from donewatch.hooks.registry import TYPES
from donewatch.sessions import forgetting
from donewatch.sessions.event import Event
from donewatch.sessions.exclusion import is_excluded
from donewatch.state.deliveries import Delivery
from donewatch.state.events import Origin
from donewatch.state.store import Store

_EXCLUDED = Cancel("its directory is excluded")
_NOT_TAKEN = Cancel("the hook no longer takes this event")

_HAS_NEW_INPUT = Cancel(NEW_INPUT)
_SLOW_SECONDS = 30.0


class Guard:
    def __init__(self, config: Config, store: Store, observer: SessionObserver, disks: DiskChecks) -> None:
        self._config = config
        self._deliveries, self._ledger = store.deliveries, store.ledger
        self._observer = observer
        self._copies = RequiredCopies(config, store, disks)
        self._scripts_ahead = chains.scripts_ahead(config.hooks)

    def check(self, delivery: Delivery, hook: Hook) -> Verdict:
        """None means that the delivery may run."""
        event = delivery.event
        if event.trigger == "test":
            return None
        if verdict := self._check_exclusion(delivery):
            return verdict
        if delivery.alert is not None:
            return None
        if hook.keeps_copy and self._ledger.is_forgotten(event.session_id):
            return Cancel(forgetting.REASON)
        if event.trigger == "update":
            return None if hook.is_standing_order else _NOT_TAKEN
        if delivery.origin.archived_copies and event.event != "failed" and not hook.keeps_copy:
            return _NOT_TAKEN  # The hook's type has changed since the replay.
        # A copy is also made for the sake of a hook that waits for it, though its `on` has no `closed`.
        is_waited_for = event.event == "closed" and delivery.hook in self._config.copies_for(event)
        if not (hook.matches(event) or is_waited_for):
            return _NOT_TAKEN
        for name in hook.after or ():
            # The report of a hook's failure cannot wait for that hook to succeed.
            if name != event.hook and (verdict := self._check_chain(delivery, name)):
                return verdict
        if event.event == "closed" and hook.may_remove_transcript:
            return self._check_closed_script(delivery, hook)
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
            return _waits_for(unfinished)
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

    def _check_closed_script(self, delivery: Delivery, hook: Hook) -> Verdict:
        """A shell hook on `closed` may delete the transcript, so it runs only when that can lose nothing."""
        if verdict := self._check_marker(delivery) or self._check_other_hooks(delivery, hook):
            return verdict
        # The clients come first, so that the look at the file sees all that a client wrote before it left.
        self._observer.clients.refresh()
        seen = self._observer.observe(delivery.event.session_id, delivery.event.transcript)
        if seen is None:
            return WAIT_FOR_READING
        return (
            self._check_clients(seen)
            or (self._check_directory(delivery) if hook.waits_for_directory else None)
            or self._check_transcript(delivery, seen)
            or self._copies.check(delivery, seen)
        )

    def _check_marker(self, delivery: Delivery) -> Verdict:
        """A session that was done must still be done, by the same marker."""
        event = delivery.event
        if event.state != "done":
            return None
        fired = self._ledger.current_marker(event.session_id)
        return None if fired and fired.id == event.marker_id else _HAS_NEW_INPUT

    def _check_other_hooks(self, delivery: Delivery, hook: Hook) -> Verdict:
        """Every copy must have succeeded. So must the earlier shell hooks, unless `after` names others."""
        for other in self._deliveries.unfinished(delivery.event.session_id):
            other_hook = self._config.hooks.get(other.hook) or TYPES.get(other.type, Hook)
            if other_hook.keeps_copy:
                if self._copies.must_wait_for(other, delivery):
                    return _waits_for(other)
            elif other_hook.may_remove_transcript and hook.after is None and self._is_ahead(other, delivery):
                return _waits_for(other)
        return None

    def _check_clients(self, seen: Observation) -> Verdict:
        if not seen.exists:  # The file is gone, so there is no point in waiting an hour for it to be quiet.
            seen = seen._replace(quiet=math.inf)
        if (still_open := self._observer.why_open(seen)) is None:
            return None
        return Wait(
            still_open.reason,
            None if still_open.seconds == math.inf else still_open.seconds,
            for_clients=True,
        )

    def _check_directory(self, delivery: Delivery) -> Verdict:
        """`/clear` closes a session while its client stays in the directory."""
        directory = _session_directory(delivery.event.cwd, delivery.origin.began_in)
        for client in self._observer.clients.alive:
            if directory and directories.is_inside(client.cwd, directory):
                return Wait(f"waits for {client.name} to leave {directory}", for_clients=True)
        return None

    def _check_transcript(self, delivery: Delivery, seen: Observation) -> Verdict:
        """The file itself must show no prompt or marker since the event."""
        event, session = delivery.event, seen.session
        if not seen.exists:
            # The transcript is gone. An earlier script moved it, or this one did before a crash.
            root = folders.root_of(seen.path)
            return None if os.path.isdir(root) else Wait(f"waits for {root} to come back", _SLOW_SECONDS)
        if event.state == "done" and not (session and session.is_done_by(event.marker_id)):
            return Wait("waits for a readable transcript that still ends with its marker", _SLOW_SECONDS)
        if session is None:
            return Wait("waits for the transcript to become readable", _SLOW_SECONDS)
        last_input = Origin.of(session).last_input
        return None if event.state == "done" or last_input == delivery.origin.last_input else _HAS_NEW_INPUT

    def _is_ahead(self, other: Delivery, delivery: Delivery) -> bool:
        if other.event_number != delivery.event_number:
            return other.event_number < delivery.event_number
        if other.hook not in self._config.hooks:  # The deliveries were made in the order of the old config.
            return other.id < delivery.id
        return other.hook in self._scripts_ahead[delivery.hook]


def _must_take(named: Hook, event: Event) -> bool:
    """Whether the named hook must have taken this very event, and not only an earlier one of the marker."""
    if event.trigger == "replay" or event.event == "failed":
        return False  # A replay may go to one hook alone, which then relies on what the other did before.
    is_visit = event.event == "closed" and event.state != "done"
    return event.event in named.events or (is_visit and named.keeps_copy)


def _waits_for(other: Delivery) -> Wait:
    return Wait(f"waits for hook {other.hook} to succeed on {other.event.occasion}")


def _session_directory(cwd: str | None, began_in: str | None) -> str | None:
    """The worktree that contains `cwd`; else the starting directory, if that contains it; else `cwd`."""
    if cwd and (worktree := worktree_around(cwd)):
        return worktree
    return began_in if began_in and (cwd is None or directories.is_inside(cwd, began_in)) else cwd
