"""Follows the sessions that are not done: a new prompt begins a visit, and its end fires `closed`.

Prompts are recorded only if a hook takes their session's state, so other users pay nothing for this.
"""

import time

from donewatch.claude.ending import read_ending
from donewatch.common import files
from donewatch.common.text import iso_time
from donewatch.config import Config
from donewatch.kept.store import Store
from donewatch.kept.store.events import Origin
from donewatch.kept.store.ledger import Visit
from donewatch.pipeline.stage2_reading.baselines import Baselines
from donewatch.pipeline.stage2_reading.reader import Reading
from donewatch.pipeline.stage4_lifecycle.emitter import Emitter
from donewatch.sessions import describe
from donewatch.sessions.event import Event, State
from donewatch.sessions.session import Command, Prompted, Session

_TAKEN_SINCE = "states taken since"
"""The key of a setting. For each hook and state, it says when the daemon first saw the hook take it."""


def note_states(config: Config, store: Store) -> None:
    """A hook that newly takes a state must not be sent the sessions that were prompted before."""
    known, now = store.settings.get(_TAKEN_SINCE) or {}, time.time() - files.CLOCK_GRAIN
    taken = {
        name: {state: known.get(name, {}).get(state, now) for state in hook.closed_states if state != "done"}
        for name, hook in config.hooks.items()
        if "closed" in hook.events
    }
    store.settings.set(_TAKEN_SINCE, {name: states for name, states in taken.items() if states})


def origin_of(session: Session) -> Origin:
    last_input = session.last_input.id if session.last_input else None
    return Origin(session.began_in, tuple(session.directories), last_input)


class Visits:
    def __init__(self, config: Config, store: Store, emitter: Emitter, baselines: Baselines) -> None:
        self._config = config
        self._ledger = store.ledger
        self._emitter = emitter
        self._baselines = baselines
        self._taken_since: dict[str, dict[State, float]] = store.settings.get(_TAKEN_SINCE) or {}
        since = [(state, at) for states in self._taken_since.values() for state, at in states.items()]
        self._unmarked_since = min((at for state, at in since if state == "unmarked"), default=None)
        self._any_since = min((at for _, at in since), default=None)
        self._ignore_before = config.ignore_before.timestamp() if config.ignore_before else 0

    def wants(self, path: str, fact: Prompted) -> bool:
        """Whether this prompt could be new to any hook. The reader drops all others."""
        # After a marker the session may still be unmarked, since the marker may be a copy.
        since = self._any_since if fact.after else self._unmarked_since
        if since is None or fact.prompt.forked:
            return False
        earliest = max(since, self._ignore_before, self._baselines.watched_since(path))
        return fact.prompt.time is None or fact.prompt.time >= earliest

    def record(self, reading: Reading, fact: Prompted) -> bool:
        """Returns True if the prompt is new, and has begun a visit."""
        prompt, session_id = fact.prompt, reading.session_id
        if prompt.id in reading.forked_ids or not self._ledger.add_prompt(prompt.id, session_id):
            return False
        if prompt.id in reading.preexisting or self._ledger.is_prompt_silenced(prompt.id, session_id):
            return False
        self._emitter.note_new_input(session_id)
        if self._config.excludes_visit(reading.session):
            self._ledger.end_visit(session_id)
            return False
        self._ledger.save_visit(
            Visit(session_id, "prompted", prompt.id, prompt.time or time.time(), reading.path)
        )
        return True

    def settle(self, visit: Visit, path: str) -> None:
        self._ledger.save_visit(visit._replace(stage="settled", path=path))

    def close(self, visit: Visit, path: str, session: Session) -> None:
        self._ledger.end_visit(visit.session_id)
        marker = self._own_marker(visit.session_id, session)
        info = describe.session_info(visit.session_id, path, session, marker, read_ending(path))
        if info.state == "done" or self._config.excludes_visit(session):
            return
        event = Event.of(info, "closed", iso_time(time.time()), key=visit.prompt_id)
        hooks = {
            name: hook
            for name, hook in self._config.hooks_for(event).items()
            if self._taken_since[name][info.state] <= visit.prompted_at
        }
        if hooks:
            self._emitter.emit(event, origin_of(session), self._config.with_copies(hooks, event))

    def _own_marker(self, session_id: str, session: Session) -> Command | None:
        """A fork whose last marker is a copy counts as unmarked, as it does in `list`."""
        if (marker := session.last_marker) is None:
            return None
        reason = self._ledger.skip_reason(marker.id, session_id)
        # Old files are read in any order, so for an old marker only its own record can tell.
        is_copy = reason in ("copy", "fork") or (
            reason == "pre-existing" and marker.other_session is not None
        )
        return None if is_copy else marker
