"""The folders that hold project folders, which hold transcripts."""

import glob
import os
import time
from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from donewatch.common import places
from donewatch.common.files import project_folders

_CONFIG_FOLDER_SIGNS = ("commands", "sessions", "settings.json")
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
        if _is_config_folder(path):
            return cls(str(given), str(path / "projects"), path)
        # A missing folder may still become either. If Claude Code is to make it, it is a config folder.
        is_undecided = path.name != "projects" and not os.path.lexists(path)
        return cls(str(given), str(given), path if is_undecided else path.parent)

    @property
    def sessions_folder(self) -> str:
        return f"{self.claude_folder}/sessions"

    def command_file(self, name: str) -> Path:
        return self.claude_folder / "commands" / f"{name}.md"

    def missing_commands(self, names: Iterable[str]) -> list[str]:
        """The commands that Claude Code would not know here. A plugin brings its own, as `plugin:name`."""
        return [
            name
            for name in plain_names(names)
            if not any(map(os.path.isfile, (self.command_file(name), skill_file(self.claude_folder, name))))
        ]


def _is_config_folder(path: Path) -> bool:
    if path.name == "projects":
        return False
    if os.path.isdir(path / "projects"):
        return True
    # Claude Code makes `projects` only with its first session, so look for other signs.
    has_sign = path.name.startswith(".claude") or path == places.claude_folder()
    has_sign = has_sign or any(os.path.exists(path / sign) for sign in _CONFIG_FOLDER_SIGNS)
    # The names of project folders begin with a dash, or with a Windows drive.
    return has_sign and not any(any(glob.iglob(f"{start}*/*.jsonl", root_dir=path)) for start in ("-", "?--"))


def plain_names(commands: Iterable[str]) -> list[str]:
    return [name for name in commands if ":" not in name]


def skill_file(claude_folder: Path, name: str) -> Path:
    return claude_folder / "skills" / name / "SKILL.md"


class Roots:
    def __init__(self, given: Iterable[str | Path]) -> None:
        self._given = list(given)
        self._misses = 0
        self._listed_at = float("-inf")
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
        return self._by_folder.get(path.rsplit("/", 2)[0] or "/")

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
                yield from (project.path for project in project_folders(root.folder))
