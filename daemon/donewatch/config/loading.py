"""Reads the config file, checks all of it, and makes a `Config` of it."""

import os
import tomllib
from collections.abc import Sequence
from datetime import date, datetime, time
from pathlib import Path
from typing import Any

import msgspec

from donewatch.claude import folders
from donewatch.claude.roots import Root
from donewatch.config import chains, validation
from donewatch.config.settings import Config, TopLevelKeys
from donewatch.config.validation import InvalidError
from donewatch.disk import places
from donewatch.errors import ConfigError, explain
from donewatch.hooks.base import Hook
from donewatch.hooks.log import LogHook
from donewatch.hooks.markdown import with_shared_patterns
from donewatch.hooks.notify import NotifyHook
from donewatch.hooks.registry import TYPES

_NO_SUCH_FILE = "there is no such file. Check the path, or create the file."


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


def require_file(file: Path) -> None:
    """For a command that is given a config, but has no need to read it."""
    if not file.exists():
        raise ConfigError(f"{file}: {_NO_SUCH_FILE}")


def _read(file: Path, must_exist: bool) -> dict[str, Any] | None:
    try:
        return tomllib.loads(file.read_text(encoding="utf-8-sig"))
    except FileNotFoundError:
        if must_exist or file.is_symlink():
            raise InvalidError(_NO_SUCH_FILE) from None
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
