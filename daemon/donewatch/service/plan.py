"""Which files `install` would write, and what it must leave as it is."""

import time
import tomllib
from pathlib import Path
from typing import Literal, NamedTuple

from donewatch.config import Config
from donewatch.errors import UserError
from donewatch.layout.roots import Roots, plain_names
from donewatch.service import checksums, launch_for
from donewatch.service.manager import Manager, template
from donewatch.text import iso_time

_ARCHIVE_HOOK = '\n[hooks.archive]\ntype = "archive"\n'
_DEFAULT_HOOKS = '\n[hooks.notify]\ntype = "notify"\n\n[hooks.log]\ntype = "log"\n'


class Step(NamedTuple):
    action: checksums.Action | Literal["append"]
    path: Path
    text: str


def steps(config: Config, state: Path, manager: Manager | None, *, archive: bool) -> list[Step]:
    wanted = {
        root.command_file(name): template("command.md").replace("{name}", name)
        for root in Roots(config.roots).all
        for name in plain_names(config.commands)
    }
    if manager:
        wanted[manager.file] = manager.render(launch_for(config.file, state))
    texts = {path: checksums.with_checksum(text) for path, text in wanted.items()}
    return [
        _config_step(config, archive=archive),
        *(Step(checksums.action_for(path, text), path, text) for path, text in texts.items()),
    ]


def apply(step: Step) -> None:
    if step.action in ("write", "update"):
        checksums.write(step.path, step.text)
    elif step.action == "append":
        with step.path.open("a", encoding="utf-8") as file:
            file.write(step.text)


def _config_step(config: Config, *, archive: bool) -> Step:
    if not config.exists:
        text = template("config.toml").replace("{now}", iso_time(time.time()))
        return Step("write", config.file, text + (_ARCHIVE_HOOK if archive else ""))
    if not archive or config.has_archive_hook:
        return Step("keep", config.file, "")
    before = config.file.read_text(encoding="utf-8-sig")
    # The default hooks apply only while the config has none, so write them out along with the first one.
    addition = ("" if "hooks" in tomllib.loads(before) else _DEFAULT_HOOKS) + _ARCHIVE_HOOK
    try:
        tomllib.loads(before + addition)
    except tomllib.TOMLDecodeError:
        raise UserError(
            f'[hooks.archive] cannot be appended to {config.file}. Add a hook with type = "archive" yourself.'
        ) from None
    return Step("append", config.file, addition)
