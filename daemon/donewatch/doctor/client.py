"""Checks on Claude Code: its settings and version, its command files, and the format of its transcripts."""

import json
import math
import os
import time
from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from donewatch.catalog.finder import Catalog
from donewatch.claude import drift, folders, instant, parser, reading, settings, versions
from donewatch.claude.command_files import RUNS_IN_A_FORK, plain_names, runs_in_a_fork, skill_file
from donewatch.claude.roots import Roots
from donewatch.config.settings import Config
from donewatch.disk import checksums, files
from donewatch.disk.places import tilde
from donewatch.doctor.finding import Finding, note, ok, problem
from donewatch.text import count

_RECENT_SECONDS = 14 * 86400
_MOST_FILES = 100


def project_settings_folders(config: Config, directories: Iterable[Path]) -> list[Path]:
    return settings.project_folders(directories, _claude_folders(config))


def transcripts_are_written(config: Config, projects: list[Path]) -> Iterator[Finding]:
    """Finds the set-ups in which no /done can fire, because no transcript appears in a root."""
    given = os.environ.get(folders.CONFIG_VARIABLE)
    if given and not os.path.isabs(given):
        yield problem(
            "client",
            f'{folders.CONFIG_VARIABLE} is "{given}", which Claude Code takes as it is, without expanding ~, '
            f"so it writes its transcripts to ./{given} in each project",
            f"Set it to the full path, {folders.config_folder()}.",
        )
    elif not _is_watched(config, folders.config_folder()):
        yield note(
            "client",
            f"Claude Code in this shell writes to {tilde(folders.config_folder())}, which is not in `roots`",
            "Add it there if a /done in those sessions should fire.",
        )
    no_history = settings.NO_HISTORY_VARIABLE
    if settings.shell_writes_no_history():
        yield problem("client", f"{no_history} is set, so Claude Code writes no transcripts", "Unset it.")
    for found in _managed_clean_up() or _all_settings(config, projects):
        if found.clean_up_days == 0:
            text = (
                f"{settings.CLEAN_UP_KEY} is 0 in {tilde(found.file)}, so some versions write no transcripts"
            )
            yield _setting_problem("client", text, found, "Remove it, or set a large number, such as 36500.")
    for found in _all_settings(config, projects):
        if found.writes_no_history:
            text = f"{no_history} is set in {tilde(found.file)}, so Claude Code writes no transcripts"
            yield _setting_problem("client", text, found, "Remove it.")


def instant_commands(config: Config, projects: list[Path], last_used: str | None = None) -> Iterator[Finding]:
    """`last_used` is the version that wrote the latest transcript. An editor may bring its own client."""
    if stopping_commands() or not any(map(instant.is_installed, _claude_folders(config))):
        return
    oldest = versions.FIRST_WITH_INSTANT
    fix = f"Update Claude Code to {oldest} or later. Until then, /done still works but costs a model turn."
    installed = settings.installed_version()
    turned_off = [found for found in settings.managed() + _user_settings(config) if found.stops_plugin_by]
    disabled = [s for s in _all_settings(config, projects) if instant.PLUGIN in s.disabled_plugins]
    files = [
        root.command_file(name) for root in Roots(config.roots).all for name in plain_names(config.commands)
    ]
    edited = [file for file in files if file.exists() and not checksums.is_unedited(file)]
    if versions.is_too_old_for_instant(installed or last_used):
        yield problem("instant", f"Claude Code {installed or last_used} is too old for --instant", fix)
    elif versions.is_too_old_for_instant(last_used):
        yield note("instant", f"the latest session ran in {last_used}, which is too old for --instant", fix)
    elif turned_off:
        key, source = turned_off[0].stops_plugin_by, json.dumps(settings.SKILLS_FOLDER)
        text = f"{key} is set in {tilde(turned_off[0].file)}, so /done still costs a model turn"
        change = f"Add {source} to it" if key in settings.ALLOWING_KEYS else "Remove that setting"
        fix = f"{change}, or run `donewatch install --no-instant`."
        yield _setting_problem("instant", text, turned_off[0], fix)
    elif disabled:
        text = f"the plugin is disabled in {tilde(disabled[0].file)}, so /done still costs a model turn"
        fix = f"Run `claude plugin enable {instant.PLUGIN}`, or `donewatch install --no-instant`."
        yield _setting_problem("instant", text, disabled[0], fix)
    elif edited:
        text = f"{tilde(edited[0])} is not as `install` wrote it, so that command still goes to the model"
        yield note("instant", text, "To make it instant, remove that file and run `donewatch install`.")
    elif version := installed or last_used:
        yield ok("instant", f"the plugin is installed, and Claude Code {version} can load it")
    else:
        text = "the plugin is installed, but there is no `claude` on PATH to ask for its version"
        yield note("instant", text, f"It needs Claude Code {oldest} or later.")


def days_until_clean_up(config: Config) -> int:
    deciding = _managed_clean_up() or _user_settings(config)
    return min(found.clean_up_days or settings.DEFAULT_CLEAN_UP_DAYS for found in deciding)


def _managed_clean_up() -> list[settings.ClientSettings]:
    """The administrator's file that overrides the user's own number of days, if there is one."""
    return [found for found in settings.managed() if found.clean_up_days is not None]


