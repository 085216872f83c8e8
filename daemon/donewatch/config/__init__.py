"""The configuration: read from TOML, checked whole, and then never changed."""

import os
import tomllib
from collections.abc import Sequence
from datetime import date, datetime, time
from pathlib import Path
from typing import Annotated, Any, NamedTuple

import msgspec
from msgspec import Meta

from donewatch.claude import folders
from donewatch.claude.roots import Root
from donewatch.common import places
from donewatch.common.errors import ConfigError, explain
from donewatch.config import chains, validation
from donewatch.config.validation import InvalidError
from donewatch.hooks import TYPES, keys
from donewatch.hooks.archive import ArchiveHook
from donewatch.hooks.base import Hook
from donewatch.hooks.log import LogHook
from donewatch.hooks.markdown import with_shared_patterns
from donewatch.hooks.notify import NotifyHook
from donewatch.kept.archive import Archive
from donewatch.sessions.event import Event, SessionInfo

SWEEP_SECONDS = 30.0
"""The time between routine sweeps, if `sweep_seconds` is unset."""


class TopLevelKeys(msgspec.Struct, frozen=True, kw_only=True):
    """The keys at the top of the file."""

    roots: Annotated[keys.Folders, Meta(min_length=1)] = ()
    commands: keys.Commands = ("done",)
    exclude: keys.Patterns = ()
    ignore_before: Annotated[datetime | None, Meta(description="a time, such as 2026-12-25T17:00:00Z")] = None
    sweep_seconds: keys.OptionalSeconds = None
    settle_seconds: keys.SecondsOrZero = 2
    settle_timeout_seconds: keys.Seconds = 60
    hooks: Annotated[dict[str, Any], Meta(description="tables, each headed [hooks.NAME]")] = {}


class ConfigWarning(NamedTuple):
    """Something in a valid config that the user can hardly have meant."""

    hook: str
    problem: str
    fix: str
    log_name: str = "hook.unreachable"


class Config(TopLevelKeys, frozen=True, kw_only=True):
    hooks: dict[str, Hook] = {}
    file: Path
    exists: bool
    is_empty: bool
    has_replaced_roots: bool = False
    """The roots come from the command line, and not from the file."""

    @property
    def folder(self) -> Path:
        """Where shell hooks run."""
        return self.file.parent if self.exists and self.file.parent.is_dir() else Path.home()

    def hooks_for(self, event: Event) -> dict[str, Hook]:
        return {name: hook for name, hook in self.hooks.items() if hook.matches(event)}

    def copies_for(self, info: SessionInfo) -> dict[str, Hook]:
        """The hooks that keep a copy of this session, whatever their `on`."""
        return {
            name: hook for name, hook in self.hooks.items() if hook.keeps_copy and hook.takes_session(info)
        }

    def with_copies(self, hooks: dict[str, Hook], event: Event) -> dict[str, Hook]:
        """Adds the copying hooks that these hooks wait for on `closed`, even if their `on` lacks it."""
        has_script = any(hook.is_closed_script for hook in hooks.values())
        named = {name for hook in hooks.values() for name in hook.after or ()}
        copies = {name for name in self.copies_for(event) if has_script or name in named}
        return {name: hook for name, hook in self.hooks.items() if name in hooks or name in copies}

    @property
    def has_archive_hook(self) -> bool:
        return any(hook.is_archive for hook in self.hooks.values())

    def archives(self) -> list[Archive]:
        """The hooks' archives, and the default one, which an earlier config may have filled."""
        hooks = [hook for hook in self.hooks.values() if isinstance(hook, ArchiveHook)]
        return list(dict.fromkeys(hook.archive for hook in (*hooks, ArchiveHook())))

    def warnings(self) -> list[ConfigWarning]:
        found = []
        archived = {state for hook in self.hooks.values() if hook.is_archive for state in hook.closed_states}
        for name, hook in self.hooks.items():
            for command in (written.removeprefix("/") for written in hook.commands):
                if command not in self.commands:
                    problem = f'Hook "{name}" filters on /{command}, but "{command}" is not in `commands`'
                    fix = f'Add "{command}" to `commands` at the top of the config.'
                    found.append(ConfigWarning(name, f"{problem}, so it never fires for it.", fix))
            if hook.states and "closed" not in hook.events and not hook.keeps_copy:
                problem = (
                    f'Hook "{name}" has `states`, which filters only `closed`, and does not take that event.'
                )
                found.append(ConfigWarning(name, problem, 'Add on = "closed" to it.'))
            if any(part.startswith("$") for part in (hook.writes_to() or Path()).parts):
                problem = f'Hook "{name}" writes to {hook.writes_to()}, as a `path` takes no variables.'
                found.append(ConfigWarning(name, problem, "Write ~ for your home folder.", "hook.odd_path"))
            for state in hook.closed_states if hook.is_closed_script and archived else ():
                if state not in archived:
                    problem = f'Hook "{name}" runs on {state} sessions, of which no archive makes a copy.'
                    found.append(
                        ConfigWarning(
                            name, problem, f'Add "{state}" to the archive\'s `states`.', "hook.no_copy"
                        )
                    )
        return found


