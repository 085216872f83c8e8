from pathlib import Path

import click

from donewatch.cli import options
from donewatch.cli.output import say
from donewatch.commands import demo


@click.command("demo")
@options.config
def command(config_path: Path | None) -> None:
    """See it all work, on a temporary folder.

    It runs the real daemon on a scripted session, with a config of its own.

    \b
    Example:
      donewatch demo
    """
    demo.play(say)
    click.echo("\nTo have this for your own sessions: donewatch install")
