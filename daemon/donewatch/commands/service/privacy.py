"""Finds paths that macOS may refuse the service. A launch agent lacks the terminal's privacy grants."""

import os
import sys
from collections.abc import Iterator
from pathlib import Path

from donewatch.claude.roots import Roots
from donewatch.commands.service.manager import Manager
from donewatch.common.places import tilde
from donewatch.config import Config
from donewatch.hooks.shell import ShellHook

REFUSAL = "Operation not permitted"
"""The error with which macOS refuses a path."""


def warning(config: Config, manager: Manager) -> str | None:
    paths = ", ".join(map(tilde, _protected_paths(config, manager)))
    return f'macOS may refuse the service access to {paths}, with "{REFUSAL}"' if paths else None


def fix() -> str:
    return (
        f"Use another folder, or add {os.path.realpath(sys.executable)} under System Settings, "
        "Privacy & Security, Full Disk Access. `donewatch test` then tries each hook in the service."
    )


def _protected_paths(config: Config, manager: Manager) -> Iterator[Path]:
    paths = [config.folder, *(Path(root.folder) for root in Roots(config.roots).all)]
    for hook in config.hooks.values():
        if target := hook.writes_to():
            paths.append(target)
        if isinstance(hook, ShellHook):
            paths += _named_paths(hook)
    for path in dict.fromkeys(paths):
        if any(Path(os.path.realpath(path)).is_relative_to(folder) for folder in manager.protected_folders()):
            yield path


def _named_paths(hook: ShellHook) -> list[Path]:
    words = hook.command.split() if isinstance(hook.command, str) else hook.command
    plain = (word.strip("\"'").replace("$HOME/", "~/", 1) for word in words)
    return [Path(os.path.expanduser(word)) for word in plain if word.startswith(("/", "~/"))]
