"""Finds transcripts and reads them, unless the daemon has read them and they have not changed since."""

from collections.abc import Collection, Iterable
from pathlib import Path

from donewatch.claude import folders, names, parser, reading
from donewatch.claude.entries import Unreadable
from donewatch.claude.roots import Root
from donewatch.commands.catalog import finder, threads
from donewatch.commands.catalog.finder import Complain, Found
from donewatch.commands.catalog.stored import Stored
from donewatch.commands.catalog.threads import Progress
from donewatch.common.errors import explain
from donewatch.sessions.session import Fact, Outline, Session
from donewatch.sessions.transcript import OnFact, outline_of, session_of


def in_roots(roots: Iterable[str], complain: Complain) -> Found:
    projects = [folder for root in roots for folder in finder.project_folders(Root.at(root).folder, complain)]
    return _in_projects(projects, complain)


def at(path: Path, complain: Complain) -> Found:
    """The transcripts at a path, which may be a file, a project folder, a root or a Claude config folder."""
    if not path.is_dir():
        return {str(path): path.stat()}
    folder = Root.at(path).folder
    projects = [folder] if folders.is_project_folder(folder) else finder.project_folders(folder, complain)
    return _in_projects(projects, complain)


def _in_projects(projects: list[str], complain: Complain) -> Found:
    found: Found = {}
    for folder in projects:
        try:
            found.update((f"{folder}/{name}", status) for name, status in folders.sessions_in(folder))
        except OSError as error:
            complain(explain(error))
    return found


def outlines(
    found: Found,
    commands: Collection[str],
    stored: Stored,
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
        outline = outline_of(names.session_id(path), commands, reading.chunks(file, advance), note)
    for offset, reason in skipped:
        complain(f"{path}: the line at byte {offset} is {reason}")
    return outline


def read_session(path: str | Path, commands: Collection[str], on_fact: OnFact = lambda _: None) -> Session:
    with reading.opened(path) as file:
        return session_of(names.session_id(path), commands, reading.chunks(file), on_fact)
