"""Prints the sessions that match some words. `search/library.py` finds them."""

import functools
import sys
from contextlib import closing
from pathlib import Path

import click
from msgspec.structs import replace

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
from donewatch.config.settings import Config
from donewatch.search import query
from donewatch.search.library import Library
from donewatch.terminal import output, table

_NEAR_MATCHES = 10


@click.command("search")
@click.argument("typed", nargs=-1, required=True, metavar="WORD...")
@click.option("--fuzzy", is_flag=True, help="Also take other forms, typos, and only some of the words.")
@search_options
@filter_options
@format_options
@options.configured
def command(
    typed: tuple[str, ...],
    fuzzy: bool,
    archived: bool,
    tools: bool,
    newest: bool,
    filters: Filters,
    form: str | None,
    config: Config,
    state: Path,
) -> None:
    """Find sessions by what was said in them, best match first.

    A session matches if its conversation, title and notes hold every WORD between them, in any
    letter case. With --fuzzy, a question in plain words will do, and date:PERIOD, dir:TEXT and file:TEXT
    narrow the search. Tool output does not count. It looks at live and archived sessions, marked or not.
    It needs no daemon, and keeps an index in your cache folder.

    \b
    Examples:
      donewatch search login redirect
      donewatch search --fuzzy why did the login keep redirecting
      donewatch search --fuzzy cache date:last-week dir:shop file:cart.py
      donewatch search "rate limit" --since 2026-03-01 --directory ~/work
      donewatch search cart.py --tools --limit 5
      donewatch search -- --force-with-lease
    """
    wanted = query.fuzzy(" ".join(typed)) if fuzzy else query.plain(typed)
    if not all(word.strip() for word in typed):
        raise click.UsageError("A WORD is empty. Give the words to look for, or use `list --all`.")
    is_for_a_person = not form and sys.stdout.isatty()
    warn = functools.cache(output.warn)  # A file can be read more than once, but is named only once.
    library = Library(config, state, warn, archived_only=archived, with_tool_calls=tools)
    with closing(library):
        with table.progress() as progress:
            library.update(progress)
        ranking = library.ranker().rank(wanted)
        if is_for_a_person and not fuzzy and not ranking.scores:
            ranking = library.ranker().rank(query.fuzzy(" ".join(typed)))
            nearest = " These come nearest:" if ranking.scores else ""
            click.echo(
                f"No session holds {'all of these words' if len(typed) > 1 else 'this word'}.{nearest}"
            )
            filters = replace(filters, limit=_NEAR_MATCHES if filters.limit is None else filters.limit)
        elif is_for_a_person and not ranking.scores:
            click.echo("No session has anything like this.")
        rows = filters.in_period(filter(filters.take, library.rows(ranking.scores, filters.commands)))
        rows = ranking.in_order(rows, by_score=not newest)[: filters.limit]

        if form in ("ids", "paths"):
            write(line(row, form) for row in rows)
        elif not is_for_a_person:
            write(line(row, form, context=library.passage(row, ranking.highlighter)) for row in rows)
        elif rows:
            table.show_matches(rows, library, ranking.highlighter)
        elif ranking.scores:
            click.echo("No sessions match these filters, though some match the words.")
    if archived:
        exit_if_incomplete(library.catalog)
