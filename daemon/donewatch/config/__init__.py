"""The configuration: read from TOML, checked whole, and then never changed."""

import os
import tomllib
from collections.abc import Sequence
from datetime import date, datetime, time
from pathlib import Path
from typing import Annotated, Any

import msgspec
from msgspec import Meta

from donewatch import places
from donewatch.archive import Archive
from donewatch.config import validation
from donewatch.config.validation import InvalidError
from donewatch.errors import ConfigError, explain
from donewatch.event import Event
from donewatch.hooks import TYPES, keys, patterns
from donewatch.hooks.archive import ArchiveHook
from donewatch.hooks.base import Hook
from donewatch.hooks.log import LogHook
from donewatch.hooks.notify import NotifyHook
from donewatch.layout.roots import Root


class Settings(msgspec.Struct, frozen=True, kw_only=True):
    """The keys at the top of the file."""

    roots: Annotated[keys.Folders, Meta(min_length=1)] = ()
    commands: keys.Commands = ("done",)
    exclude: keys.Folders = ()
    ignore_before: Annotated[datetime | None, Meta(description="a time, such as 2026-12-25T17:00:00Z")] = None
    sweep_seconds: keys.Seconds = 30
    settle_seconds: keys.SecondsOrZero = 2
    settle_timeout_seconds: keys.Seconds = 60
    hooks: Annotated[dict[str, Any], Meta(description="tables, each headed [hooks.NAME]")] = {}


class Config(Settings, frozen=True, kw_only=True):
    hooks: dict[str, Hook] = {}
    file: Path
    exists: bool
    is_empty: bool

    @property
    def folder(self) -> Path:
        """Where shell hooks run."""
        return self.file.parent if self.exists and self.file.parent.is_dir() else Path.home()

    def hooks_for(self, event: Event) -> dict[str, Hook]:
        return {name: hook for name, hook in self.hooks.items() if hook.matches(event)}

    def excludes(self, cwd: str | None, began_in: str | None) -> bool:
        """Errs on the safe side: a session that began there is excluded, and one with no known cwd."""
        return bool(self.exclude) and (
            not patterns.is_known(cwd) or any(patterns.covers(self.exclude, path) for path in (cwd, began_in))
        )

    @property
    def has_archive_hook(self) -> bool:
        return any(isinstance(hook, ArchiveHook) for hook in self.hooks.values())

    def archives(self) -> list[Archive]:
        """Those of the hooks, and the default one, which may be left from an earlier config."""
        hooks = [hook for hook in self.hooks.values() if isinstance(hook, ArchiveHook)]
        return list(dict.fromkeys(hook.archive for hook in (*hooks, ArchiveHook())))

    def unreachable_commands(self) -> list[tuple[str, str]]:
        """Each hook with a command in its filter that is no marker, and so never comes."""
        return [
            (name, command)
            for name, hook in self.hooks.items()
            for command in (written.removeprefix("/") for written in hook.commands)
            if command not in self.commands
        ]


def load(file: Path, *, must_exist: bool = False, roots: Sequence[Path] = ()) -> Config:
    """`roots` replaces those in the file."""
    try:
        table = _read(file, must_exist)
        return _build(table, file, roots)
    except InvalidError as error:
        raise ConfigError(f"{file}: {error}") from None


def _read(file: Path, must_exist: bool) -> dict[str, Any] | None:
    try:
        return tomllib.loads(file.read_text(encoding="utf-8-sig"))
    except FileNotFoundError:
        if must_exist or file.is_symlink():
            raise InvalidError("there is no such file. Check the path, or create the file.") from None
        return None
    except OSError as error:
        raise InvalidError(
            f"{error.strerror or explain(error)}. It must be a file that you may read."
        ) from None
    except UnicodeDecodeError:
        raise InvalidError("this is not UTF-8 text. Save it again as UTF-8.") from None
    except tomllib.TOMLDecodeError as error:
        hint = 'Each key and each [hooks.NAME] comes once, and a line reads like: key = "text"'
        raise InvalidError(f"not valid TOML: {error}. {hint}") from None
    except (RecursionError, ValueError):
        raise InvalidError("a value is nested too deeply, or a number is too long. Shorten it.") from None


def _build(found: dict[str, Any] | None, file: Path, roots: Sequence[Path]) -> Config:
    table = dict(found or {})
    if type(day := table.get("ignore_before")) is date:
        table["ignore_before"] = datetime.combine(day, time())
    settings = validation.convert(table, Settings, file.parent)
    if settings.ignore_before and not 1970 <= settings.ignore_before.year < 9999:
        raise InvalidError("ignore_before is out of range. It must be a time such as 2026-12-25T17:00:00Z.")
    hooks = {name: _hook(name, spec, file.parent) for name, spec in settings.hooks.items()}
    values = msgspec.structs.asdict(settings)
    values["roots"] = tuple(map(str, roots or settings.roots or [places.claude_folder() / "projects"]))
    values["commands"] = tuple(dict.fromkeys(name.removeprefix("/") for name in settings.commands))
    values["hooks"] = hooks if "hooks" in table else {"notify": NotifyHook(), "log": LogHook()}
    config = Config(**values, file=file, exists=found is not None, is_empty=not table)
    _refuse_writes_under_roots(config)
    return config


def _hook(name: str, table: object, folder: Path) -> Hook:
    prefix = f"hooks.{name}."
    if not isinstance(table, dict):
        raise InvalidError(f"hooks.{name} must be a table. Give each hook a name: [hooks.NAME]")
    if not name or name.startswith("(") or not name.isprintable():
        raise InvalidError(f"hooks.{name!r} is no name for a hook. Use a word, as in [hooks.upload]")
    kind = table.get("type")
    if not isinstance(kind, str) or kind not in TYPES:
        found = "missing" if kind is None else validation.shown(kind)
        raise InvalidError(f"{prefix}type is {found}, but must be one of: {', '.join(TYPES)}.")
    rest = {key: value for key, value in table.items() if key != "type"}
    for key in rest.keys() & set(Settings.__struct_fields__) - set(TYPES[kind].__struct_fields__):
        raise InvalidError(f"{prefix}{key} belongs at the top of the file, above the first [hooks.NAME].")
    return validation.convert(rest, TYPES[kind], folder, prefix)


def _refuse_writes_under_roots(config: Config) -> None:
    for name, hook in config.hooks.items():
        target = hook.writes_to()
        for root in map(Root.at, config.roots):
            if target and Path(os.path.realpath(target)).is_relative_to(os.path.realpath(root.folder)):
                raise InvalidError(
                    f"hooks.{name}.path lies inside the root {root.folder}, which donewatch only reads. "
                    "Choose a place outside it."
                )
