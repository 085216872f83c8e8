"""Looks at a session as it is right now, for the timers and for the guard on `closed`."""

import os
import time
from typing import NamedTuple

from donewatch.lifecycle.clients import Clients, sessions_folder
from donewatch.reading.tailer import Tail
from donewatch.store.ledger import Entry
from donewatch.transcript.lifecycle import Observed


class Look(NamedTuple):
    path: str
    exists: bool
    title: str | None
    observed: Observed


class Sessions:
    def __init__(self, tail: Tail) -> None:
        self.clients = Clients()
        self._tail = tail

    def look(self, entry: Entry, path: str) -> Look | None:
        """None while the transcript holds bytes that are not yet read: one may be a new prompt."""
        tail = self._tail
        # First who holds it, then the file: all that a client wrote before it left is then seen.
        free = None if entry.stage == "done" else self.clients.free_for(entry.about.session_id, tail.roots)
        found = tail.roots.locate(path)
        if found is None:
            tail.lose(path)  # so that its return, with its disk perhaps, comes as a reading
        elif tail.is_behind(found):
            return None
        snapshot = tail.snapshot(found) if found else None
        root = tail.roots.holding(found or path)
        if snapshot:  # an mtime can be set into the future, and a ctime cannot
            written_at = min(snapshot.status.st_mtime, snapshot.status.st_ctime)
        else:
            written_at = tail.marker_read_at(entry.about.session_id)
        observed = Observed(
            quiet=max(0, time.time() - written_at),
            turn_ended=snapshot is not None and snapshot.session.turn_ended,
            still_done=snapshot is not None and snapshot.session.is_done_by(entry.id),
            free=free,
            can_ask=root is not None and os.path.isdir(sessions_folder(root)),
        )
        return Look(found or path, found is not None, snapshot and snapshot.session.title, observed)
