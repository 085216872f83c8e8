"""What the daemon has recorded. It saves reading, and remembers whose a marker is after files are gone."""

import sqlite3
from collections.abc import Collection
from contextlib import suppress
from os import stat_result
from pathlib import Path

from donewatch.claude.roots import Root
from donewatch.common import files
from donewatch.common.errors import NewerStateError
from donewatch.kept.store import Store
from donewatch.kept.store.cursors import Cursor
from donewatch.sessions.ownership import Claim
from donewatch.sessions.session import Session


class Stored:
    def __init__(self) -> None:
        self.fired_in: dict[str, str] = {}
        """For each marker that has fired, the session in which it did."""
        self.claims: dict[str, list[Claim]] = {}
        self.roots: set[str] = set()
        """The roots that the daemon has watched."""
        self._cursors: dict[str, tuple[int, Cursor]] = {}

    @classmethod
    def read(cls, state: Path, commands: Collection[str]) -> "Stored":
        """The transcripts can be read without it, so whatever cannot be loaded counts as empty."""
        stored = cls()
        with suppress(sqlite3.Error, OSError, NewerStateError), Store.reading(state) as store:
            stored._load(store, commands)
        return stored

    def _load(self, store: Store, commands: Collection[str]) -> None:
        self.fired_in, self.claims = store.ledger.all_fired(), store.claims.by_marker()
        self.roots = {Root.at(root).folder for root in store.cursors.watched_since()}
        if store.cursors.were_read_for(commands):
            self._cursors = {path: (stamp, cursor) for path, stamp, cursor in store.cursors.finished()}

    def session(self, path: str, status: stat_result) -> Session | None:
        """The session as the daemon read it, if it read the whole file and that has not changed since."""
        stamp, cursor = self._cursors.get(path, (None, None))
        if cursor and stamp == files.stamp(status) and cursor.offset == status.st_size:
            return None if cursor.maybe_edited else cursor.session
        return None
