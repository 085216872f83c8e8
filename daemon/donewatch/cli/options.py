"""Options and arguments that several commands share."""

import re
import time
from datetime import datetime
from pathlib import Path

import click

from donewatch import config as configuration
from donewatch import places
from donewatch.config import Config
from donewatch.errors import ConfigError

PATH = click.Path(path_type=Path, readable=False)
_UNITS = {"s": 1, "m": 60, "h": 3600, "d": 86400, "w": 7 * 86400}

config = click.option(
    "--config", "config_path", type=PATH, help="The config file, instead of $DONEWATCH_CONFIG or the default."
)
as_json = click.option("--json", "as_json", is_flag=True, help="JSON, for scripts.")


def config_file(given: Path | None) -> Path:
    return places.absolute(given) if given else places.config_file()


def load(given: Path | None) -> Config:
    return configuration.load(config_file(given), must_exist=given is not None)


def since(_context: click.Context, _option: click.Parameter, value: str | None) -> float | None:
    """Turns an age or a date into a time, in seconds since the epoch."""
    if value is None:
        return None
    if match := re.fullmatch(r"(\d+(?:\.\d+)?)([smhdw])", value):
        return time.time() - float(match[1]) * _UNITS[match[2]]
    try:
        return datetime.fromisoformat(value).timestamp()
    except (ValueError, OverflowError):
        raise click.BadParameter(
            f"{value!r} is not an age or a date. Write 30m, 12h, 7d, 2w, 2026-12-25 or 2026-12-25T17:00."
        ) from None


def complete_hook(context: click.Context, _option: click.Parameter, start: str) -> list[str]:
    try:
        return [name for name in load(context.params.get("config_path")).hooks if name.startswith(start)]
    except ConfigError:
        return []


def at_most_one(**flags: object) -> None:
    """Refuses a command line that gives more than one of these."""
    given = [name.upper() if name == "session" else f"--{name}" for name, value in flags.items() if value]
    if len(given) > 1:
        raise click.UsageError(f"{' and '.join(given)} cannot be used together.")
