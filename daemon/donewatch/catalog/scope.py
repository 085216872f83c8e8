"""Works out what `list` is to read, from the paths on its command line."""

import os
from collections.abc import Sequence
from functools import cache
from pathlib import Path

from donewatch.catalog import finder
from donewatch.catalog.finder import Catalog
from donewatch.catalog.listing import Row
from donewatch.claude import folders, names, reading
from donewatch.claude.project_names import is_made_by_the_client, project_folder_name
from donewatch.claude.roots import Root
from donewatch.config.settings import Config
from donewatch.disk import directories, places
from donewatch.disk.files import Found
from donewatch.errors import Complain, UserError


class Scope:
    """A path either holds transcripts, or is a directory in which sessions ran, as in `list .`."""

    def __init__(
        self, config: Config, catalog: Catalog, given: Sequence[Path], where: finder.Where, complain: Complain
    ) -> None:
        self._config, self._catalog, self._where = config, catalog, where
        self._named: Found = {}
        self._directories: list[str] = []
        for path in given:
            self._add(path, complain)
        self._named_ids = set(map(names.session_id, self._named))
        self._project_folders = {project_folder_name(path) for path in self._directories}
        self._is_inside = directories.matcher(self._directories)
        self.copies: Found = (
            {} if where == "roots" else catalog.copies if where == "both" else catalog.archived
        )
        self.found: Found
        """Every file to look at. Those of other projects are needed to tell whose a marker is."""
        if self._directories or not given:
            self.found = ({} if where == "archives" else catalog.live) | self.copies | self._named
        elif where == "both":
            every_file = (catalog.live | self.copies).items()
            self.found = self._named | {p: s for p, s in every_file if names.session_id(p) in self._named_ids}
        else:
            self.found = self._named

    def take(self, row: Row) -> bool:
        return (
            not self._directories
            or row.session_id in self._named_ids
            or any(map(self._is_inside, (row.began_in, row.info.cwd)))
            or (
                folders.project_name_of(row.info.transcript) in self._project_folders
                and self._has_moved_here(row)
            )
        )

    def _has_moved_here(self, row: Row) -> bool:
        """Two directories can share a project folder, so its name decides only if the session names none."""
        last = row.files.file.last_activity()
        return self._is_inside(last.cwd) if last and last.cwd else not (row.began_in or row.info.cwd)

    def _add(self, given: Path, complain: Complain) -> None:
        path = places.absolute(given)
        if not path.exists():
            raise UserError(
                f"{given} does not exist. Give a project's directory, a transcript, or a folder of them."
            )
        if self._where != "roots" and (copies := self._copies_at(path)):
            self._named |= copies
            return
        problems: list[str] = []
        found, projects = _transcripts_at(path, problems.append)
        # A project may have files named *.jsonl of its own, and a folder named `projects`.
        holds_transcripts = not path.is_dir() or any(map(_is_transcript, found))
        roots = {os.path.realpath(Root.at(root).folder) for root in self._config.roots}
        real_path = os.path.realpath(Root.at(path).folder)
        is_root = real_path in roots
        if holds_transcripts or is_root or os.path.dirname(real_path) in roots:
            if self._where != "archives":
                self._named |= found
            if self._where != "roots":
                self._named |= (
                    self._catalog.archived if roots == {real_path} else self._copies_of(found, projects)
                )
            for problem in problems:
                complain(problem)
        if not is_root and (not holds_transcripts or _has_project_folder(self._config, path)):
            self._directories += {str(path), os.path.realpath(path)}

    def _copies_at(self, path: Path) -> Found:
        """The copies that a path names, if it is an archive, a folder in one, or a copy."""
        real = cache(os.path.realpath)
        wanted = {real(path), real(folders.root_in(path))}

        def is_wanted(copy: str) -> bool:
            project, name = os.path.split(copy)
            return not wanted.isdisjoint(
                (f"{real(project)}/{name}", real(project), real(folders.root_of(copy)))
            )

        return {copy: status for copy, status in self._catalog.archived.items() if is_wanted(copy)}

    def _copies_of(self, transcripts: Found, projects: list[str]) -> Found:
        """The copies of these sessions, and of those that have been deleted from these project folders."""
        copies, project_names = self._catalog.archived, set(map(os.path.basename, projects))
        in_projects = (copy for copy in copies if folders.project_name_of(copy) in project_names)
        ids = set(map(names.session_id, (*transcripts, *in_projects)))
        return {copy: status for copy, status in copies.items() if names.session_id(copy) in ids}


def _transcripts_at(path: Path, complain: Complain) -> tuple[Found, list[str]]:
    """The transcripts and project folders at a file, a project folder, a root or a Claude config folder."""
    if not path.is_dir():
        return {str(path): path.stat()}, []
    folder = Root.at(path).folder
    inside = [] if folders.is_project_folder(folder) else finder.project_folders(folder, complain)
    return finder.transcripts_in(inside or [folder], complain), [folder, *inside]


def _is_transcript(path: str) -> bool:
    return is_made_by_the_client(names.session_id(path)) or reading.looks_like_a_transcript(path)


def _has_project_folder(config: Config, directory: Path) -> bool:
    name = project_folder_name(os.path.realpath(directory))
    return any(os.path.isdir(f"{Root.at(root).folder}/{name}") for root in config.roots)
