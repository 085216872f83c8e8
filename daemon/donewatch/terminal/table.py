"""Draws sessions and progress on a terminal. rich is slow to import, so that waits until it is needed."""

import sys
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from typing import TYPE_CHECKING

from donewatch.catalog import threads
from donewatch.catalog.listing import Row
from donewatch.text import first_words, local_time, one_line, shorten

if TYPE_CHECKING:
    from rich.text import Text

    from donewatch.search.library import Library
    from donewatch.search.passages import Highlighter

_LONG_SCAN_SECONDS = 0.5
STATE_STYLES = {"done": "green", "reopened": "yellow", "unmarked": "dim"}
_PROMPT_LENGTH = 60


def show(rows: list[Row]) -> None:
    """The table of `list`."""
    from rich.console import Console
    from rich.table import Table
    from rich.text import Text

    table = Table(box=None, pad_edge=False, header_style="bold")
    for heading in ("Session", "State", "When", "Workspace"):
        table.add_column(heading, no_wrap=True, max_width=16)
    table.add_column("Title and note", overflow="fold")
    for row in rows:
        title, note = _title(row), Text(one_line(shorten(row.info.note, 200)), "italic")
        table.add_row(*_columns(row), Text("\n").join(part for part in (title, note) if part))
    Console().print(table)


def show_matches(rows: list[Row], library: "Library", highlighter: "Highlighter") -> None:
    """The result of `search`: a line about each session, and its context below."""
    from rich.console import Console
    from rich.text import Text

    console = Console()
    for row in rows:
        session, state, when, workspace = _columns(row)
        session.stylize("bold")
        state.align("left", max(map(len, STATE_STYLES)))
        place = Text("" if row.is_live else "(archived)", "dim")
        title, context = _title(row), Text(one_line(library.passage(row, highlighter)))
        for text in (title, context):
            for start, end in highlighter.spans(text.plain):
                text.stylize("bold red", start, end)
        heading = Text("  ").join(filter(None, (session, state, when, workspace, place, title)))
        for line in (heading, Text("  ") + context):
            console.print(line, no_wrap=True, overflow="ellipsis")


def _columns(row: Row) -> list["Text"]:
    from rich.text import Text

    return [
        Text(one_line(row.session_id[:8])),
        Text(row.state, STATE_STYLES[row.state]),
        Text(local_time(row.time)[:-3]),
        Text(one_line(row.info.workspace or "")),
    ]


def _title(row: Row) -> "Text":
    """The session's title or, if it has none, the start of its first prompt."""
    from rich.text import Text

    if row.info.title:
        return Text(one_line(row.info.title))
    return Text(one_line(first_words(row.opening(), _PROMPT_LENGTH)), "dim")


@contextmanager
def progress(label: str = "Reading transcripts") -> Iterator[threads.Progress]:
    """Shows a progress bar on stderr, if that is a terminal and the work takes a while."""
    show_at = time.monotonic() + _LONG_SCAN_SECONDS
    bar = None
    with ExitStack() as stack:

        def update(done: int, total: int) -> None:
            nonlocal bar
            if bar is None and time.monotonic() > show_at and done < total and sys.stderr.isatty():
                from rich.console import Console
                from rich.progress import Progress

                bar = stack.enter_context(Progress(console=Console(stderr=True), transient=True))
                bar.add_task(label, total=total)
            if bar is not None:
                bar.update(bar.task_ids[0], completed=done, total=total)

        yield update
