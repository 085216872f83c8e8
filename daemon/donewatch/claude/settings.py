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
ONLY_PLUGINS_KEY = "strictPluginOnlyCustomization"
SKILLS_FOLDER = {"source": "skills-dir"}
"""What a list of marketplaces calls the folder that the instant plugin lies in."""
ALLOWING_KEYS = ("strictKnownMarketplaces", "allowedMarketplaces")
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
    stops_commands: bool = False
    """The client knows no command file of the user's, and sends `/done` to the model as plain text."""
    stops_plugin_by: str | None = None
    """The key that keeps the instant plugin from loading, or its hook from running."""
    disabled_plugins: tuple[str, ...] = ()

    @property
    def is_managed(self) -> bool:
        return self.file.is_relative_to(_MANAGED_FOLDER)


def managed() -> list[ClientSettings]:
    """The files of an administrator, which override all others. The one that counts most comes first."""
    further = sorted((_MANAGED_FOLDER / "managed-settings.d").glob("[!.]*.json"), reverse=True)
    tables = {file: _table_in(file) for file in (*further, _MANAGED_FOLDER / "managed-settings.json")}
    # The client joins the lists of all these files. Any other value hides those in the files that count less.
    is_allowed = any(_lists(table, key, SKILLS_FOLDER) for table in tables.values() for key in ALLOWING_KEYS)
    found, hidden = [], set[str]()
    for file, whole in tables.items():
        table = {key: value for key, value in whole.items() if key not in hidden}
        hidden.update(key for key, value in table.items() if not isinstance(value, list | dict))
        stops_plugin = {
            "allowManagedHooksOnly": table.get("allowManagedHooksOnly") is True,
            ONLY_PLUGINS_KEY: _lists(table, ONLY_PLUGINS_KEY, "hooks"),
            "blockedMarketplaces": _lists(table, "blockedMarketplaces", SKILLS_FOLDER),
            **{key: isinstance(table.get(key), list) and not is_allowed for key in ALLOWING_KEYS},
        }
        own = _settings(file, table)
        key = own.stops_plugin_by or next(filter(stops_plugin.get, stops_plugin), None)
        stops_commands = table.get(ONLY_PLUGINS_KEY) is True or _lists(table, ONLY_PLUGINS_KEY, "skills")
        found.append(own._replace(stops_commands=stops_commands, stops_plugin_by=key))
    return found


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
    return _settings(file, _table_in(file))


def _table_in(file: Path) -> dict[str, object]:
    with suppress(OSError, ValueError, RecursionError):  # The client reports a broken file itself.
        if isinstance(table := json.loads(file.read_bytes()), dict):
            return table
    return {}


def _settings(file: Path, table: dict[str, object]) -> ClientSettings:
    """The keys that count in any file. Some others count only in an administrator's."""
    days, inner = table.get(CLEAN_UP_KEY), fitted(table, _Tables)
    return ClientSettings(
        file,
        clean_up_days=days if isinstance(days, int) else None,
        writes_no_history=_is_on(inner.env.get(NO_HISTORY_VARIABLE)),
        stops_plugin_by="disableAllHooks" if table.get("disableAllHooks") is True else None,
        disabled_plugins=tuple(name for name, is_on in inner.enabled_plugins.items() if not is_on),
    )


def _lists(table: dict[str, object], key: str, item: object) -> bool:
    return isinstance(items := table.get(key), list) and item in items


def _is_on(value: object) -> bool:
    return str(value).lower() in ("1", "true", "yes", "on")
