"""Follows the sessions that are not done: a new prompt begins a visit, and its end fires `closed`.

Prompts are recorded only if a hook takes their session's state, so other users pay nothing for this.
"""

import time

from donewatch.claude.reading import last_active_at
from donewatch.config.settings import Config
from donewatch.disk import files
from donewatch.events import emitting
from donewatch.sessions import describe
from donewatch.sessions.age import AgeRule
from donewatch.sessions.event import Event, SessionState
from donewatch.sessions.exclusion import is_excluded
from donewatch.sessions.session import Prompted, Session
from donewatch.state.events import Origin
from donewatch.state.ledger import Visit
from donewatch.state.store import Store
from donewatch.text import iso_time
from donewatch.watch.baselines import Baselines
from donewatch.watch.reader import Reading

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


class Visits:
    def __init__(self, config: Config, store: Store, baselines: Baselines, age: AgeRule) -> None:
        self._config = config
        self._ledger = store.ledger
        self._store = store
        self._baselines = baselines
        self._age = age
        self._taken_since: dict[str, dict[SessionState, float]] = store.settings.get(_TAKEN_SINCE) or {}
        since = [(state, at) for states in self._taken_since.values() for state, at in states.items()]
        self._unmarked_since = min((at for state, at in since if state == "unmarked"), default=None)
        self._any_since = min((at for _, at in since), default=None)

    def wants(self, path: str, fact: Prompted) -> bool:
        """Whether this prompt could be new to any hook. The reader drops all others."""
        # After a marker the session may still be unmarked, since the marker may be a copy.
        since = self._any_since if fact.after else self._unmarked_since
        if since is None or fact.prompt.forked:
            return False
        # A prompt in the baseline is wanted too, for the ledger. A fork could copy it to a newer file.
        not_before = max(since, self._baselines.watched_since(path))
        return not self._age.why_too_old(fact.prompt, (), not_before)

    def record(self, reading: Reading, fact: Prompted) -> bool:
        """Returns True if the prompt is new, and has begun a visit."""
        prompt, session_id = fact.prompt, reading.session_id
        if prompt.id in reading.lost_to_rivals or not self._ledger.add_prompt(prompt.id, session_id):
            return False
        is_too_old = self._age.why_too_old(prompt, reading.preexisting)
        if is_too_old or self._ledger.is_prompt_silenced(prompt.id, session_id):
            return False
        emitting.note_new_input(self._store, session_id)
        if is_excluded(self._config.exclude, reading.session):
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
        marker = self._store.own_marker(visit.session_id, session)
        info = describe.session_info(visit.session_id, path, session, marker, last_active_at(path))
        if info.state == "done" or is_excluded(self._config.exclude, session):
            return
        event = Event.of(info, "closed", iso_time(time.time()), key=visit.prompt_id)
        hooks = {
            name: hook
            for name, hook in self._config.hooks_for(event).items()
            if self._taken_since[name][info.state] <= visit.prompted_at
        }
        if hooks:
            emitting.emit(self._store, event, Origin.of(session), self._config.with_copies(hooks, event))
