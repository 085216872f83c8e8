"""Prints the sessions that hold some words. `search/library.py` finds them."""

import functools
import gc
import sys
from contextlib import closing
from pathlib import Path

import click

from donewatch.catalog.listing import Filters
from donewatch.cli import options
from donewatch.cli.filters import (
    exit_if_incomplete,
    filter_options,
    format_options,
    line,
    search_options,
    write,
)
from donewatch.disk import places
from donewatch.search.library import Library
from donewatch.search.word import Word
from donewatch.terminal import output, table


@click.command("search")
@click.argument("typed", nargs=-1, required=True, metavar="WORD...")
@search_options
@filter_options
@format_options
@options.config
def command(
    typed: tuple[str, ...],
    archived: bool,
    tools: bool,
    filters: Filters,
    form: str | None,
    config_path: Path | None,
) -> None:
    """Find sessions by what was said in them, newest first.

    A session matches if its conversation, title and notes hold every WORD between them, in any
    letter case. Tool output does not count. It looks at live and archived sessions, marked or
    not. It needs no daemon. It keeps an index in your cache folder.

    \b
    Examples:
      donewatch search login redirect
      donewatch search "rate limit" --since 2026-03-01 --directory ~/work
      donewatch search cart.py --tools --limit 5
      donewatch search -- --force-with-lease
    """
    # The garbage collector would walk every session over and over, and every module once more at the exit.
    gc.disable()
    gc.freeze()
    if not all(word.strip() for word in typed):
        raise click.UsageError("A WORD is empty. Give the words to look for, or use `list --all`.")
    config, words = options.load(config_path), [Word(word) for word in typed]
    warn = functools.cache(output.warn)  # A file can be read more than once, but is named only once.
    library = Library(config, places.state_folder(), warn, archived_only=archived, with_tool_calls=tools)
    with closing(library):
        with table.progress() as progress:
            library.update(progress)
        matching = library.sessions_with(words)
        rows = filters.in_period(filter(filters.take, library.rows(matching, filters.commands)))[
            : filters.limit
        ]

        if form in ("ids", "paths"):
            write(line(row, form) for row in rows)
        elif form or not sys.stdout.isatty():
            write(line(row, form, context=library.context(row, words)) for row in rows)
        elif rows:
            table.show_matches(rows, library, words)
        elif matching:
            click.echo("No sessions match these filters, though some hold the words.")
        else:
            click.echo(f"No session holds {'all of these words' if len(words) > 1 else 'this word'}.")
    if archived:
        exit_if_incomplete(library.catalog)
