"""The client's settings and variables that bear on donewatch, and the version that is installed."""

import json
import os
import re
import shutil
import subprocess
import sys
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

import msgspec

from donewatch.claude.raw.schema import fitted

CLEAN_UP_KEY = "cleanupPeriodDays"
DEFAULT_CLEAN_UP_DAYS = 30
_NO_HOOKS_KEY, _ONLY_MANAGED_HOOKS_KEY = "disableAllHooks", "allowManagedHooksOnly"
_MANAGED_FOLDER = Path(
    "/Library/Application Support/ClaudeCode" if sys.platform == "darwin" else "/etc/claude-code"
)
NO_HISTORY_VARIABLE = "CLAUDE_CODE_SKIP_PROMPT_HISTORY"
_VERSION_SECONDS = 10


class ClientSettings(NamedTuple):
    """What one settings file says. A file that is missing or broken sets nothing."""

    file: Path
    clean_up_days: int | None = None
    writes_no_history: bool = False
    stops_hooks_by: str | None = None
    """The key that keeps the user's hooks from running."""
    disabled_plugins: tuple[str, ...] = ()

    @property
    def is_managed(self) -> bool:
        return self.file.is_relative_to(_MANAGED_FOLDER)


def managed() -> list[ClientSettings]:
    """The files of an administrator, which override all others. The one that counts most comes first."""
    further = sorted((_MANAGED_FOLDER / "managed-settings.d").glob("[!.]*.json"), reverse=True)
    return [_read(file) for file in (*further, _MANAGED_FOLDER / "managed-settings.json")]


def of_user(claude_folder: Path) -> ClientSettings:
    return _read(claude_folder / "settings.json")


def of_project(folder: Path) -> list[ClientSettings]:
    return [_read(folder / name) for name in ("settings.json", "settings.local.json")]


def project_folders(directories: Iterable[Path], claude_folders: Iterable[Path]) -> list[Path]:
    """The `.claude` folders of these directories and their parents, without the user's own."""
    found = {parent / ".claude" for directory in directories for parent in (directory, *directory.parents)}
    return sorted(found - {Path.home() / ".claude", *claude_folders})


def shell_writes_no_history() -> bool:
    return _is_on(os.environ.get(NO_HISTORY_VARIABLE))


def installed_version() -> str | None:
    with suppress(OSError, subprocess.TimeoutExpired):
        if program := shutil.which("claude"):
            result = subprocess.run(
                [program, "--version"],
                stdin=subprocess.DEVNULL,
                capture_output=True,
                timeout=_VERSION_SECONDS,
            )
            if match := re.search(rb"\d+\.\d+\.\d+", result.stdout):
                return match[0].decode()
    return None


class _Tables(msgspec.Struct, rename="camel"):
    env: dict[str, object] = {}
    enabled_plugins: dict[str, bool] = {}


def _read(file: Path) -> ClientSettings:
    with suppress(OSError, ValueError, RecursionError):  # The client reports a broken file itself.
        if isinstance(values := json.loads(file.read_bytes()), dict):
            days, tables = values.get(CLEAN_UP_KEY), fitted(values, _Tables)
            keys = (
                (_NO_HOOKS_KEY, _ONLY_MANAGED_HOOKS_KEY)
                if file.is_relative_to(_MANAGED_FOLDER)
                else (_NO_HOOKS_KEY,)
            )
            return ClientSettings(
                file,
                clean_up_days=days if isinstance(days, int) else None,
                writes_no_history=_is_on(tables.env.get(NO_HISTORY_VARIABLE)),
                stops_hooks_by=next((key for key in keys if values.get(key) is True), None),
                disabled_plugins=tuple(name for name, is_on in tables.enabled_plugins.items() if not is_on),
            )
    return ClientSettings(file)


def _is_on(value: object) -> bool:
    return str(value).lower() in ("1", "true", "yes", "on")
