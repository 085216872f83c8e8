"""Undoes `install`."""

from pathlib import Path

import click

from donewatch.claude import folders
from donewatch.cli import options
from donewatch.disk import places
from donewatch.errors import ConfigError
from donewatch.install import setup
from donewatch.terminal.output import say, warn


@click.command("uninstall")
@options.config
def command(config_path: Path | None) -> None:
    """Remove the service and the files that install wrote.

    A file that you have edited stays. So do the config, the state and the archive.

    \b
    Example:
      donewatch uninstall && pipx uninstall donewatch
    """
    options.require_file(config_path)
    roots = [str(folders.default_root())]
    try:
        roots += options.load(config_path).roots
    except ConfigError as error:
        warn(f"looking for command files in the default root only: {error}")
    setup.uninstall(roots, places.state_folder(), setup.local_manager(), say)
