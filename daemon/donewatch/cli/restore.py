"""Puts an archived session back where Claude Code can resume it. It never overwrites a file."""

from pathlib import Path

import click

from donewatch.actions.restore import (
    restore,
)
from donewatch.cli import options
from donewatch.disk import places
from donewatch.terminal.output import say, warn


@click.command("restore")
@click.argument("session", metavar="SESSION|PATH", shell_complete=options.complete_archived_session)
@click.option(
    "--root",
    type=options.PATH,
    metavar="DIR",
    help="Restore it into this folder of projects, which must exist.",
)
@options.config
def command(session: str, root: Path | None, config_path: Path | None) -> None:
    """Put an archived session back, to resume it.

    SESSION is an id or its beginning, and stands for the session's largest copy. PATH names one archived
    copy. Restoring never overwrites a file, and fires no hook.

    \b
    Examples:
      donewatch list --archived
      donewatch restore 3821dc0d
      donewatch restore /media/old/archive/projects/-shop/3821dc0d.1.jsonl
    """
    config = options.load(config_path)
    restored = restore(config, places.state_folder(), session, root and places.absolute(root), warn)
    say("restored", places.tilde(restored.path))
    for note in restored.notes:
        say("note", note)
    click.echo(f"\nResume it with:\n  {restored.resumption.shell_command()}")
