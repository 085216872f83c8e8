"""Finds the sessions in the roots and the archives, and the files of the one that a user names."""

import os
import stat
from collections.abc import Iterable, Iterator
from contextlib import suppress
from functools import cached_property
from itertools import chain, filterfalse
from pathlib import Path
from typing import Literal, NamedTuple

from donewatch.archive import held
from donewatch.archive.layout import Archive
from donewatch.catalog import outlines, short_ids, standing
from donewatch.claude import folders, names
from donewatch.claude.remainders import Joined
from donewatch.claude.roots import Roots
from donewatch.config.settings import Config
from donewatch.disk import icloud, places
from donewatch.disk.files import Found
from donewatch.errors import Complain, UserError, explain, ignore
from donewatch.text import count

Where = Literal["roots", "archives", "both"]

_AMONG = {"roots": "session in the roots", "archives": "archived session", "both": "session"}


class SessionFiles(NamedTuple):
    """A session's files. In both lists, the best comes first: see `standing.py`."""

    session_id: str
    live: list[Path]
    """Its transcripts in the roots. Usually there is at most one."""
    copies: list[Path]
    """Its copies in the archives, and those that are set aside in the roots."""
    standing: Joined | None
    """What stands for the session. None if it has no file."""
    named: Path | None = None
    """The file that the user named, if they gave a path and not an id."""


class Catalog:
    """The sessions on the disks. It lists each place only once, so it serves one command."""

    def __init__(self, config: Config, complain: Complain = ignore, *, needs_roots: bool = True) -> None:
        """A command that only wants archived copies does not need the roots, which a new machine lacks."""
        self._config, self._complain = config, complain
        self._complain_of_roots = complain if needs_roots else ignore
        self._has_archive_problem = False

    @cached_property
    def live(self) -> Found:
        """Every transcript in the roots."""
        return statuses(self.paths("roots"), self._complain_of_roots)

    @cached_property
    def copies(self) -> Found:
        """The archived copies, and those that are set aside in the roots."""
        in_the_roots = chain.from_iterable(self._paths_in_the_roots.values())
        return self.archived | statuses(filterfalse(_is_live, in_the_roots), self._complain_of_roots)

    @cached_property
    def archived(self) -> Found:
        """Every copy in the archives, and those that are held."""
        return statuses(self.paths("archives"), self._complain_of_archives)

    @cached_property
    def unplugged(self) -> dict[Path, str]:
        """The folder of each archive that has been used and is gone, with what to tell the user."""
        hooks = self._config.archive_hooks.values()
        problems = {hook.archive.folder: hook.why_it_is_gone(places.state_folder()) for hook in hooks}
        return {folder: problem for folder, problem in problems.items() if problem}

    def can_read_all_archives(self) -> bool:
        """If not, an answer about the archives may be short. The cause has been named on the way."""
        unreadable = (path for path in self.archived if not os.access(path, os.R_OK))
        # What is held goes once the archives have it, which may have happened just now.
        return not any(map(os.path.lexists, unreadable)) and not self._has_archive_problem

    def paths(self, where: Where) -> Iterator[str]:
        """This and `ids` go by names alone, since asking for each file's status is slow on some disks."""
        found = (path for place in self._places(where) for paths in place.values() for path in paths)
        return filter(_is_live, found) if where == "roots" else found

    def ids(self, where: Where) -> list[str]:
        return sorted(set(map(names.session_id, self.paths(where))))

    def find(self, given: str, where: Where = "both") -> SessionFiles:
        return self.find_all([given], where)[0]

    def find_all(
        self, given: Iterable[str], where: Where = "both", other_ids: Iterable[str] = ()
    ) -> list[SessionFiles]:
        """The sessions that are named, each by an id, the beginning of one, or the path of a transcript.

        An id must belong to a session that has a file `where`, or be one of `other_ids`. A path may lead
        anywhere. Either way, the result has the session's files in both places. All are found before any
        is used, so a wrong id changes nothing.
        """
        ids, wanted = sorted({*self.ids(where), *other_ids}), {}
        for each in given:
            named = _named_file(each)
            session_id = (
                names.session_id(named)
                if named
                else short_ids.resolve(each, ids, _AMONG[where], self.label_of)
            )
            wanted[session_id, named] = self.files_of(session_id)._replace(named=named)
        return list(wanted.values())

    def files_of(self, session_id: str) -> SessionFiles:
        in_roots, archived = (
            statuses(place.get(session_id, ()), self._complain) for place in self._places("both")
        )
        if not (found := in_roots | archived):
            return SessionFiles(session_id, [], [], None)
        copies = found.keys() - filter(_is_live, in_roots.keys() - archived.keys())
        chosen = standing.choose(found, copies, self._config.commands)
        return SessionFiles(session_id, _distinct(chosen.live), _distinct(chosen.copies), chosen.file)

    def label_of(self, session_id: str) -> str:
        """The session's title, or else the start of its first prompt. Empty if no file can be read."""
        if source := self.files_of(session_id).standing:
            with suppress(OSError), source.opened() as file:
                outline = outlines.read_outline(source, self._config.commands)
                return outline.title or outlines.opening_of(file, outline)
        return ""

    def _places(self, where: Where) -> Iterator[dict[str, list[str]]]:
        if where != "archives":
            yield self._paths_in_the_roots
        if where != "roots":
            yield self._archived_paths

    @cached_property
    def _paths_in_the_roots(self) -> dict[str, list[str]]:
        """The client's own root is missing until its first session, which is no problem."""
        clients_own = str(folders.root_in(folders.config_folder()))
        roots = [root.folder for root in Roots(self._config.roots).distinct]
        present = (root for root in roots if root != clients_own or _may_exist(Path(root)))
        return _paths_by_session(present, self._complain_of_roots)

    @cached_property
    def _archived_paths(self) -> dict[str, list[str]]:
        """An archive that has no copy yet is no problem. One that had copies and is gone is named."""
        for problem in self.unplugged.values():
            self._complain_of_archives(problem)
        roots = (
            str(archive.projects)
            for archive in archives_and_held(self._config)
            if _may_exist(archive.projects)
        )
        return _paths_by_session(roots, self._complain_of_archives)

    def _complain_of_archives(self, problem: str) -> None:
        self._has_archive_problem = True
        self._complain(problem)


