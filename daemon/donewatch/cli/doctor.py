"""Checks everything that a typed `/done` needs in order to reach a hook. It changes nothing."""

from pathlib import Path

import click

from donewatch.cli import options
from donewatch.disk import places
from donewatch.doctor.checkup import examine
from donewatch.install import setup
from donewatch.terminal.output import say
from donewatch.text import count


@click.command("doctor")
@options.config
def command(config_path: Path | None) -> None:
    """Find what is wrong with the set-up, and the fix.

    Exits 1 if there is a problem. Run it in a project to check that project's commands too.

    \b
    Example:
      donewatch doctor
    """
    file, manager = options.config_file(config_path), setup.local_manager()
    problems = 0
    for finding in examine(file, places.state_folder(), manager, must_exist=bool(config_path)):
        problems += finding.level == "problem"
        say(finding.level, f"{finding.check}: {finding.text}", width=9)
        if finding.fix:
            say("", f"→ {finding.fix}", width=9)
    click.echo(f"\n{count(problems, 'problem')}." if problems else "\nAll is well.")
    click.get_current_context().exit(1 if problems else 0)
