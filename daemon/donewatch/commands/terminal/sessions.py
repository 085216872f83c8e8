"""What `list` and `search` share: their filters, and their output for scripts."""

import functools
from collections.abc import Callable, Iterable
from typing import Any, get_args

import click
import msgspec

from donewatch.commands import catalog
from donewatch.commands.catalog import Row
from donewatch.commands.catalog.filters import Filters
from donewatch.commands.terminal import options
from donewatch.common import directories, places
from donewatch.common.text import json_line, one_line
from donewatch.sessions.event import SessionState

_FILTERS = (
    click.option(
        "--state",
        "states",
        multiple=True,
        type=click.Choice(get_args(SessionState)),
        help="Only in this state.",
    ),
    click.option("--tag", "tags", multiple=True, metavar="TAG", help="Only those with #TAG in their note."),
    click.option(
        "--command", "names", multiple=True, metavar="NAME", help="Only those last marked with /NAME."
    ),
    click.option("--directory", "directories", multiple=True, metavar="D", help="Only those in or below D."),
    click.option("--since", callback=options.since, metavar="AGE", help="Only newer than 7d, 12h or a date."),
    click.option("--until", callback=options.since, metavar="AGE", help="Only older than 7d, 12h or a date."),
)
_FORMATS = (
    click.option("--json", "as_json", is_flag=True, help="One JSON object a line."),
    click.option("--ids", is_flag=True, help="Session ids only."),
    click.option("--paths", "as_paths", is_flag=True, help="Transcript paths only."),
)


def shared_options(command: Callable[..., None]) -> Callable[..., None]:
    """Adds the flags. The command gets them as `filters`, and as `form`: json, ids, paths or None."""

    @functools.wraps(command)
    def with_options(**given: Any) -> None:
        typed = [str(places.absolute(path)) for path in given.pop("directories")]
        filters = Filters(
            commands=frozenset(name.removeprefix("/") for name in given.pop("names")),
            states=frozenset(given.pop("states")),
            tags=frozenset(tag.removeprefix("#").casefold() for tag in given.pop("tags")),
            in_directories=directories.matcher(typed) if typed else None,
            since=given.pop("since"),
            until=given.pop("until"),
        )
        forms = {"json": given.pop("as_json"), "ids": given.pop("ids"), "paths": given.pop("as_paths")}
        options.at_most_one(**forms)
        command(filters=filters, form=next((form for form in forms if forms[form]), None), **given)

    for option in reversed((*_FILTERS, *_FORMATS)):
        option(with_options)
    return with_options


def line(row: Row, form: str | None, **more: str) -> str:
    """The row for a script. `more` are further fields in JSON, and further columns in plain text."""
    about = row.info
    if form == "json":
        return json_line(msgspec.structs.asdict(catalog.with_last_activity(row).info) | more)
    if form:
        return one_line(about.session_id if form == "ids" else about.transcript)
    columns = (
        about.session_id,
        about.state,
        about.done_at,
        about.project,
        about.title,
        about.note,
        *more.values(),
    )
    return "\t".join(one_line(column or "") for column in columns)


def write(lines: Iterable[str]) -> None:
    click.echo("".join(f"{text}\n" for text in lines), nl=False)
