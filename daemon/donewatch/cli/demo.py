"""Shows the whole product on a temporary folder."""

from pathlib import Path

import click

from donewatch import demo
from donewatch.cli import options


@click.command("demo")
@options.config
def command(config_path: Path | None) -> None:
    """See it all work, on a temporary folder.

    It runs the real daemon on two scripted sessions, with a config of its own.

    \b
    Example:
      donewatch demo
    """
    options.require_file(config_path)
    demo.play()