def archives_and_held(config: Config) -> list[Archive]:
    state = places.state_folder()
    return [*config.archives(state), held.archive_in(state)]


def copies_in(projects: Iterable[str], complain: Complain) -> Iterator[str]:
    """The transcripts and their copies in these project folders. It asks for no plain file's status."""
    for folder in projects:
        try:
            with os.scandir(folder) as entries:
                named = [entry for entry in entries if names.is_copy(icloud.real_name(entry.name))]
        except OSError as error:
            complain(explain(error))
            continue
        if evicted := {entry.name for entry in named if icloud.is_placeholder(entry.name)}:
            complain(
                f"iCloud has evicted {count(len(evicted), 'transcript')} in {folder}. Download that folder."
            )
        for entry in (entry for entry in named if entry.name not in evicted):
            if not entry.is_symlink() and entry.is_file():
                yield entry.path
                continue
            for path, status in statuses([entry.path], complain).items():
                if stat.S_ISREG(status.st_mode):
                    yield path
                else:
                    complain(f"{path} is not a regular file, so it was left out")


def transcripts_in(projects: Iterable[str], complain: Complain) -> Found:
    return statuses(filter(_is_live, copies_in(projects, complain)), complain)


def statuses(transcripts: Iterable[str], complain: Complain) -> Found:
    """The status of each file that is still there."""
    found = {}
    for path in transcripts:
        try:
            found[path] = os.stat(path)
        except PermissionError as error:
            complain(explain(error))
        except OSError:
            continue  # It was deleted since the listing, or is a link that leads nowhere.
    return found


def by_session(found: Found) -> dict[str, Found]:
    groups: dict[str, Found] = {}
    for path, status in found.items():
        groups.setdefault(names.session_id(path), {})[path] = status
    return groups


def project_folders(root: str, complain: Complain) -> list[str]:
    try:
        return [project.path for project in folders.project_folders(root)]
    except OSError as error:
        complain(explain(error))
        return []


def _paths_by_session(roots: Iterable[str], complain: Complain) -> dict[str, list[str]]:
    found: dict[str, list[str]] = {}
    for path in copies_in((each for root in roots for each in project_folders(root, complain)), complain):
        found.setdefault(names.session_id(path), []).append(path)
    return found


def _is_live(path_in_a_root: str) -> bool:
    return names.is_transcript(path_in_a_root.rpartition("/")[2])


def _may_exist(folder: Path) -> bool:
    """A folder that cannot be reached counts, so that the attempt to list it names the reason."""
    try:
        os.lstat(folder)
    except OSError as error:
        return not isinstance(error, FileNotFoundError)
    return True


def _named_file(given: str) -> Path | None:
    if "/" not in given and not names.has_transcript_suffix(given):
        return None
    path = places.absolute(given)
    if not path.is_file():
        problem = "is not a file" if path.exists() else "does not exist"
        raise UserError(f"{given} {problem}. Give a session's id, or the path of its transcript.")
    return path


def _distinct(paths: list[str]) -> list[Path]:
    """A file that has two names, through a symlink, comes once."""
    first_names: dict[str, Path] = {}
    for path in paths:
        first_names.setdefault(os.path.realpath(path) if len(paths) > 1 else path, Path(path))
    return list(first_names.values())
