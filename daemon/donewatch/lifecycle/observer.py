"""Looks at a session as it is right now, for the timers and for the guard on `closed`."""

import os
import time
from typing import NamedTuple

from donewatch.layout.roots import Roots
from donewatch.lifecycle.clients import Clients, sessions_folder
from donewatch.reading.snapshot import SnapshotSource
from donewatch.store import Store
from donewatch.store.ledger import Entry
from donewatch.transcript.lifecycle import Observed


class Observation(NamedTuple):
    path: str
    exists: bool
    title: str | None
    observed: Observed


class SessionObserver:
    def __init__(self, roots: Roots, source: SnapshotSource, store: Store) -> None:
        self.clients = Clients()
        self.roots, self._source, self._store = roots, source, store

    def look(self, entry: Entry, path: str) -> Observation | None:
        """None while the transcript holds bytes that are not yet read: one may be a new prompt."""
        # First who holds it, then the file: all that a client wrote before it left is then seen.
        free = None if entry.stage == "done" else self.clients.free_for(entry.about.session_id, self.roots)
        found = self.roots.locate(path)
        if found and self._source.is_behind(found):
            return None
        snapshot = self._source.snapshot(found or path)
        root = self.roots.holding(found or path)
        if snapshot:  # an mtime can be set into the future, and a ctime cannot
            written_at = min(snapshot.status.st_mtime, snapshot.status.st_ctime)
        else:
            cursors = self._store.cursors.of_session(entry.about.session_id).values()
            written_at = max((cursor.marker_read_at for cursor in cursors), default=0)
        observed = Observed(
            quiet=max(0, time.time() - written_at),
            turn_ended=snapshot is not None and snapshot.session.turn_ended,
            still_done=snapshot is not None and snapshot.session.is_done_by(entry.id),
            free=free,
            can_ask=root is not None and os.path.isdir(sessions_folder(root)),
        )
        return Observation(found or path, found is not None, snapshot and snapshot.session.title, observed)
