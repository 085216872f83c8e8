"""The folders that hold project folders, which hold transcripts."""

import glob
import os
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from donewatch.layout.files import project_folders


class Root(NamedTuple):
    given: str
    """As configured: a `projects` folder, or a Claude config folder."""
    folder: str

    @classmethod
    def at(cls, given: str | Path) -> "Root":
        inner = os.path.join(given, "projects")
        is_config_folder = os.path.basename(given) != "projects" and os.path.isdir(inner)
        return cls(str(given), inner if is_config_folder else str(given))

    @property
    def claude_folder(self) -> Path:
        """Where `commands/` and `sessions/` are: beside the root as written, before any symlink."""
        folder = Path(self.folder)
        is_new_config_folder = folder.name != "projects" and not any(glob.iglob("*/*.jsonl", root_dir=folder))
        return folder if is_new_config_folder else folder.parent

    def command_file(self, name: str) -> Path:
        return self.claude_folder / "commands" / f"{name}.md"

    def missing_commands(self, names: Iterable[str]) -> list[str]:
        """Those that Claude Code would not know here. A plugin brings its own, as `plugin:name`."""
        return [
            name
            for name in plain_names(names)
            if not any(map(os.path.isfile, (self.command_file(name), skill_file(self.claude_folder, name))))
        ]


def plain_names(commands: Iterable[str]) -> list[str]:
    return [name for name in commands if ":" not in name]


def skill_file(claude_folder: Path, name: str) -> Path:
    return claude_folder / "skills" / name / "SKILL.md"


class Roots:
    def __init__(self, given: Iterable[str | Path]) -> None:
        self._given = list(given)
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
        for root in self.distinct * 2:  # it may move again, behind the first search
            with suppress(OSError):
                for project in project_folders(root.folder):
                    moved = f"{project.path}/{name}"
                    if os.path.exists(moved) and (not exists or os.path.samefile(moved, path)):
                        return moved
        return path if exists else None
