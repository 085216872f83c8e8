"""Works out what `list` is to read, from the paths on its command line."""

import os
from collections.abc import Sequence
from pathlib import Path

from donewatch.catalog import finder, outlines
from donewatch.catalog.finder import Complain, Found
from donewatch.catalog.listing import Row
from donewatch.claude import folders, names, reading
from donewatch.claude.project_names import project_folder_name
from donewatch.claude.roots import Root
from donewatch.config.settings import Config
from donewatch.disk import directories, places
from donewatch.errors import UserError


class Scope:
    """A path either holds transcripts, or is a directory in which sessions ran, as in `list .`."""

    def __init__(
        self, config: Config, given: Sequence[Path], where: finder.Where, complain: Complain
    ) -> None:
        self._named: Found = {}
        self._directories: list[str] = []
        for path in given:
            self._add(config, path, complain)
        self._project_folders = {project_folder_name(path) for path in self._directories}
        self._is_inside = directories.matcher(self._directories)
        self.archived: Found = {}
        """The copies that stand for sessions which are not among the live transcripts."""
        self.found = dict(self._named)
        """Every transcript to read. Those of other projects are needed to tell whose a marker is."""
        if where != "archives" and (self._directories or not given):
            self.found |= outlines.in_roots(config.roots, complain)
        if where == "archives" or (where == "both" and (self._directories or not given)):
            live = set(map(names.session_id, self.found)) if where == "both" else set()
            copies = finder.best_copies(finder.archived(config, complain))
            self.archived = {path: copies[path] for path in copies if names.session_id(path) not in live}
            self.found |= self.archived

    def take(self, row: Row) -> bool:
        path = row.info.transcript
        return (
            not self._directories
            or path in self._named
            or folders.project_name_of(path) in self._project_folders
            or any(map(self._is_inside, (row.began_in, row.info.cwd)))
        )

    def _add(self, config: Config, given: Path, complain: Complain) -> None:
        path = places.absolute(given)
        if not path.exists():
            raise UserError(
                f"{given} does not exist. Give a project's directory, a transcript, or a folder of them."
            )
        problems: list[str] = []
        found = outlines.at(path, problems.append)
        # A project may have files named *.jsonl of its own, and a folder named `projects`.
        holds_transcripts = not path.is_dir() or any(map(_is_transcript, found))
        is_root = Root.at(path).folder in (Root.at(root).folder for root in config.roots)
        if holds_transcripts or is_root:
            self._named |= found
            for problem in problems:
                complain(problem)
        if not is_root and (not holds_transcripts or _has_project_folder(config, path)):
            self._directories += {str(path), os.path.realpath(path)}


def _is_transcript(path: str) -> bool:
    return names.is_made_by_the_client(names.session_id(path)) or reading.looks_like_a_transcript(path)


def _has_project_folder(config: Config, directory: Path) -> bool:
    name = project_folder_name(os.path.realpath(directory))
    return any(os.path.isdir(f"{Root.at(root).folder}/{name}") for root in config.roots)
