"""Undoes `install`."""

from pathlib import Path

import click

from donewatch.claude import folders
from donewatch.commands import service
from donewatch.commands.service import setup
from donewatch.commands.terminal import options
from donewatch.commands.terminal.output import say, warn
from donewatch.common import places
from donewatch.common.errors import ConfigError


@click.command("uninstall")
@options.config
def command(config_path: Path | None) -> None:
    """Remove the service and the files that install wrote.

    A file that you have edited stays. So do the config, the state and the archive.

    \b
    Example:
      donewatch uninstall && pipx uninstall donewatch
    """
    roots = [str(folders.default_root())]
    try:
        roots += options.load(config_path).roots
    except ConfigError as error:
        warn(f"looking for command files in the default root only: {error}")
    setup.uninstall(roots, places.state_folder(), service.local_manager(), say)
