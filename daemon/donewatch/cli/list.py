"""Lists sessions with their states, from the roots, the archives or the paths that are given."""

import sys
from pathlib import Path

import click

from donewatch.catalog import finder, listing
from donewatch.catalog.finder import Catalog
from donewatch.catalog.listing import Filters
from donewatch.catalog.scope import Scope
from donewatch.claude import names
from donewatch.cli import options
from donewatch.cli.filters import exit_if_incomplete, filter_options, format_options, line, write
from donewatch.config.settings import Config
from donewatch.disk.files import Found
from donewatch.errors import Complain, ignore
from donewatch.terminal import output, table
from donewatch.text import count


@click.command("list")
@click.argument("paths", nargs=-1, type=options.PATH, metavar="[PATH]...")
@click.option("--all", "everything", is_flag=True, help="Also list the sessions that are not marked.")
@click.option("--archived", is_flag=True, help="List the archived sessions instead of the live ones.")
@click.option("--everywhere", is_flag=True, help="List both live and archived sessions, each once.")
@filter_options
@format_options
@options.configured
def command(
    paths: tuple[Path, ...],
    everything: bool,
    archived: bool,
    everywhere: bool,
    filters: Filters,
    form: str | None,
    config: Config,
    state: Path,
) -> None:
    """List the sessions marked done, newest first.

    PATH is a directory that you work in, or else a transcript or a folder that holds transcripts, such as
    ~/.claude. With --archived, it chooses among the archived copies. It needs no daemon, and writes nothing.

    \b
    Examples:
      donewatch list .
      donewatch list --since 7d --tag billing
      donewatch list --everywhere --branch fix-cart --limit 5
      donewatch list --state reopened --state unmarked
      donewatch list --state done --json | jq -r .transcript
    """
    options.at_most_one(archived=archived, everywhere=everywhere)
    is_for_a_person = not form and sys.stdout.isatty()

    def rows_of(scope: Scope, found: Found, complain: Complain) -> list[listing.Row]:
        with table.progress() as progress:
            rows = listing.rows(
                config,
                state,
                found,
                complain,
                progress,
                copies=scope.copies,
                more_commands=filters.commands,
                unmarked=everything or "unmarked" in filters.states,
                every_prompt=bool(filters.branches),
                keep=lambda row: scope.take(row) and filters.take(row),
            )
        return filters.in_period(rows)

    catalog = Catalog(config, output.warn)
    where: finder.Where = "archives" if archived else "both" if everywhere else "roots"
    scope = Scope(config, catalog, paths, where, output.warn)
    rows = rows_of(scope, scope.found, output.warn)[: filters.limit]
    if not is_for_a_person:
        write(line(row, form) for row in rows)
    elif rows:
        table.show(rows)
    elif filters.are_given:
        click.echo("No sessions match these filters.")
    elif archived and not scope.found:
        click.echo("No sessions found. `donewatch install --archive` adds a hook that fills the archive.")
    elif everything:
        click.echo("No sessions found.")
    else:
        click.echo(
            "No marked sessions found. Type /done in Claude Code to mark one, or add --all or --archived."
        )
    if archived:
        exit_if_incomplete(catalog)
    elif is_for_a_person and not everywhere:
        wider = Scope(config, Catalog(config), paths, "both", ignore)
        live = {names.session_id(path) for path in wider.found if path not in wider.copies}
        copies = {path: status for path, status in wider.found.items() if names.session_id(path) not in live}
        if copies and (further := rows_of(wider, copies, ignore)):
            click.echo(f"The archive has {count(len(further), 'more session')}. Add --everywhere to see all.")
