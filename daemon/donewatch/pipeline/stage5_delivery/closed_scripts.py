"""What holds back a closed script, which is a shell hook on `closed` and may delete the transcript.

`check` lists the conditions in order. All of them are checked again before every attempt.
"""

import os

from donewatch.claude import folders
from donewatch.claude.project_names import worktree_around
from donewatch.common import directories
from donewatch.config import Config, chains
from donewatch.hooks import TYPES
from donewatch.hooks.base import Hook
from donewatch.kept.store import Store
from donewatch.kept.store.deliveries import Delivery
from donewatch.kept.store.events import Origin
from donewatch.pipeline.stage4_lifecycle.emitter import NEW_INPUT
from donewatch.pipeline.stage4_lifecycle.observer import Observation, SessionObserver
from donewatch.pipeline.stage5_delivery.disk_checks import DiskChecks
from donewatch.pipeline.stage5_delivery.required_copies import RequiredCopies
from donewatch.pipeline.stage5_delivery.verdicts import WAIT_FOR_READING, Cancel, Verdict, Wait

_HAS_NEW_INPUT = Cancel(NEW_INPUT)
_SLOW_SECONDS = 30.0


def waits_for(other: Delivery) -> Wait:
    return Wait(f"waits for hook {other.hook} to succeed on {other.event.event}")


class ClosedScriptGuard:
    def __init__(self, config: Config, store: Store, observer: SessionObserver, disks: DiskChecks) -> None:
        self._config = config
        self._store = store
        self._observer = observer
        self._copies = RequiredCopies(config, store, disks)
        self._scripts_ahead = chains.scripts_ahead(config.hooks)

    def check(self, delivery: Delivery, hook: Hook) -> Verdict:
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
        fired = self._store.ledger.current_marker(event.session_id)
        return None if fired and fired.id == event.marker_id else _HAS_NEW_INPUT

    def _check_other_hooks(self, delivery: Delivery, hook: Hook) -> Verdict:
        """Every copy must have succeeded. So must the earlier shell hooks, unless `after` names others."""
        for other in self._store.deliveries.unfinished(delivery.event.session_id):
            other_hook = self._config.hooks.get(other.hook) or TYPES.get(other.type, Hook)
            if other_hook.keeps_copy:
                if self._copies.must_wait_for(other, delivery):
                    return waits_for(other)
            elif other_hook.may_remove_transcript and hook.after is None and self._is_ahead(other, delivery):
                return waits_for(other)
        return None

    def _check_clients(self, seen: Observation) -> Verdict:
        if not seen.exists:  # The file is gone, so there is no point in waiting an hour for it to be quiet.
            seen = seen._replace(quiet=float("inf"))
        if (still_open := self._observer.why_open(seen)) is None:
            return None
        return Wait(
            still_open.reason,
            None if still_open.seconds == float("inf") else still_open.seconds,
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


def _session_directory(cwd: str | None, began_in: str | None) -> str | None:
    """The worktree that contains `cwd`; else the starting directory, if that contains it; else `cwd`."""
    if cwd and (worktree := worktree_around(cwd)):
        return worktree
    return began_in if began_in and (cwd is None or directories.is_inside(cwd, began_in)) else cwd