def load(file: Path, *, must_exist: bool = False, roots: Sequence[Path] = ()) -> Config:
    """If `roots` are given, they replace those in the file."""
    try:
        table = _read(file, must_exist)
        return _build(table, file, roots)
    except InvalidError as error:
        raise ConfigError(f"{file}: {error}") from None
    except UnicodeEncodeError as error:
        problem = f"this locale cannot spell the path {error.object!r}. Set LANG to a UTF-8 locale."
        raise ConfigError(f"{file}: {problem}") from None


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
    settings = validation.convert(table, TopLevelKeys, file.parent)
    if settings.ignore_before and not 1970 <= settings.ignore_before.year < 9999:
        raise InvalidError("ignore_before is out of range. It must be a time such as 2026-12-25T17:00:00Z.")
    hooks = {name: _hook(name, spec, file.parent) for name, spec in settings.hooks.items()}
    values = msgspec.structs.asdict(settings)
    values["roots"] = tuple(map(str, roots or settings.roots or [folders.default_root()]))
    values["commands"] = tuple(dict.fromkeys(name.removeprefix("/") for name in settings.commands))
    values["hooks"] = (
        with_shared_patterns(hooks) if "hooks" in table else {"notify": NotifyHook(), "log": LogHook()}
    )
    chains.check(values["hooks"])
    config = Config(
        **values,
        file=file,
        exists=found is not None,
        is_empty=not table,
        has_replaced_roots=bool(roots),
    )
    _refuse_writes_under_roots(config)
    return config


def _hook(name: str, table: object, folder: Path) -> Hook:
    prefix = f"hooks.{name}."
    if not isinstance(table, dict):
        raise InvalidError(f"hooks.{name} must be a table. Give each hook a name: [hooks.NAME]")
    if not name or name.startswith("(") or not name.isprintable():
        raise InvalidError(f"hooks.{name!r} is not a valid name for a hook. Use a word, as in [hooks.upload]")
    kind = table.get("type")
    if not isinstance(kind, str) or kind not in TYPES:
        found = "missing" if kind is None else validation.shown(kind)
        raise InvalidError(f"{prefix}type is {found}, but must be one of: {', '.join(TYPES)}.")
    rest = {key: value for key, value in table.items() if key != "type"}
    for key in rest.keys() & set(TopLevelKeys.__struct_fields__) - set(TYPES[kind].__struct_fields__):
        raise InvalidError(f"{prefix}{key} belongs at the top of the file, above the first [hooks.NAME].")
    return validation.convert(rest, TYPES[kind], folder, prefix)


def _refuse_writes_under_roots(config: Config) -> None:
    for name, hook in config.hooks.items():
        target = (written := hook.writes_to()) and places.real_path(written)
        for root in map(Root.at, config.roots):
            if target and target.is_relative_to(os.path.realpath(root.folder)):
                raise InvalidError(
                    f"hooks.{name}.path lies inside the root {root.folder}, which donewatch only reads. "
                    "Choose a place outside it."
                )
