"""What the daemon has recorded. It saves reading, and remembers whose a marker is after files are gone."""

import sqlite3
from collections.abc import Collection
from contextlib import suppress
from os import stat_result
from pathlib import Path

from donewatch.claude.roots import Root
from donewatch.commands.catalog import finder
from donewatch.common import files
from donewatch.common.errors import NewerStateError
from donewatch.kept.store import Store
from donewatch.kept.store.cursors import Cursor
from donewatch.sessions.session import Session


class Stored:
    def __init__(self) -> None:
        self.copies: set[tuple[str, str]] = set()
        """Each marker that the daemon has skipped as a copy, with the session in which it did."""
        self._owners: dict[str, str] = {}
        self._cursors: dict[str, tuple[int, Cursor]] = {}
        self._roots: set[str] = set()

    @classmethod
    def read(cls, state: Path, commands: Collection[str]) -> "Stored":
        """The transcripts can be read without it, so whatever cannot be loaded counts as empty."""
        stored = cls()
        with suppress(sqlite3.Error, OSError, NewerStateError), Store.reading(state) as store:
            stored._load(store, commands)
        return stored

    def _load(self, store: Store, commands: Collection[str]) -> None:
        self._owners, self.copies = store.ledger.fired_owners(), store.ledger.copies()
        self._roots = {Root.at(root).folder for root in store.cursors.watched_since()}
        if store.cursors.were_read_for(commands):
            self._cursors = {path: (stamp, cursor) for path, stamp, cursor in store.cursors.finished()}

    def session(self, path: str, status: stat_result) -> Session | None:
        """The session as the daemon read it, if it read the whole file and that has not changed since."""
        stamp, cursor = self._cursors.get(path, (None, None))
        if cursor and stamp == files.stamp(status) and cursor.offset == status.st_size:
            return None if cursor.maybe_edited else cursor.session
        return None

    def owner(self, marker_id: str, path: str) -> str | None:
        """The session for which the marker fired, if the ledger has a say about the file at `path`.

        It has none about a renamed copy that lies outside the roots, which `list PATH` may be given.
        """
        owner, session_id = self._owners.get(marker_id), finder.session_id(path)
        if owner in (None, session_id) or (marker_id, session_id) in self.copies:
            return owner
        return owner if path.rsplit("/", 2)[0] in self._roots else None
