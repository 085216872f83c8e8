from pathlib import Path

import click

from donewatch import places
from donewatch.cli import options
from donewatch.cli.output import say
from donewatch.commands.restore import restore
from donewatch.text import one_line


@click.command("restore")
@click.argument("session")
@click.option("--root", type=options.PATH, metavar="DIR", help="The root to restore it into.")
@options.config
def command(session: str, root: Path | None, config_path: Path | None) -> None:
    """Put an archived session back, to resume it.

    SESSION is an id or its beginning. Restoring never overwrites a file, and fires no hook.

    \b
    Example:
      donewatch list --archived
      donewatch restore 3821dc0d
    """
    restored = restore(
        options.load(config_path), places.state_folder(), session, root and places.absolute(root)
    )
    say("restored", places.tilde(restored.path))
    for other in restored.other_copies:
        say("note", f"the archive also keeps {places.tilde(other)}")
    click.echo(f"\nResume it with:\n  {one_line(restored.resume_command)}")
