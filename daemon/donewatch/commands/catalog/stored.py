"""What the daemon and the index know. It saves reading, and tells whose a marker is once files are gone."""

import functools
import sqlite3
from collections.abc import Callable, Collection
from contextlib import suppress
from os import stat_result
from pathlib import Path

import msgspec

from donewatch.claude.roots import Root
from donewatch.common import files
from donewatch.common.errors import NewerStateError
from donewatch.kept.store import Store
from donewatch.kept.store.cursors import Cursor
from donewatch.sessions.ownership import Claim
from donewatch.sessions.session import Outline


class Summary(msgspec.Struct, array_like=True):
    """What the index knows of a file. It is all that a row needs, so that a search opens no transcript."""

    outline: Outline
    last_active_at: float | None
    first_prompt: str
    problems: list[str]


Summaries = Callable[[str], Summary | None]


class Stored:
    def __init__(self, summaries: Summaries | None) -> None:
        self.summary = functools.cache(summaries or (lambda _: None))
        self._needs_cursors = summaries is None
        self.fired_in: dict[str, str] = {}
        """For each marker that has fired, the session in which it did."""
        self.claims: dict[str, list[Claim]] = {}
        self.roots: set[str] = set()
        """The roots that the daemon has watched."""
        self._cursors: dict[str, tuple[int, Cursor]] = {}

    @classmethod
    def read(cls, state: Path, commands: Collection[str], summaries: Summaries | None = None) -> "Stored":
        """The transcripts can be read without it, so whatever cannot be loaded counts as empty."""
        stored = cls(summaries)
        with suppress(sqlite3.Error, OSError, NewerStateError), Store.reading(state) as store:
            stored._load(store, commands)
        return stored

    def _load(self, store: Store, commands: Collection[str]) -> None:
        self.fired_in, self.claims = store.ledger.all_fired(), store.claims.by_marker()
        self.roots = {Root.at(root).folder for root in store.cursors.watched_since()}
        if self._needs_cursors and store.cursors.were_read_for(commands):
            self._cursors = {path: (stamp, cursor) for path, stamp, cursor in store.cursors.finished()}

    def outline(self, path: str, status: stat_result) -> Outline | None:
        """From the index, or else from the daemon if the file has not changed since that read all of it."""
        if summary := self.summary(path):
            return summary.outline
        stamp, cursor = self._cursors.get(path, (None, None))
        if cursor and stamp == files.stamp(status) and cursor.offset == status.st_size:
            return None if cursor.maybe_edited else cursor.session
        return None
