"""Stores an event together with its deliveries, and tells the deliverer."""

from collections.abc import Callable, Iterable
from functools import partial

from donewatch.hooks.base import Hook, types_of
from donewatch.hooks.registry import SCRIPT_TYPES
from donewatch.logs import log
from donewatch.sessions.event import Event
from donewatch.state.events import Origin
from donewatch.state.store import Store

NEW_INPUT = "the session has a new prompt or marker"


class Emitter:
    def __init__(self, store: Store, wake: Callable[[Iterable[str] | None], None]) -> None:
        self._store = store
        self._wake = wake

    def emit(self, event: Event, origin: Origin, hooks: dict[str, Hook]) -> None:
        self._store.queue_event(event, origin, types_of(hooks))
        self._wake(hooks)
        if event.trigger != "update" and (hooks or event.event == "done"):
            details = {"kind": event.event, "session_id": event.session_id, "hooks": list(hooks)}
            self._store.log_later(partial(log.info, "event.fired", **details))

    def note_new_input(self, session_id: str) -> None:
        """Call this for each new prompt or marker. A closed script must not run on such a session."""
        self._store.ledger.set_forgotten(session_id, False)
        self.cancel_scripts(session_id)

    def cancel_scripts(self, session_id: str) -> None:
        if self._store.deliveries.cancel_closed(session_id, SCRIPT_TYPES, NEW_INPUT):
            self._store.deliveries.unpark(session_id)
            self._wake(None)
