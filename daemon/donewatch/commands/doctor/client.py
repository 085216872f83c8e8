"""Checks on Claude Code's settings and version."""

import json
import os
import re
import shutil
import subprocess
from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

from donewatch.claude import instant
from donewatch.claude.roots import Roots, plain_names
from donewatch.commands.catalog import finder
from donewatch.commands.doctor.finding import Finding, note, ok, problem
from donewatch.common import checksums, places
from donewatch.common.places import tilde
from donewatch.common.text import count
from donewatch.config import Config

_DEFAULT_CLEAN_UP_DAYS = 30
_NO_HISTORY = "CLAUDE_CODE_SKIP_PROMPT_HISTORY"
_VERSION_SECONDS = 10
_PLACES: tuple[finder.Where, ...] = ("roots", "archives")


def project_settings_folders(config: Config, directories: Iterable[Path]) -> list[Path]:
    """The `.claude` folders of these directories and their parents, without the user's own."""
    personal = {Path.home() / ".claude", *_claude_folders(config)}
    found = {parent / ".claude" for directory in directories for parent in (directory, *directory.parents)}
    return sorted(found - personal)


def transcripts_are_written(config: Config, projects: list[Path]) -> Iterator[Finding]:
    """Finds the set-ups in which no /done can fire, because no transcript appears in a root."""
    given = os.environ.get("CLAUDE_CONFIG_DIR")
    if given and not os.path.isabs(given):
        yield problem(
            "client",
            f'CLAUDE_CONFIG_DIR is "{given}", which Claude Code takes as it is, without expanding ~, so it '
            f"writes its transcripts to ./{given} in each project",
            f"Set it to the full path, {places.claude_folder()}.",
        )
    elif not _is_watched(config, places.claude_folder()):
        yield note(
            "client",
            f"Claude Code in this shell writes to {tilde(places.claude_folder())}, which is not in `roots`",
            "Add it there if a /done in those sessions should fire.",
        )
    if _is_on(os.environ.get(_NO_HISTORY)):
        yield problem("client", f"{_NO_HISTORY} is set, so Claude Code writes no transcripts", "Unset it.")
    for file, settings in _settings(config, projects):
        if settings.get("cleanupPeriodDays") == 0:
            text = f"cleanupPeriodDays is 0 in {tilde(file)}, so some clients write no transcripts at all"
            yield problem("client", text, "Remove it, or set a large number, such as 36500, to keep them.")
        if isinstance(variables := settings.get("env"), dict) and _is_on(variables.get(_NO_HISTORY)):
            text = f"{_NO_HISTORY} is set in {tilde(file)}, so Claude Code writes no transcripts"
            yield problem("client", text, "Remove it.")


def instant_commands(config: Config, last_used: str | None = None) -> Iterator[Finding]:
    """`last_used` is the version that wrote the latest transcript. An editor may bring its own client."""
    if not any(map(instant.is_installed, _claude_folders(config))):
        return
    oldest = ".".join(map(str, instant.OLDEST_CLIENT))
    fix = f"Update Claude Code to {oldest} or later. Until then, /done still works but costs a model turn."
    installed = _installed_version()
    turned_off = [file for file, settings in _settings(config, []) if settings.get("disableAllHooks") is True]
    files = [
        root.command_file(name) for root in Roots(config.roots).all for name in plain_names(config.commands)
    ]
    edited = [file for file in files if file.exists() and not checksums.is_unedited(file)]
    if _is_too_old(installed or last_used):
        yield problem("instant", f"Claude Code {installed or last_used} is too old for --instant", fix)
    elif _is_too_old(last_used):
        yield note("instant", f"the latest session ran in {last_used}, which is too old for --instant", fix)
    elif turned_off:
        text = f"disableAllHooks is set in {tilde(turned_off[0])}, so /done still costs a model turn"
        yield problem("instant", text, "Remove that setting, or run `donewatch install --no-instant`.")
    elif edited:
        text = f"{tilde(edited[0])} is not as `install` wrote it, so that command still goes to the model"
        yield note("instant", text, "To make it instant, remove that file and run `donewatch install`.")
    elif version := installed or last_used:
        yield ok("instant", f"the plugin is installed, and Claude Code {version} can load it")
    else:
        text = "the plugin is installed, but there is no `claude` on PATH to ask for its version"
        yield note("instant", text, f"It needs Claude Code {oldest} or later.")


def clean_up(config: Config) -> Iterator[Finding]:
    if config.has_archive_hook:
        yield _uncopied(config) or ok("archive", "a hook keeps copies of sessions")
        return
    periods = [
        _read_settings(folder / "settings.json").get("cleanupPeriodDays")
        for folder in _claude_folders(config)
    ]
    days = min(days if isinstance(days, int) and days else _DEFAULT_CLEAN_UP_DAYS for days in periods)
    text = f"Claude Code deletes transcripts after {days} days (cleanupPeriodDays); no hook archives them"
    yield note("archive", text, "`donewatch install --archive` keeps done sessions, and --archive-all all.")


def _uncopied(config: Config) -> Finding | None:
    """An archive that takes every session has none of those from before it was added."""
    name = next(
        (n for n, hook in config.hooks.items() if hook.is_archive and "unmarked" in hook.closed_states), None
    )
    if name is None:
        return None
    live, archived = (
        set(map(finder.session_id, finder.paths(config, where, lambda _: None))) for where in _PLACES
    )
    text = f"no archive has a copy of {count(len(live - archived), 'session')}, which may be old or open"
    return (
        note("archive", text, f"`donewatch replay --all --hook {name}` copies the old ones.")
        if live - archived
        else None
    )


def _claude_folders(config: Config) -> list[Path]:
    return list(dict.fromkeys(root.claude_folder for root in Roots(config.roots).all))


def _is_watched(config: Config, claude_folder: Path) -> bool:
    watched = {os.path.realpath(root.folder) for root in Roots(config.roots).all}
    return os.path.realpath(claude_folder / "projects") in watched


def _settings(config: Config, projects: list[Path]) -> Iterator[tuple[Path, dict[str, Any]]]:
    files = [folder / "settings.json" for folder in (*_claude_folders(config), *projects)]
    for file in files + [folder / "settings.local.json" for folder in projects]:
        yield file, _read_settings(file)


def _read_settings(file: Path) -> dict[str, Any]:
    """A file that is missing or broken sets nothing. The client reports a broken one itself."""
    with suppress(OSError, ValueError, RecursionError):
        if isinstance(settings := json.loads(file.read_bytes()), dict):
            return settings
    return {}


def _is_on(value: object) -> bool:
    return str(value).lower() in ("1", "true", "yes", "on")


def _installed_version() -> str | None:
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


def _is_too_old(version: str | None) -> bool:
    numbers = tuple(map(int, re.findall(r"\d{1,9}", version or "")[:3]))
    return bool(numbers) and numbers < instant.OLDEST_CLIENT
