import gc
import os
import sys
from pathlib import Path

import click
import msgspec

from donewatch import catalog, places
from donewatch.catalog import Row, finder, scan
from donewatch.cli import options, output, table
from donewatch.errors import UserError
from donewatch.hooks import patterns
from donewatch.text import json_line, one_line


@click.command("list")
@click.argument("paths", nargs=-1, type=options.PATH, metavar="[PATH]...")
@click.option("--all", "unmarked", is_flag=True, help="Also list the sessions that are not marked.")
@click.option("--archived", is_flag=True, help="Look in the archive, not in the roots.")
@click.option("--command", "names", multiple=True, metavar="NAME", help="Only those last marked with /NAME.")
@click.option("--directory", "directories", multiple=True, metavar="D", help="Only those in or below D.")
@click.option("--since", callback=options.since, metavar="AGE", help="Only newer than 7d, 12h or a date.")
@click.option("--json", "as_json", is_flag=True, help="One JSON object a line.")
@click.option("--ids", is_flag=True, help="Session ids only.")
@click.option("--paths", "as_paths", is_flag=True, help="Transcript paths only.")
@options.config
def command(
    paths: tuple[Path, ...],
    unmarked: bool,
    archived: bool,
    names: tuple[str, ...],
    directories: tuple[str, ...],
    since: float | None,
    as_json: bool,
    ids: bool,
    as_paths: bool,
    config_path: Path | None,
) -> None:
    """List the sessions marked done, newest first.

    PATH is a root, a Claude config folder, a project folder or a transcript. It needs no daemon,
    and writes nothing.

    \b
    Examples:
      donewatch list --since 7d --directory ~/work
      donewatch list --json | jq -r 'select(.state == "done") | .transcript'
    """
    # The garbage collector would walk every session over and over, in a process that is about to end.
    gc.disable()
    options.at_most_one(json=as_json, ids=ids, paths=as_paths)
    config = options.load(config_path)
    for path in paths:
        if not os.path.exists(places.absolute(path)):
            raise UserError(f"{path} does not exist. Give a transcript, or a folder that holds some.")
    wanted = {name.removeprefix("/") for name in names}
    within = [str(places.absolute(directory)) for directory in directories]
    found = scan.find(map(places.absolute, paths), () if archived or paths else config.roots, output.warn)
    if archived:
        copies = finder.statuses(finder.paths(config, "archives", output.warn), output.warn)
        found |= finder.best_copies(copies)
    with table.progress() as progress:
        commands = wanted.union(config.commands)
        rows = catalog.rows(found, commands, places.state_folder(), output.warn, progress, unmarked=unmarked)
    rows = [
        row
        for row in rows
        if (not wanted or row.about.command in wanted)
        and (not within or patterns.covers(within, row.about.cwd))
        and (since is None or row.time >= since)
    ]

    if as_json:
        lines = [json_line(msgspec.structs.asdict(row.about) | {"state": row.state}) for row in rows]
    elif ids or as_paths:
        lines = [one_line(row.about.session_id if ids else row.about.transcript) for row in rows]
    elif sys.stdout.isatty():
        nothing = (
            "An archive hook fills the archive." if archived else "Type /done in Claude Code to mark one."
        )
        filtered = wanted or within or since
        table.show(
            rows, nothing="No sessions match these filters." if filtered else f"No sessions found. {nothing}"
        )
        return
    else:
        lines = [_plain(row) for row in rows]
    click.echo("".join(f"{line}\n" for line in lines), nl=False)


def _plain(row: Row) -> str:
    about = row.about
    columns = (about.session_id, row.state, about.done_at, about.project, about.title, about.note)
    return "\t".join(one_line(column or "") for column in columns)
