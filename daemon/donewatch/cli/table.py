"""Draws sessions and progress on a terminal. rich is slow to import, so that waits until it is needed."""

import sys
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager

import click

from donewatch.catalog import Row, scan
from donewatch.cli import output
from donewatch.text import one_line, shorten

_LONG_SCAN_SECONDS = 0.5
_STYLES = {"done": "green", "reopened": "yellow", "unmarked": "dim"}


def show(rows: list[Row], *, nothing: str) -> None:
    if not rows:
        click.echo(nothing)
        return
    from rich.console import Console
    from rich.table import Table
    from rich.text import Text

    table = Table(box=None, pad_edge=False, header_style="bold")
    for heading in ("Session", "State", "When", "Project"):
        table.add_column(heading, no_wrap=True, max_width=16)
    table.add_column("Title and note", overflow="fold")
    for row in rows:
        about, state, at = row.about, row.state, row.time
        title, note = one_line(about.title or ""), one_line(shorten(about.note, 200))
        table.add_row(
            Text(one_line(about.session_id[:8])),
            Text(state, _STYLES[state]),
            output.local_time(at)[:-3],
            Text(one_line(about.project or "")),
            Text.assemble(title, "\n" if title and note else "", (note, "italic")),
        )
    Console().print(table)


@contextmanager
def progress() -> Iterator[scan.Progress]:
    """Shows a progress bar on stderr, if that is a terminal and the scan takes a while."""
    show_at = time.monotonic() + _LONG_SCAN_SECONDS
    bar = None
    with ExitStack() as stack:

        def update(done: int, total: int) -> None:
            nonlocal bar
            if bar is None and time.monotonic() > show_at and done < total and sys.stderr.isatty():
                from rich.console import Console
                from rich.progress import Progress

                bar = stack.enter_context(Progress(console=Console(stderr=True), transient=True))
                bar.add_task("Reading transcripts", total=total)
            if bar is not None:
                bar.update(bar.task_ids[0], completed=done)

        yield update
