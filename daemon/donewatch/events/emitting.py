"""Stores an event together with its deliveries, and withdraws the deliveries that new input makes unsafe."""

import time
from functools import partial

from donewatch.hooks.base import Hook, types_of
from donewatch.hooks.registry import SCRIPT_TYPES
from donewatch.logs import log
from donewatch.sessions.event import Event, SessionInfo
from donewatch.state.events import Origin
from donewatch.state.store import Store
from donewatch.text import iso_time

NEW_INPUT = "the session has a new prompt or marker"


def emit(store: Store, event: Event, origin: Origin, hooks: dict[str, Hook]) -> None:
    store.queue_event(event, origin, types_of(hooks))
    if hooks or event.event == "done":
        details = {"kind": event.event, "session_id": event.session_id, "hooks": list(hooks)}
        store.afterwards(partial(log.info, "event.fired", **details))


def update_of(info: SessionInfo) -> Event:
    """What has a hook bring its copy of a session up to date."""
    now = iso_time(time.time())
    kind = "settled" if info.state == "unmarked" else info.state
    return Event.of(info, kind, now, "update", f"{info.session_id} {now}")


def queue_update(store: Store, info: SessionInfo, origin: Origin, hooks: dict[str, Hook]) -> list[int]:
    return store.queue_event(update_of(info), origin, types_of(hooks))


def note_new_input(store: Store, session_id: str) -> None:
    """Call this for each new prompt or marker. A closed script must not run on such a session."""
    store.ledger.lift_forgetting(session_id)
    cancel_scripts(store, session_id)


def cancel_scripts(store: Store, session_id: str) -> None:
    if store.deliveries.cancel_closed(session_id, SCRIPT_TYPES, NEW_INPUT):
        store.deliveries.unpark(session_id)
