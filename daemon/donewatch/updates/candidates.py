"""Says whether it is time to compare a transcript with its copies, and which hooks are to be asked."""

import os
import time
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from donewatch.claude import names
from donewatch.config.settings import Config
from donewatch.disk import files
from donewatch.events.clients import Clients
from donewatch.events.timers import Timers
from donewatch.sessions import closing, describe
from donewatch.sessions.event import SessionInfo
from donewatch.sessions.exclusion import is_excluded
from donewatch.state import held
from donewatch.state.events import Origin
from donewatch.state.store import Store
from donewatch.watch.forks import Owners
from donewatch.watch.tailer import Tailer

_EVENT_SECONDS = 1.5
"""An event that is due this soon goes first, since it usually makes the copy."""
_MOMENT = 0.05


class Candidate(NamedTuple):
    path: str
    """The transcript's, or that of what is held of it."""
    info: SessionInfo
    origin: Origin
    hooks: dict[str, bool]
    """The hooks to ask, each with whether it may make a first copy."""
    status: os.stat_result
    plan: str = ""
    open_for: float = 0
    """Seconds until it is free, unless a client comes or goes. It may be infinite."""

    @property
    def is_held(self) -> bool:
        return self.path != self.info.transcript


class NotYet(NamedTuple):
    seconds: float
    is_open: bool = False


class Candidates:
    def __init__(
        self, config: Config, store: Store, tailer: Tailer, clients: Clients, owners: Owners, timers: Timers
    ) -> None:
        self._config, self._ledger = config, store.ledger
        self._tailer, self._clients, self._owners, self._timers = tailer, clients, owners, timers

    def all_paths(self) -> Iterator[str]:
        return self._tailer.all_paths()

    def store_cursors(self) -> None:
        """The state needs them to tell whether a session has had a prompt since it was forgotten."""
        self._tailer.save_idle(0)

    def live(self, path: str) -> Candidate | NotYet | None:
        """None if no hook has to keep it. It goes by what the daemon has read, and opens no transcript."""
        session_id = names.session_id(path)
        if (snapshot := self._tailer.snapshot(path)) is None or self._ledger.is_forgotten(session_id):
            return None
        session, status = snapshot
        if is_excluded(self._config.exclude, session) or self._tailer.is_behind(path):
            return None  # If it is behind, it is noted again once it has been read.
        info = describe.session_info(session_id, path, session, self._owners.own_marker(session_id, session))
        if not (hooks := self._config.standing_orders(info, session)):
            return None
        quiet = max(0, time.time() - files.written_at(status))
        still_open = closing.why_open(self._clients.evidence(session_id, path, session, quiet))
        needed = self._config.settle_timeout_seconds if still_open else self._config.settle_seconds
        if quiet < needed:
            return NotYet(min(needed - quiet, still_open.seconds if still_open else needed), bool(still_open))
        if (until_event := self._timers.next_look_at(session_id) - time.monotonic()) < _EVENT_SECONDS:
            return NotYet(max(0, until_event) + _MOMENT)
        open_for = still_open.seconds if still_open else 0
        return Candidate(path, info, Origin.of(session), hooks, status, session.plan, open_for)

    def held(self, path: str) -> Candidate | None:
        """What is held of a session that has since been forgotten or excluded is removed here."""
        if (found := held.at(Path(path))) is None:
            return None
        self._ledger.lift_forgetting(found.event.session_id, found.typed_at)
        if self._ledger.is_forgotten(found.event.session_id) or is_excluded(
            self._config.exclude, found.origin
        ):
            held.release(found.transcript)
            return None
        hooks = {name: True for name, may_add in self._config.standing_orders(found.event).items() if may_add}
        return Candidate(path, found.event, found.origin, hooks, os.stat(path)) if hooks else None
