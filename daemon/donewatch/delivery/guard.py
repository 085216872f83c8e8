"""The last look before an attempt: is this delivery still wanted, and is it safe to run now?"""

import os
from collections.abc import Sequence
from typing import NamedTuple

from donewatch.config import Config
from donewatch.hooks import TYPES
from donewatch.hooks.base import Hook
from donewatch.layout import files
from donewatch.lifecycle.observer import SessionObserver
from donewatch.store import Store
from donewatch.store.deliveries import Delivery
from donewatch.transcript import lifecycle


class Cancel(NamedTuple):
    reason: str


class Hold(NamedTuple):
    reason: str
    seconds: float | None = lifecycle.POLL_SECONDS
    """None: until another of the session's deliveries ends."""
    queued: Sequence[int] = ()
    """Deliveries that the guard has asked for."""


class Guard:
    def __init__(self, config: Config, store: Store, sessions: SessionObserver) -> None:
        self._config = config
        self._store = store
        self._sessions = sessions

    def check(self, delivery: Delivery, hook: Hook) -> Cancel | Hold | None:
        event = delivery.event
        if event.trigger == "test":
            return None
        if self._config.excludes(event.cwd, delivery.began_in):
            return Cancel("its directory is excluded")
        if delivery.notice is None and not hook.matches(event):
            return Cancel("the hook no longer takes this event")
        if hook.may_remove_transcript and event.event == "closed":
            return self._may_remove_transcript(delivery)
        return None

    def _may_remove_transcript(self, delivery: Delivery) -> Cancel | Hold | None:
        event = delivery.event
        entry = self._store.ledger.alive(event.session_id)
        if entry is None or entry.id != event.marker_id:
            return Cancel("the session has gone on")
        for other in self._store.deliveries.unfinished(event.session_id):
            kind = self._config.hooks.get(other.hook) or TYPES[other.type]
            if kind.keeps_copy or (kind.may_remove_transcript and other.id < delivery.id):
                return Hold(f"waits for hook {other.hook} to succeed on {other.event.event}", None)

        look = self._sessions.look(entry, event.transcript)
        if look is None:
            return Hold("waits for the transcript to be read to its end", 0.05)
        if look.observed.free is None:
            return Hold("waits for Claude Code to close the session")
        if not look.exists:  # an earlier script has moved it, or this one before it was cut off
            root = os.path.dirname(os.path.dirname(look.path))
            return None if os.path.isdir(root) else Hold(f"waits for {root} to come back", 30)
        match lifecycle.on_time("settled", look.observed, lifecycle.Timing(0, 0)):
            case lifecycle.Wait(seconds):
                return Hold("waits for the transcript to be quiet", min(seconds, 30))
            case None:
                return Hold("waits for a readable transcript that still ends with its marker", 30)
        stamp = files.stamp_of(look.path)
        if stale := self._store.deliveries.redo_stale_copies(event.session_id, stamp, self._config.hooks):
            return Hold("waits for a new copy of the transcript, which has changed", None, stale)
        return None
