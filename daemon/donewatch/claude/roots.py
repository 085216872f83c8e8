"""The folders that hold project folders, which hold transcripts."""

import math
import os
import time
from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from donewatch.claude import command_files, folders

_MISSES_BEFORE_LISTING = 16
_LISTING_SECONDS = 2.0


class Root(NamedTuple):
    given: str
    """The path as configured: a projects folder, or a Claude config folder."""
    folder: str
    """The projects folder."""
    claude_folder: Path
    """Where `commands/` and `sessions/` are: beside the projects folder as written, before any symlink."""

    @classmethod
    def at(cls, given: str | Path) -> "Root":
        """The one rule for whether a path is a config folder or a projects folder."""
        path = Path(given)
        if folders.is_config_folder(path):
            return cls(str(given), str(folders.root_in(path)), path)
        # A missing folder may still become either. If Claude Code is to make it, it is a config folder.
        is_undecided = not folders.is_named_as_a_root(path) and not os.path.lexists(path)
        return cls(str(given), str(given), path if is_undecided else path.parent)

    @property
    def clients_folder(self) -> str:
        return str(folders.clients_folder_in(self.claude_folder))

    def command_file(self, name: str) -> Path:
        return command_files.command_file(self.claude_folder, name)

    def missing_commands(self, names: Iterable[str]) -> list[str]:
        """The commands that Claude Code would not know here."""
        plain = command_files.plain_names(names)
        return [name for name in plain if not command_files.is_known(self.claude_folder, name)]


class Roots:
    def __init__(self, given: Iterable[str | Path]) -> None:
        self._given = list(given)
        self._misses = 0
        self._listed_at = -math.inf
        self._listed_names: set[str] = set()
        self.refresh()

    def refresh(self) -> None:
        """Looks at the folders again, since one may have appeared or been replaced."""
        self.all = [Root.at(path) for path in self._given]
        self._by_folder = {root.folder: root for root in reversed(self.all)}
        by_real_path: dict[str, Root] = {}
        for root in self.all:
            by_real_path.setdefault(os.path.realpath(root.folder), root)
        self.distinct = list(by_real_path.values())
        """The roots without those that are only a second name for the same folder."""

    def holding(self, path: str) -> Root | None:
        return self._by_folder.get(folders.root_of(path))

    def locate(self, path: str) -> str | None:
        """Where a transcript is now: `/cd` moves it to another project, and a root may be respelled."""
        exists = os.path.exists(path)
        if exists and self.holding(path):
            return path
        name = os.path.basename(path)
        if not exists and self._is_known_to_be_gone(name):
            return None
        for project in self._project_folders_twice():
            moved = f"{project}/{name}"
            with suppress(OSError):
                if os.path.exists(moved) and (not exists or os.path.samefile(moved, path)):
                    return moved
        self._misses += not exists
        return path if exists else None

    def _is_known_to_be_gone(self, name: str) -> bool:
        """When many transcripts are gone, one listing of all names spares a search for each of them."""
        if self._misses >= _MISSES_BEFORE_LISTING:
            self._listed_names = set()
            for project in self._project_folders_twice():
                with suppress(OSError):
                    self._listed_names.update(os.listdir(project))
            self._misses, self._listed_at = 0, time.monotonic()
        if time.monotonic() - self._listed_at < _LISTING_SECONDS:
            return name not in self._listed_names
        self._listed_names = set()
        return False

    def _project_folders_twice(self) -> Iterator[str]:
        """Twice, because a file may move into a folder that the first pass has already left."""
        for root in self.distinct * 2:
            with suppress(OSError):
                yield from (project.path for project in folders.project_folders(root.folder))
