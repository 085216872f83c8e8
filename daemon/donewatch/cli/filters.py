"""What `list`, `search`, `browse` and `report` share: their filters, and their output for scripts."""

import functools
import gc
from collections.abc import Callable, Iterable, Sequence
from typing import Any

import click

from donewatch.catalog.finder import Catalog
from donewatch.catalog.listing import Filters, Row
from donewatch.cli import options
from donewatch.disk import directories, places
from donewatch.sessions.event import STATES
from donewatch.text import json_line, one_line

_FILTERS = (
    click.option(
        "--state",
        "states",
        multiple=True,
        type=click.Choice(STATES),
        help="Only those in this state.",
    ),
    click.option("--tag", "tags", multiple=True, metavar="TAG", help="Only those with #TAG in their note."),
    click.option(
        "--command", "names", multiple=True, metavar="NAME", help="Only those last marked with /NAME."
    ),
    click.option("--directory", "directories", multiple=True, metavar="D", help="Only those in or below D."),
    click.option(
        "--workspace", "workspaces", multiple=True, metavar="NAME", help="Only those of this workspace."
    ),
    click.option(
        "--branch", "branches", multiple=True, metavar="NAME", help="Only those prompted on this git branch."
    ),
    click.option(
        "--since", callback=options.since, metavar="AGE", help="Only newer than 7d, monday or a date."
    ),
    click.option(
        "--until", callback=options.since, metavar="AGE", help="Only older than 7d, today or a date."
    ),
    click.option("--limit", type=click.IntRange(min=0), metavar="N", help="Only the first N."),
)
_SEARCHING = (
    click.option("--archived", is_flag=True, help="Look only in the archive."),
    click.option("--tools", is_flag=True, help="Also look in the tool calls, as `show` lists them."),
    click.option("--newest", is_flag=True, help="Put the newest first, and not the best match."),
    # `list` needs this flag for unmarked sessions. Here they always count, but habit should not be an error.
    click.option("--all", is_flag=True, hidden=True, expose_value=False),
)
_FORMATS = (
    click.option("--json", "as_json", is_flag=True, help="One JSON object a line."),
    click.option("--ids", is_flag=True, help="Session ids only."),
    click.option("--paths", "as_paths", is_flag=True, help="Transcript paths only."),
)


def search_options(command: Callable[..., None]) -> Callable[..., None]:
    return _with_options(command, _SEARCHING)


def filter_options(command: Callable[..., None]) -> Callable[..., None]:
    """Adds the flags, which the command gets as `filters`."""

    @functools.wraps(command)
    def with_filters(**given: Any) -> None:
        # These commands load every session, which the garbage collector would walk over and over.
        gc.disable()
        gc.freeze()
        typed = [str(places.absolute(path)) for path in given.pop("directories")]
        filters = Filters(
            commands=frozenset(name.removeprefix("/") for name in given.pop("names")),
            states=frozenset(given.pop("states")),
            tags=frozenset(tag.removeprefix("#").casefold() for tag in given.pop("tags")),
            workspaces=frozenset(given.pop("workspaces")),
            branches=frozenset(given.pop("branches")),
            in_directories=directories.matcher(typed) if typed else None,
            since=given.pop("since"),
            until=given.pop("until"),
            limit=given.pop("limit"),
        )
        command(filters=filters, **given)

    return _with_options(with_filters, _FILTERS)


def format_options(command: Callable[..., None]) -> Callable[..., None]:
    """Adds the flags, which the command gets as `form`: json, ids, paths or None."""

    @functools.wraps(command)
    def with_form(**given: Any) -> None:
        forms = {"json": given.pop("as_json"), "ids": given.pop("ids"), "paths": given.pop("as_paths")}
        options.at_most_one(**forms)
        command(form=next((form for form in forms if forms[form]), None), **given)

    return _with_options(with_form, _FORMATS)


def _with_options(
    command: Callable[..., None], added: Sequence[Callable[..., object]]
) -> Callable[..., None]:
    for option in reversed(added):
        option(command)
    return command


def exit_if_incomplete(catalog: Catalog) -> None:
    """For `--archived`, whose answer is false if an archive is unplugged or cannot be read."""
    if not catalog.can_read_all_archives():
        click.get_current_context().exit(1)


def line(row: Row, form: str | None, **more: str) -> str:
    """The row for a script. `more` are further fields in JSON, and further columns in plain text."""
    about = row.info
    if form == "json":
        return json_line(row.with_last_activity().info.fields() | more)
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
