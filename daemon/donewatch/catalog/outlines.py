"""Makes the summaries of transcripts. It reads a file unless the daemon or the index knows it."""

import functools
import sqlite3
from collections.abc import Callable, Collection
from contextlib import closing, suppress
from pathlib import Path
from typing import BinaryIO, TypeVar

import msgspec

from donewatch.catalog import threads
from donewatch.catalog.threads import Progress
from donewatch.claude import names, parser, reading
from donewatch.claude.entries import Unreadable
from donewatch.claude.remainders import Joined
from donewatch.disk import files
from donewatch.disk.files import Found
from donewatch.errors import Complain, NewerStateError, ignore
from donewatch.notes import content
from donewatch.sessions.activity import Activity
from donewatch.sessions.session import Fact, Outline, Session
from donewatch.sessions.transcript import OnFact, outline_of, session_of
from donewatch.state.store import Store
from donewatch.text import first_words

_OPENING_LENGTH = 300

T = TypeVar("T")


class Summary(msgspec.Struct, array_like=True):
    """What the commands know of one file.

    The index stores it whole, so that a search opens no transcript. A cursor or a quick reading gives only
    the outline. The other fields are then None, and are read from the file if a command asks for them.
    """

    outline: Outline
    last_active_at: float | None = None
    """It is 0 if no prompt or reply has a date."""
    opening: str | None = None
    """The start of the first prompt."""
    activity: Activity | None = None
    successor: str | None = None
    """The session as which it has gone on in the background, if it has had no prompt since."""
    problems: list[str] = []


Summaries = Callable[[str], Summary | None]


class KnownFacts:
    """What the daemon and the index know. It saves reading, and outlasts the files that it came from."""

    def __init__(self, state: Path, commands: Collection[str], summaries: Summaries | None = None) -> None:
        self.commands, self._state = commands, state
        self._indexed = functools.cache(summaries) if summaries else None

    def ask_state(self, question: Callable[[Store], T]) -> T:
        """The transcripts can be read without the state, so one that cannot be read counts as empty."""
        unreadable = sqlite3.Error, OSError, NewerStateError
        with suppress(*unreadable), Store.reading(self._state) as store, store.at_one_moment():
            return question(store)
        with closing(Store.empty()) as store:
            return question(store)

    def activity(self, path: str) -> Activity | None:
        return summary.activity if self._indexed and (summary := self._indexed(path)) else None

    def summaries(self, found: Found) -> dict[str, Summary]:
        """From the index if there is one. Otherwise, of the files that are as the daemon has read them."""
        if self._indexed:
            return {path: summary for path in found if (summary := self._indexed(path))}
        return self.ask_state(functools.partial(self._read_by_the_daemon, found))

    def _read_by_the_daemon(self, found: Found, store: Store) -> dict[str, Summary]:
        result = {}
        for path, status in found.items() if store.cursors.were_read_for(self.commands) else ():
            cursor = store.cursors.if_unchanged(path, files.stamp(status))
            if cursor and cursor.offset == status.st_size and not (cursor.is_rewound or cursor.maybe_edited):
                result[path] = Summary(cursor.session)
        return result


def read_all(
    found: Found,
    stored: KnownFacts,
    complain: Complain,
    progress: Progress,
    *,
    unmarked: bool,
    every_prompt: bool = False,
) -> dict[str, Summary]:
    """The summary of each file. Unless a flag is set, a file with no slash command is left out unparsed."""
    unmarked |= every_prompt
    result: dict[str, Summary] = {}
    known, unread = stored.summaries(found), {}
    for path, status in found.items():
        if (summary := known.get(path)) is None:
            unread[path] = status.st_size
        elif unmarked or summary.outline.markers:
            result[path] = summary

    def read(path: str, advance: reading.Advance) -> Summary | None:
        if not unmarked and not reading.may_hold(path, parser.COMMANDS):
            return None
        return Summary(
            read_outline(Joined(path), stored.commands, advance, complain, every_prompt=every_prompt)
        )

    return result | threads.read_each(unread, read, complain, progress)


def opening_of(file: BinaryIO, outline: Outline) -> str:
    marker_name = outline.marker.name if outline.marker else None
    return first_words(content.first_prompt(file, marker_name), _OPENING_LENGTH)


def read_outline(
    source: Joined,
    commands: Collection[str],
    advance: reading.Advance = lambda _: None,
    complain: Complain = ignore,
    *,
    every_prompt: bool = False,
) -> Outline:
    """Reads a whole file, and names the first line that it had to skip."""
    skipped: list[Unreadable] = []

    def note(fact: Fact) -> None:
        if isinstance(fact, Unreadable) and not skipped:
            skipped.append(fact)

    with source.opened() as file:
        chunks = reading.chunks(file, advance)
        read = session_of if every_prompt else outline_of
        outline = read(names.session_id(source.path), commands, chunks, note, source.has_record)
    for line in skipped:
        complain(skipped_line(source.path, line))
    return outline


def skipped_line(path: str, line: Unreadable) -> str:
    return f"{path}: the line at byte {line.offset} is {line.reason}"


def read_session(
    source: str | Path | Joined, commands: Collection[str], on_fact: OnFact = lambda _: None
) -> Session:
    source = source if isinstance(source, Joined) else Joined(str(source))
    with source.opened() as file:
        return session_of(
            names.session_id(source.path), commands, reading.chunks(file), on_fact, source.has_record
        )
