"""Options and arguments that several commands share."""

import functools
import re
import time
from collections.abc import Callable
from datetime import datetime
from pathlib import Path
from typing import Any, Literal

import click
from click.shell_completion import CompletionItem

from donewatch import periods
from donewatch.config import loading
from donewatch.config.settings import Config
from donewatch.disk import places
from donewatch.errors import ConfigError

PATH = click.Path(path_type=Path, readable=False)
_WORD = re.compile(r"\w[\w-]*")
_UNITS = {"s": 1, "m": 60, "h": 3600, "d": 86400, "w": 7 * 86400}

config = click.option(
    "--config", "config_path", type=PATH, help="The config file, instead of $DONEWATCH_CONFIG or the default."
)
as_json = click.option("--json", "as_json", is_flag=True, help="JSON, for scripts.")


def configured(command: Callable[..., None]) -> Callable[..., None]:
    """Adds `--config`. The command gets the loaded `config`, and the `state` folder."""

    @functools.wraps(command)
    def with_config(config_path: Path | None, **given: Any) -> None:
        command(config=load(config_path), state=places.state_folder(), **given)

    return config(with_config)


def config_file(given: Path | None) -> Path:
    return places.absolute(given) if given else places.config_file()


def load(given: Path | None) -> Config:
    return loading.load(config_file(given), must_exist=given is not None)


def require_file(given: Path | None) -> None:
    """A mistyped `--config` is an error even for a command that works whatever the file says."""
    if given:
        loading.require_file(config_file(given))


def since(_context: click.Context, _option: click.Parameter, value: str | None) -> float | None:
    """Turns an age, a day or a date into a time, in seconds since the epoch."""
    if value is None:
        return None
    if match := re.fullmatch(r"(\d+(?:\.\d+)?)([smhdw])", value):
        return time.time() - float(match[1]) * _UNITS[match[2]]
    if day := periods.named_day(value, periods.day_of(time.time())):
        return periods.start_of(day)
    try:
        return datetime.fromisoformat(value).timestamp()
    except (ValueError, OverflowError):
        raise click.BadParameter(
            f"{value!r} is not an age or a date. Write 30m, 12h, 7d, 2w, today, yesterday, monday, "
            "2026-12-25 or 2026-12-25T17:00."
        ) from None


def complete_hook(context: click.Context, _option: click.Parameter, start: str) -> list[str]:
    try:
        return [name for name in load(context.params.get("config_path")).hooks if name.startswith(start)]
    except ConfigError:
        return []


def _session_completer(
    where: Literal["archives", "both"],
) -> Callable[[click.Context, click.Parameter, str], list[CompletionItem]]:
    def complete(context: click.Context, _argument: click.Parameter, start: str) -> list[CompletionItem]:
        # The daemon uses this module too, and needs no catalog.
        from donewatch.catalog.finder import Catalog

        if "/" in start or start.startswith(("~", ".")):
            return [CompletionItem(start, type="file")]
        try:
            ids = Catalog(load(context.params.get("config_path"))).ids(where)
        except (ConfigError, OSError):
            return []
        # Bash puts a completion on the command line unquoted, so only plain words are offered.
        return [CompletionItem(id_) for id_ in ids if id_.startswith(start) and _WORD.fullmatch(id_)]

    return complete


# For the `shell_complete` of an argument that names a session.
complete_session = _session_completer("both")
complete_archived_session = _session_completer("archives")


def at_most_one(**flags: object) -> None:
    """Refuses a command line that gives more than one of these."""
    given = [name.upper() if name == "session" else f"--{name}" for name, value in flags.items() if value]
    if len(given) > 1:
        raise click.UsageError(f"{' and '.join(given)} cannot be used together.")
