"""Reads the outlines of transcripts, unless the daemon or the index already knows them."""

import functools
import sqlite3
from collections.abc import Callable, Collection
from contextlib import suppress
from os import stat_result
from pathlib import Path

import msgspec

from donewatch.catalog import finder, threads
from donewatch.catalog.finder import Complain, Found
from donewatch.catalog.standing import Recency
from donewatch.catalog.threads import Progress
from donewatch.claude import names, parser, reading
from donewatch.claude.entries import Unreadable
from donewatch.claude.roots import Root
from donewatch.disk import files
from donewatch.errors import NewerStateError
from donewatch.sessions.ownership import Claim
from donewatch.sessions.session import Fact, Outline, Session
from donewatch.sessions.transcript import OnFact, outline_of, session_of
from donewatch.state.cursors import Cursor
from donewatch.state.store import Store


class Summary(msgspec.Struct, array_like=True):
    """What the index knows of a file. It is all that a row needs, so that a search opens no transcript."""

    outline: Outline
    recency: Recency
    last_active_at: float | None
    first_prompt: str
    problems: list[str]


Summaries = Callable[[str], Summary | None]


class KnownFacts:
    """What the daemon and the index know. It saves reading, and outlasts the files that it came from."""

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
    def read(cls, state: Path, commands: Collection[str], summaries: Summaries | None = None) -> "KnownFacts":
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

    def recency(self, path: str) -> Recency | None:
        return summary.recency if (summary := self.summary(path)) else None

    def outline(self, path: str, status: stat_result) -> Outline | None:
        """From the index, or else from the daemon if the file has not changed since that read all of it."""
        if summary := self.summary(path):
            return summary.outline
        stamp, cursor = self._cursors.get(path, (None, None))
        if cursor and stamp == files.stamp(status) and cursor.offset == status.st_size:
            return None if cursor.maybe_edited else cursor.session
        return None


def read_all(
    found: Found,
    commands: Collection[str],
    stored: KnownFacts,
    complain: Complain,
    progress: Progress,
    *,
    unmarked: bool,
) -> dict[str, Outline]:
    """The outline of each file. Without `unmarked`, a file with no slash command is left out unparsed."""
    result: dict[str, Outline] = {}
    unread = {}
    for path, status in found.items():
        if (outline := stored.outline(path, status)) is None:
            unread[path] = status.st_size
        elif unmarked or outline.markers:
            result[path] = outline

    def read(path: str, advance: reading.Advance) -> Outline | None:
        if not unmarked and not reading.may_hold(path, parser.COMMANDS):
            return None
        return read_outline(path, commands, advance, complain)

    return result | threads.read_each(unread, read, complain, progress)


def read_outline(
    path: str,
    commands: Collection[str],
    advance: reading.Advance = lambda _: None,
    complain: Complain = finder.ignore,
) -> Outline:
    """Reads a whole file, and names the first line that it had to skip."""
    skipped: list[Unreadable] = []

    def note(fact: Fact) -> None:
        if isinstance(fact, Unreadable) and not skipped:
            skipped.append(fact)

    with reading.opened(path) as file:
        chunks, has_record = reading.chunks(file, advance), functools.partial(reading.has_record, path)
        outline = outline_of(names.session_id(path), commands, chunks, note, has_record)
    for line in skipped:
        complain(skipped_line(path, line))
    return outline


def skipped_line(path: str, line: Unreadable) -> str:
    return f"{path}: the line at byte {line.offset} is {line.reason}"


def read_session(path: str | Path, commands: Collection[str], on_fact: OnFact = lambda _: None) -> Session:
    with reading.opened(path) as file:
        has_record = functools.partial(reading.has_record, path)
        return session_of(names.session_id(path), commands, reading.chunks(file), on_fact, has_record)
