"""Looks at a session as it is right now, for its events and for the guard on closed scripts."""

import os
import time
from collections.abc import Collection
from typing import NamedTuple, Protocol

from donewatch.catalog import outlines
from donewatch.claude.roots import Roots
from donewatch.disk import files
from donewatch.events.clients import Clients
from donewatch.sessions import closing
from donewatch.sessions.closing import StillOpen
from donewatch.sessions.session import Session
from donewatch.state.store import Store
from donewatch.watch.tailer import Snapshot

EXIT_SECONDS = 0.3
"""An exiting client writes its last lines just after it has removed its entry."""
_REMEMBER_SECONDS = 60.0


class SnapshotSource(Protocol):
    def is_behind(self, path: str) -> bool:
        """Whether the file holds bytes that are not yet read. If so, they soon will be."""

    def snapshot(self, path: str) -> Snapshot | None:
        """None for a file that is gone or cannot be read."""


class DirectSnapshots:
    """For a command that delivers while no daemon runs. It reads a file when asked, and stores nothing."""

    def __init__(self, commands: Collection[str]) -> None:
        self._commands = commands

    def is_behind(self, path: str) -> bool:
        return False

    def snapshot(self, path: str) -> Snapshot | None:
        try:
            return Snapshot(outlines.read_session(path, self._commands), os.stat(path))
        except OSError:
            return None


class Observation(NamedTuple):
    session_id: str
    path: str
    exists: bool
    session: Session | None
    """None if the file is gone or cannot be read."""
    quiet: float
    """Seconds since the last write."""


class SessionObserver:
    def __init__(self, roots: Roots, source: SnapshotSource, store: Store) -> None:
        self.roots = roots
        self.clients = Clients(roots, store.holders)
        self._source = source
        self._cursors = store.cursors
        self._free_since: dict[str, float] = {}

    def observe(self, session_id: str, path: str) -> Observation | None:
        """None while the transcript holds bytes that are not yet read, since one may be a new prompt."""
        found = self.roots.locate(path)
        if found and self._source.is_behind(found):
            return None
        snapshot = self._source.snapshot(found or path)
        if snapshot:
            written_at = files.written_at(snapshot.status)
        else:
            cursors = self._cursors.of_session(session_id).values()
            written_at = max((cursor.marker_read_at for cursor in cursors), default=0)
        session, quiet = snapshot.session if snapshot else None, max(0, time.time() - written_at)
        return Observation(session_id, found or path, found is not None, session, quiet)

    def why_open(self, seen: Observation) -> StillOpen | None:
        """Why the session cannot close yet, or None if it can. It stores who has the session open."""
        evidence = self.clients.evidence(seen.session_id, seen.path, seen.session or Session(), seen.quiet)
        for session_id in evidence.session_ids:
            self.clients.save(session_id)
        if still_open := closing.why_open(evidence):
            self.note_activity(seen.session_id)
            return still_open
        now = time.monotonic()
        left = self._free_since.setdefault(seen.session_id, now) + EXIT_SECONDS - now
        return StillOpen("waits for the last lines of an exiting Claude Code", left) if left > 0 else None

    def note_activity(self, session_id: str) -> None:
        self._free_since.pop(session_id, None)

    def tidy(self) -> None:
        oldest = time.monotonic() - _REMEMBER_SECONDS
        self._free_since = {session_id: at for session_id, at in self._free_since.items() if at > oldest}
