"""Makes sure that nothing which a transcript holds so far will fire, for `restore` and `forget`."""

import time
from contextlib import closing
from pathlib import Path

from donewatch.config.settings import Config
from donewatch.hooks.base import types_of
from donewatch.hooks.registry import SCRIPT_TYPES
from donewatch.sessions.event import Event, SessionInfo
from donewatch.sessions.session import Fact, Marked, OtherCommand, Prompted, Reopened, Session, SkipReason
from donewatch.state.events import Origin
from donewatch.state.store import Store
from donewatch.text import iso_time


def silence_restored(
    config: Config, state: Path, session_id: str, session: Session, facts: list[Fact]
) -> None:
    """For `restore`, which must commit this before the file is back."""
    with closing(Store.open(state)) as store, store.transaction():
        if (fired := store.ledger.current_marker(session_id)) and fired.stage == "done":
            owed = Event.of(fired.info, "settled", iso_time(time.time()))  # Every `done` gets its `settled`.
            origin = Origin.of(session)._replace(began_in=fired.began_in)
            store.queue_event(owed, origin, types_of(config.hooks_for(owed)))
        silence(store, session_id, facts, SkipReason.RESTORED)
        if (fired := store.ledger.current_marker(session_id)) and not session.is_done_by(fired.id):
            store.ledger.advance(fired.id, "superseded")  # A prompt on this other branch must not reopen it.
        store.deliveries.cancel_closed(session_id, SCRIPT_TYPES, "the session was restored")


def silence_beginning(state: Path, session_id: str, facts: list[Fact]) -> None:
    """For a remainder that gets its beginning back. What the remainder itself holds must still fire."""
    with closing(Store.open(state)) as store, store.transaction():
        _silence_facts(store, session_id, facts, SkipReason.RESTORED)


def silence(store: Store, session_id: str, facts: list[Fact], reason: SkipReason) -> None:
    """Keeps the facts from firing, and cancels the `closed` that is owed. It needs a transaction.

    They are silenced in this session alone. It may be a fork, and its parent may not have been read yet.
    """
    _silence_facts(store, session_id, facts, reason)
    store.ledger.cancel_what_is_owed(session_id)


def _silence_facts(store: Store, session_id: str, facts: list[Fact], reason: SkipReason) -> None:
    ledger = store.ledger
    fired = ledger.current_marker(session_id)
    for fact in facts:
        match fact:
            case Marked(marker) if ledger.first_seen_in(marker.id) is None:
                info = SessionInfo(
                    marker_id=marker.id, session_id=session_id, transcript="", command=marker.name
                )
                ledger.add_skip(info, reason, time.time())
            case OtherCommand(command):
                ledger.silence(command.id, session_id)
            case Prompted(prompt):
                ledger.silence_prompt(prompt.id, session_id)
            case Reopened(marker) if fired and fired.id == marker.id:
                ledger.advance(fired.id, "reopened")
