import functools
import gc
import sys
from pathlib import Path

import click

from donewatch.commands import catalog
from donewatch.commands.catalog import finder
from donewatch.commands.catalog.filters import Filters
from donewatch.commands.catalog.search import search
from donewatch.commands.catalog.word import Word
from donewatch.commands.terminal import options, output, sessions, table
from donewatch.common import places


@click.command("search")
@click.argument("typed", nargs=-1, required=True, metavar="WORD...")
@click.option("--archived", is_flag=True, help="Look only in the archive.")
# `list` needs this flag for unmarked sessions. Here they always count, but habit should not be an error.
@click.option("--all", is_flag=True, hidden=True, expose_value=False)
@sessions.shared_options
@options.config
def command(
    typed: tuple[str, ...], archived: bool, filters: Filters, form: str | None, config_path: Path | None
) -> None:
    """Find sessions by what was said in them, newest first.

    A session matches if its prompts, replies, title and notes hold every WORD between them, in any
    letter case. Tool output does not count. It looks in the roots and the archive, at marked and
    unmarked sessions. It needs no daemon, and writes nothing.

    \b
    Examples:
      donewatch search login redirect
      donewatch search "rate limit" --since 2026-03-01 --directory ~/work
      donewatch search -- --force-with-lease
    """
    gc.freeze()  # Otherwise the garbage collector walks every module at the exit.
    if not all(word.strip() for word in typed):
        raise click.UsageError("A WORD is empty. Give the words to look for, or use `list --all`.")
    config, words = options.load(config_path), [Word(word) for word in typed]
    warn = functools.cache(output.warn)  # A file can be read more than once, but is named only once.
    with table.progress() as progress:
        matches = search(config, words, warn, progress, archived_only=archived)
        found, state = finder.statuses(matches, warn), places.state_folder()
        rows = catalog.rows(config, state, found, warn, progress, more_commands=filters.commands)
    rows = filters.in_period(filter(filters.take, rows))

    if form or not sys.stdout.isatty():
        sessions.write(sessions.line(row, form, context=matches[row.info.transcript].context) for row in rows)
    elif rows:
        table.show_matches(rows, matches, words)
    elif matches:
        click.echo("No sessions match these filters, though some hold the words.")
    else:
        click.echo(f"No session holds {'all of these words' if len(words) > 1 else 'this word'}.")
