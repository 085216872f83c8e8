from pathlib import Path

import click

from donewatch import places
from donewatch.cli import options
from donewatch.cli.output import say, warn
from donewatch.commands.restore import restore


@click.command("restore")
@click.argument("session", metavar="SESSION|PATH", shell_complete=options.complete_archived_session)
@click.option("--root", type=options.PATH, metavar="DIR", help="The root to restore it into. It must exist.")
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
    click.echo(f"\nResume it with:\n  {restored.resume_command}")
