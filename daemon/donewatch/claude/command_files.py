"""The files through which Claude Code learns a slash command: a command file, or a skill."""

import os
import re
from collections.abc import Iterable
from pathlib import Path

RUNS_IN_A_FORK = "context: fork"
"""With this line in its file, a command leaves no marker."""


def text(name: str) -> str:
    """The command file that `install` writes."""
    return Path(__file__).with_name("command.md").read_text(encoding="utf-8").replace("{name}", name)


def plain_names(commands: Iterable[str]) -> list[str]:
    """The commands that need a file. A plugin brings its own, as `plugin:name`."""
    return [name for name in commands if ":" not in name]


def command_file(claude_folder: Path, name: str) -> Path:
    return claude_folder / "commands" / f"{name}.md"


def all_command_files(claude_folder: Path) -> list[Path]:
    return [path for path in sorted(claude_folder.glob("commands/*.md")) if path.is_file()]


def skill_file(claude_folder: Path, name: str) -> Path:
    return claude_folder / "skills" / name / "SKILL.md"


def is_known(claude_folder: Path, name: str) -> bool:
    return any(map(os.path.isfile, (command_file(claude_folder, name), skill_file(claude_folder, name))))


def runs_in_a_fork(file: Path) -> bool:
    return re.search(r"(?m)^context:\s*[\"']?fork", file.read_text(errors="replace")) is not None
