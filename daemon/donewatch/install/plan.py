"""Which files `install` would write or remove, and which it must leave as they are."""

import json
import os
import sys
import tomllib
from pathlib import Path
from typing import Literal, NamedTuple

from donewatch.claude import command_files, folders, instant
from donewatch.claude.roots import Roots
from donewatch.config.settings import Config
from donewatch.disk import checksums, copying, places
from donewatch.errors import UserError
from donewatch.hooks.base import Hook
from donewatch.install.manager import Launch, Manager, template
from donewatch.sessions.event import STATES

_ALL_STATES_LINE = f"states = {json.dumps(STATES)}"
_ARCHIVE_HOOK = '\n[hooks.archive]\ntype = "archive"\n'
_DEFAULT_HOOKS = '\n[hooks.notify]\ntype = "notify"\n\n[hooks.log]\ntype = "log"\n'


class Choices(NamedTuple):
    """What the flags of `install` ask for."""

    archive: bool
    archive_all: bool
    instant: bool | None
    """None keeps the plugin if it is installed."""


class Step(NamedTuple):
    action: checksums.FileAction | Literal["append", "remove"]
    path: Path
    text: str = ""


def steps(config: Config, state: Path, manager: Manager | None, choices: Choices) -> list[Step]:
    commands = {name: command_files.text(name) for name in command_files.plain_names(config.commands)}
    wanted: dict[Path, str] = {}
    plugin_files: dict[Path, None] = {}
    with_plugin = wants_instant(config, choices)
    for root in Roots(config.roots).all:
        wanted |= {root.command_file(name): text for name, text in commands.items()}
        if with_plugin:
            wanted |= instant.files(root.claude_folder, commands)
        plugin_files |= dict.fromkeys(instant.installed_files(root.claude_folder))
    if manager:
        wanted[manager.file] = manager.render(launch_for(config.file, state))
    return [
        _config_step(config, choices),
        *(_write_step(path, checksums.with_checksum(text)) for path, text in wanted.items()),
        *(_removal_step(path) for path in plugin_files if path not in wanted),
    ]


def wants_instant(config: Config, choices: Choices) -> bool:
    if choices.instant is not None:
        return choices.instant
    return any(instant.is_installed(root.claude_folder) for root in Roots(config.roots).all)


def apply(step: Step) -> None:
    if step.action in ("write", "update"):
        step.path.parent.mkdir(parents=True, exist_ok=True)
        copying.write_whole(step.path, os.fsencode(step.text))  # Half a file would look edited, and so stay.
    elif step.action == "append":
        with step.path.open("a", encoding="utf-8") as file:
            file.write(step.text)
    elif step.action == "remove":
        step.path.unlink(missing_ok=True)  # Two roots may reach one file through a symlink.


def _write_step(path: Path, text: str) -> Step:
    return Step(checksums.action_for(path, text), path, text)


def _removal_step(path: Path) -> Step:
    return Step("remove" if checksums.is_unedited(path) else "keep", path)


def _config_step(config: Config, choices: Choices) -> Step:
    hook = ""
    if config.archive_hooks:
        if choices.archive_all:
            _require_all_states(config)
    elif choices.archive_all:
        hook = f"{_ARCHIVE_HOOK}{_ALL_STATES_LINE}\n"
    elif choices.archive:
        hook = _ARCHIVE_HOOK
    if not config.exists:
        return Step("write", config.file, template("config.toml") + hook)
    if not hook:
        return Step("keep", config.file)
    before = config.file.read_text(encoding="utf-8-sig")
    # The default hooks apply only while the config has none, so write them out along with the first one.
    addition = ("" if "hooks" in tomllib.loads(before) else _DEFAULT_HOOKS) + hook
    try:
        tomllib.loads(before + addition)
    except tomllib.TOMLDecodeError:
        raise UserError(
            f"[hooks.archive] cannot be appended to {config.file}, so add a hook like this yourself:{hook}"
        ) from None
    return Step("append", config.file, addition)


def _require_all_states(config: Config) -> None:
    """`install` only appends to a config, so the user has to edit an archive hook that is already there."""
    missing = {name: _lines_to_add(hook) for name, hook in config.hooks.items() if hook.is_archive}
    if all(missing.values()):
        name, lines = next(iter(missing.items()))
        raise UserError(
            f'the archive hook "{name}" does not take every session, and nothing was changed. '
            f"In {config.file}, set this under [hooks.{name}]:\n" + "\n".join(lines)
        )


def _lines_to_add(hook: Hook) -> list[str]:
    lines = [] if set(hook.closed_states) == set(STATES) else [_ALL_STATES_LINE]
    if "closed" not in hook.events:  # It is the only event that an unmarked session has.
        lines.append(f"on = {json.dumps([*hook.events, 'closed'])}")
    return lines


def launch_for(config_file: Path, state: Path) -> Launch:
    """How to start the daemon. A service does not inherit the shell's variables, so they are recorded."""
    script = Path(sys.argv[0]).absolute()
    program = [str(script)] if script.name == "donewatch" else [sys.executable, "-P", "-m", "donewatch"]
    environment = {
        "PATH": os.environ.get("PATH", os.defpath),
        "DONEWATCH_CONFIG": str(config_file),
        "DONEWATCH_STATE_DIR": str(state),
    }
    # These are passed on only if they are set. A hook that runs Claude Code inherits them, and the
    # client looks for its login elsewhere once its variable has a value, even the default one.
    for name in (folders.CONFIG_VARIABLE, "XDG_DATA_HOME"):
        if value := os.environ.get(name):
            environment[name] = str(places.absolute(value))
    return Launch([*program, "run", "--wait-for-config"], environment)
