"""Finds transcripts and reads them, unless the daemon has read them and they have not changed since."""

import os
from collections.abc import Collection, Iterable
from pathlib import Path

import stringzilla

from donewatch.claude.roots import Root
from donewatch.commands.catalog import finder, threads
from donewatch.commands.catalog.finder import Complain, Found
from donewatch.commands.catalog.stored import Stored
from donewatch.commands.catalog.threads import Progress
from donewatch.common import files
from donewatch.common.errors import explain
from donewatch.sessions.session import Session, Unreadable
from donewatch.sessions.transcript import COMMAND_NEEDLE, Transcript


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
    stored: Stored,
    complain: Complain,
    progress: Progress,
    *,
    unmarked: bool,
    follow_prompts: bool = False,
) -> dict[str, Session]:
    """The session in each file. Without `unmarked`, a file with no slash command is left out unparsed."""
    result, unread = {}, {}
    for path, status in found.items():
        # The daemon follows prompts only for some configs, so a stored session may lack their directories.
        session = None if follow_prompts else stored.session(path, status)
        if session is None:
            unread[path] = status.st_size
        elif unmarked or session.markers:
            result[path] = session

    def read(path: str, buffer: memoryview, advance: threads.Advance) -> Session | None:
        if not unmarked and not _holds_a_command(path, buffer):
            return None
        return read_session(path, commands, buffer, advance, complain, follow_prompts)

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


def read_session(
    path: str,
    commands: Collection[str],
    buffer: memoryview,
    advance: threads.Advance = lambda _: None,
    complain: Complain = lambda _: None,
    follow_prompts: bool = False,
) -> Session:
    """Reads a whole file, and names the first line that it had to skip. A last line needs no newline."""
    transcript = Transcript(finder.session_id(path), commands, follow_prompts=follow_prompts)
    skipped: list[Unreadable] = []
    with open(files.open_regular(path)[0], "rb", buffering=0) as file:
        while size := file.readinto(buffer):
            skipped += [fact for fact in transcript.feed(buffer[:size]) if isinstance(fact, Unreadable)][:1]
            advance(size)
    transcript.feed(b"\n")
    for offset, reason in skipped[:1]:
        complain(f"{path}: the line at byte {offset} is {reason}")
    return transcript.session


def _is_project_folder(folder: str) -> bool:
    """Whether it holds transcripts, and not project folders, whose names begin with a dash."""
    names = os.listdir(folder)
    is_root = os.path.basename(folder) == "projects" or any(
        name.startswith("-") and os.path.isdir(f"{folder}/{name}") for name in names
    )
    return not is_root and any(map(files.is_session_name, names))
