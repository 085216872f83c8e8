"""Finds transcripts and reads them, unless the daemon has read them and they have not changed since."""

import os
import sqlite3
from collections.abc import Collection, Iterable, Iterator
from contextlib import closing, suppress
from pathlib import Path
from typing import NamedTuple

import stringzilla

from donewatch.catalog import finder, threads
from donewatch.catalog.finder import Complain, Found
from donewatch.catalog.threads import CHUNK, Progress
from donewatch.errors import NewerStateError, explain
from donewatch.layout import files
from donewatch.layout.roots import Root
from donewatch.store import Store
from donewatch.store.cursors import Cursor
from donewatch.transcript.parser import COMMAND_NEEDLE, Transcript
from donewatch.transcript.session import Session, Unreadable

__all__ = ["CHUNK", "Complain", "Found", "Progress", "Stored", "find", "sessions", "stored"]


class Stored(NamedTuple):
    cursors: dict[str, tuple[int, Cursor]]
    owners: dict[str, str]
    copies: set[tuple[str, str]]


def stored(state: Path, commands: Collection[str]) -> Stored:
    """What the daemon has recorded. The files can be read without it, so a bad store counts as empty."""
    with suppress(sqlite3.Error, OSError, NewerStateError):
        if store := Store.read(state):
            with closing(store):
                if store.cursors.were_read_for(commands):
                    cursors = {path: (stamp, cursor) for path, stamp, cursor in store.cursors.finished()}
                    return Stored(cursors, store.ledger.fired_owners(), store.ledger.copies())
    return Stored({}, {}, set())


def find(paths: Iterable[Path], roots: Iterable[str | Path], complain: Complain) -> Found:
    """`paths` may be files, project folders, roots or Claude config folders."""
    found: Found = {}
    folders = [folder for root in roots for folder in finder.project_folders(Root.at(root).folder, complain)]
    for path in paths:
        if not path.is_dir():
            found[str(path)] = path.stat()
        elif _is_project_folder(root := Root.at(path).folder):
            folders.append(root)
        else:
            folders += finder.project_folders(root, complain)
    for folder in folders:
        try:
            found.update((f"{folder}/{name}", status) for name, status in files.sessions_in(folder))
        except OSError as error:
            complain(explain(error))
    return found


def sessions(
    found: Found,
    commands: Collection[str],
    known: Stored,
    complain: Complain,
    progress: Progress,
    *,
    unmarked: bool,
    follow_prompts: bool = False,
) -> dict[str, Session]:
    """The session in each file. Without `unmarked`, a file with no slash command is left out unparsed."""
    result, unread = {}, {}
    for path, status in found.items():
        stamp, cursor = known.cursors.get(path, (None, None))
        if (
            cursor
            and not follow_prompts
            and not cursor.maybe_edited
            and stamp == files.stamp(status)
            and cursor.offset == status.st_size
        ):
            if unmarked or cursor.session.markers:
                result[path] = cursor.session
        else:
            unread[path] = status

    def read(path: str, buffer: memoryview, advance: threads.Advance) -> Session | None:
        if not unmarked and not _holds_a_command(path, buffer):
            return None
        transcript = Transcript(finder.session_id(path), commands)
        for size in _feed(path, transcript, buffer, complain):
            advance(size)
        return transcript.session

    return result | threads.read_each(unread, read, complain, progress)


def _holds_a_command(path: str, buffer: memoryview) -> bool:
    descriptor, offset = files.open_regular(path)[0], 0
    try:
        while (size := os.preadv(descriptor, [buffer], offset)) >= len(COMMAND_NEEDLE):
            if stringzilla.find(buffer, COMMAND_NEEDLE, 0, size) >= 0:
                return True
            offset += size - len(COMMAND_NEEDLE) + 1
        return False
    finally:
        os.close(descriptor)


def _feed(path: str, transcript: Transcript, buffer: memoryview, complain: Complain) -> Iterator[int]:
    """Reads the file, and yields the size of each chunk. A last line with no newline is read too."""
    skipped = []
    with open(files.open_regular(path)[0], "rb", buffering=0) as file:
        while size := file.readinto(buffer):
            skipped += [fact for fact in transcript.feed(buffer[:size]) if isinstance(fact, Unreadable)][:1]
            yield size
    transcript.feed(b"\n")
    for offset, reason in skipped[:1]:
        complain(f"{path}: the line at byte {offset} is {reason}")


def _is_project_folder(folder: str) -> bool:
    """Whether it holds transcripts, and not project folders, whose names begin with a dash."""
    names = os.listdir(folder)
    is_root = os.path.basename(folder) == "projects" or any(
        name.startswith("-") and os.path.isdir(f"{folder}/{name}") for name in names
    )
    return not is_root and any(map(files.is_session_name, names))
