"""`report`: what the user did, day by day, for a stand-up or a timesheet."""

import csv
import functools
import re
import sys
from contextlib import closing
from pathlib import Path

import click

from donewatch.actions import report
from donewatch.catalog.listing import Filters
from donewatch.cli import options
from donewatch.cli.filters import filter_options, write
from donewatch.config.settings import Config
from donewatch.search.library import Library
from donewatch.terminal import output, report_view, table
from donewatch.text import json_line, one_line

_BEFORE_A_FORMULA = re.compile(r"^(?=\s*[=+\-@])|(?<=;)(?=[=+\-@])")
"""In many countries a spreadsheet also begins a cell at a semicolon."""


@click.command("report")
@filter_options
# `list` needs these flags to look as far. Here they change nothing, but habit should not be an error.
@click.option("--all", "--everywhere", is_flag=True, hidden=True, expose_value=False)
@click.option("--json", "as_json", is_flag=True, help="One JSON object a line.")
@click.option("--csv", "as_csv", is_flag=True, help="The rows, for a spreadsheet.")
@options.configured
def command(filters: Filters, as_json: bool, as_csv: bool, config: Config, state: Path) -> None:
    """What did you do, and for how long?

    It has a row for each session and day on which you prompted in it, live or archived, marked or not. It
    covers seven days unless --since is given. A pause of over 15 minutes does not count.
    Sessions that ran side by side count once in the totals, so the rows can add up to more.
    In a pipe it is Markdown.

    \b
    Examples:
      donewatch report --since yesterday
      donewatch report --since monday --workspace shop
      donewatch report --since 2026-11-01 --until 2026-12-01 --tag billing --csv > november.csv
    """
    options.at_most_one(json=as_json, csv=as_csv)
    warn = functools.cache(output.warn)
    library = Library(config, state, warn, archived_only=False, with_tool_calls=False)
    with closing(library):
        with table.progress() as progress:
            library.update(progress)
        rows = report.session_days(library, filters)
    if as_json:
        write(json_line(row.fields()) for row in rows)
    elif as_csv:
        cells = (map(_cell, row.fields().values()) for row in rows)
        csv.writer(sys.stdout, lineterminator="\n").writerows([report.FIELDS, *cells])
    elif not sys.stdout.isatty():
        write(report_view.markdown(rows))
    elif rows:
        report_view.draw(rows)
    else:
        click.echo(_why_empty(filters))


def _why_empty(filters: Filters) -> str:
    where = " in a session that matches these filters" if filters.are_given else ""
    if filters.since is not None:
        return f"You have not prompted{where}."
    days = "the last seven days" if filters.until is None else "the seven days before --until"
    return f"In {days}, you have not prompted{where}. To look further back, add --since."


def _cell(value: object) -> str:
    """A spreadsheet takes what follows an apostrophe as text."""
    text = " ".join(value) if isinstance(value, tuple) else "" if value is None else str(value)
    return _BEFORE_A_FORMULA.sub("'", one_line(text))
