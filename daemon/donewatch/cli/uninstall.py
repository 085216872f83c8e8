from pathlib import Path

import click

from donewatch import places, service
from donewatch.cli import options
from donewatch.cli.output import say, warn
from donewatch.errors import ConfigError
from donewatch.service import setup


@click.command("uninstall")
@options.config
def command(config_path: Path | None) -> None:
    """Remove the service and the files that install wrote.

    It removes only unedited files that `install` wrote. The config, the state and the archive stay.

    \b
    Example:
      donewatch uninstall && pipx uninstall donewatch
    """
    roots = [str(places.claude_folder() / "projects")]
    try:
        roots += options.load(config_path).roots
    except ConfigError as error:
        warn(f"looking for command files in the default root only: {error}")
    setup.uninstall(roots, places.state_folder(), service.local_manager(), say)