def stopping_commands() -> settings.ClientSettings | None:
    """The administrator's file under which a typed /done leaves no marker, if there is one."""
    return next((found for found in settings.managed() if found.stops_commands), None)


def _setting_problem(check: str, text: str, found: settings.ClientSettings, fix: str) -> Finding:
    return problem(check, text, f"That file is your administrator's. {fix}" if found.is_managed else fix)


def _claude_folders(config: Config) -> list[Path]:
    return list(dict.fromkeys(root.claude_folder for root in Roots(config.roots).all))


def _is_watched(config: Config, claude_folder: Path) -> bool:
    watched = {os.path.realpath(root.folder) for root in Roots(config.roots).all}
    return os.path.realpath(folders.root_in(claude_folder)) in watched


def _user_settings(config: Config) -> list[settings.ClientSettings]:
    return [settings.of_user(folder) for folder in _claude_folders(config)]


def _all_settings(config: Config, projects: list[Path]) -> list[settings.ClientSettings]:
    of_projects = [found for folder in projects for found in settings.of_project(folder)]
    return settings.managed() + _user_settings(config) + of_projects


def commands_are_known(config: Config, project_folders: list[Path]) -> Iterator[Finding]:
    """Checks that Claude Code knows each command, and writes a marker for it.

    A skill replaces a command of the same name. A project's command does not replace the user's own.
    """
    if plain_names(config.commands) and (found := stopping_commands()):
        text = (
            f"{settings.ONLY_PLUGINS_KEY} is set in {tilde(found.file)}, "
            f"so Claude Code takes /{plain_names(config.commands)[0]} for plain text, and it leaves no marker"
        )
        fix = 'Have it be a list without "skills". Until then, use `donewatch mark`.'
        yield _setting_problem("command", text, found, fix)
        return
    for name in plain_names(config.commands):
        skills = [skill_file(folder, name) for folder in project_folders]
        for root in Roots(config.roots).all:
            file, skill = root.command_file(name), skill_file(root.claude_folder, name)
            if root.missing_commands([name]):
                yield problem("command", f"/{name} is missing: no {tilde(file)}", "Run `donewatch install`.")
            elif file.is_file() and skill.is_file():
                skills.append(skill)
            else:
                yield _leaves_marker(name, file if file.is_file() else skill)
        for skill in filter(os.path.isfile, skills):
            text = f"/{name} is shadowed by the skill {tilde(skill)}, which Claude Code runs in its place"
            yield problem("command", text, "Rename or remove that skill.")


def _leaves_marker(name: str, file: Path) -> Finding:
    if runs_in_a_fork(file):
        text = f"/{name} leaves no marker: {tilde(file)} has `{RUNS_IN_A_FORK}`"
        return problem("command", text, "Remove that line.")
    return ok("command", f"/{name} is {tilde(file)}")


class Recent(NamedTuple):
    """A recently written transcript."""

    path: str
    modified_at: float


def recent_transcripts(config: Config) -> list[Recent]:
    found = Catalog(config).live
    newest = sorted((Recent(path, s.st_mtime) for path, s in found.items()), key=lambda r: -r.modified_at)
    return [recent for recent in newest[:_MOST_FILES] if recent.modified_at > time.time() - _RECENT_SECONDS]


def recent_directories(recent: Iterable[Recent]) -> set[Path]:
    """The directories in which the user has recently worked."""
    found = []
    for transcript in recent:
        with suppress(OSError), files.opened(transcript.path) as file:
            found.append(next((e.cwd for e in reading.entries(file, parser.WITH_DIRECTORY) if e.cwd), None))
        if last := reading.last_activity(transcript.path):
            found.append(last.cwd)
    return {Path(cwd) for cwd in found if cwd and os.path.isabs(cwd)}


def latest_version(recent: list[Recent]) -> str | None:
    """The version of the client that last wrote to a transcript."""
    entries = (entry for t in recent for entry in reading.entries_from_the_end(t.path, parser.WITH_VERSION))
    return next((entry.client_version for entry in entries if entry.client_version), None)


def format_is_known(config: Config, recent: list[Recent]) -> Iterator[Finding]:
    roots, since = Roots(config.roots), time.time() - _RECENT_SECONDS
    for name in config.commands:
        for transcript in recent:
            root = roots.holding(transcript.path)
            file = root.command_file(name) if root else None
            installed_at = file.stat().st_mtime if file and file.exists() else 0
            if stopping_commands() or (root and root.missing_commands([name])):
                installed_at = math.inf  # The `command` check reports this.
            if shape := drift.missed_command(
                transcript.path,
                name,
                modified_at=transcript.modified_at,
                since=since,
                installed_at=installed_at,
            ):
                yield problem(
                    "format",
                    f"format drift: a /{name} in {tilde(transcript.path)} was not read as a marker ({shape})",
                    "Claude Code may have changed how it writes commands: upgrade donewatch.",
                )
                return
    for transcript in recent:
        if shape := drift.missed_words(transcript.path, modified_at=transcript.modified_at, since=since):
            yield problem(
                "format",
                f"format drift: {shape} in {tilde(transcript.path)} has an unknown shape",
                "`show`, `search` and the notes may miss what you typed there: upgrade donewatch.",
            )
            return
    yield ok("format", f"no missed marker in {count(len(recent), 'recent transcript')}")
