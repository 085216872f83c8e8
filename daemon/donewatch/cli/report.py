"""`report`: what the user did, day by day, for a stand-up or a timesheet."""

import csv
import functools
import os
import re
import stat
import sys
import time
from contextlib import closing, suppress
from datetime import datetime, timedelta
from pathlib import Path

import click

from donewatch import periods
from donewatch.actions import report
from donewatch.catalog.listing import Filters
from donewatch.cli import options
from donewatch.cli.filters import filter_options, write
from donewatch.config.settings import Config
from donewatch.periods import Period
from donewatch.redact.redactor import Redactor
from donewatch.search.library import Library
from donewatch.terminal import output, report_view, table
from donewatch.text import count, json_line, one_line

_BEFORE_A_FORMULA = re.compile(r"^(?=\s*[=+\-@])|(?<=;)(?=[=+\-@])")
"""In many countries a spreadsheet also begins a cell at a semicolon."""


@click.command("report")
@click.argument("typed", required=False, metavar="[PERIOD]")
@filter_options
# `list` needs these flags to look as far. Here they change nothing, but habit should not be an error.
@click.option("--all", "--everywhere", is_flag=True, hidden=True, expose_value=False)
@click.option("--json", "as_json", is_flag=True, help="One JSON object a line.")
@click.option("--csv", "as_csv", is_flag=True, help="The rows, for a spreadsheet.")
@options.configured
def command(
    typed: str | None, filters: Filters, as_json: bool, as_csv: bool, config: Config, state: Path
) -> None:
    """What did you do, and for how long?

    It has a row for each session and day on which you prompted in it, live or archived, marked or not.
    PERIOD is a day, a month, week, last-week, month, last-month, or two of these as in monday..friday.
    By default it is today and the six days before. A pause of over 15 minutes does not count, and sessions
    that ran side by side share their time. In a pipe it is Markdown.

    \b
    Examples:
      donewatch report yesterday
      donewatch report week --workspace shop
      donewatch report november --tag billing --csv > november.csv
    """
    options.at_most_one(json=as_json, csv=as_csv)
    period, redact = _period(typed, filters), Redactor(config.redaction_patterns)
    warn = functools.cache(output.warn)
    library = Library(config, state, warn, archived_only=False, with_tool_calls=False)
    with closing(library):
        with table.progress() as progress:
            library.update(progress)
        rows, runs = report.make(library, period, filters, redact)
    if as_json:
        write(json_line(row.fields()) for row in rows)
    elif as_csv:
        _write_csv(rows)
    elif not rows:
        click.echo(f"There is nothing to report for {report_view.days_in(period)}.")
    elif sys.stdout.isatty():
        report_view.ReportView(rows, period, redact).draw()
    else:
        write(report_view.ReportView(rows, period, redact).markdown())
    if runs:
        output.warn(f"left out {count(runs, 'run')}: headless sessions with a single prompt and no marker")


def _period(typed: str | None, filters: Filters) -> Period:
    today = periods.day_of(time.time())
    if typed is None:
        try:
            last = today if filters.until is None else periods.day_of(filters.until) - timedelta(1)
            period = Period(
                last - timedelta(6) if filters.since is None else periods.day_of(filters.since), last
            )
        except (ValueError, OverflowError, OSError):
            raise click.UsageError("--since or --until lies outside the calendar.") from None
    elif (filters.since, filters.until) != (None, None):
        raise click.UsageError("PERIOD cannot be used together with --since or --until.")
    elif parsed := periods.parse(typed, today):
        period = parsed
    else:
        raise click.UsageError(
            f"{typed!r} is no period. Write today, monday, 2026-12-25, november, 2026-11, week, last-week, "
            "month, last-month, or two of these as in monday..friday."
        )
    if period.last < period.first:
        end = f"on {period.last}" if filters.until is None else f"before {period.last + timedelta(1)}"
        raise click.UsageError(
            f"The period has no days: it begins on {period.first}, and ends {end}. "
            "A PERIOD such as monday..friday includes both of its ends."
        )
    return period


def _write_csv(rows: list[report.SessionDay]) -> None:
    with suppress(OSError):  # Excel reads a file as UTF-8 only if it begins with a byte-order mark.
        status = os.fstat(sys.stdout.fileno())
        sys.stdout.write("\ufeff" if stat.S_ISREG(status.st_mode) and not status.st_size else "")
    lines = csv.writer(sys.stdout, lineterminator="\n")
    lines.writerow(report.FIELDS)
    for row in rows:
        started_at = datetime.fromtimestamp(row.work.started_at).astimezone().isoformat(timespec="seconds")
        lines.writerow(map(_cell, (row.fields() | {"started_at": started_at}).values()))


def _cell(value: object) -> str:
    """A spreadsheet takes what follows an apostrophe as text."""
    text = " ".join(value) if isinstance(value, tuple) else "" if value is None else str(value)
    return _BEFORE_A_FORMULA.sub("'", one_line(text))
