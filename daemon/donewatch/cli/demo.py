from pathlib import Path

import click

from donewatch.cli import options, output
from donewatch.commands import demo


@click.command("demo")
@options.config
def command(config_path: Path | None) -> None:
    """See it all work, on a temporary folder.

    It runs the real daemon on two scripted sessions, with a config of its own.

    \b
    Example:
      donewatch demo
    """
    narrator = demo.Narrator(
        heading=lambda text: click.echo(f"\n{text}"),
        say=lambda label, text: output.say(label, text, indent=2),
        quote=lambda text: output.quote(text, indent=4),
    )
    with demo.played(narrator):
        click.echo("\nTo have this for your own sessions: donewatch install --archive-all")
