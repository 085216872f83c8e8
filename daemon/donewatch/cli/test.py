"""Tries hooks on a sample event."""

from pathlib import Path

import click

from donewatch.actions import run_hooks
from donewatch.cli import answers, options
from donewatch.disk import places


@click.command("test")
@click.argument("hook", required=False, shell_complete=options.complete_hook)
@options.config
def command(hook: str | None, config_path: Path | None) -> None:
    """Send a sample event to HOOK, or to every hook.

    The hooks really run, through the daemon if there is one. The sample's transcript and directory
    are disposable, and its `trigger` is "test". Exits 1 if a hook fails.

    \b
    Example:
      donewatch test upload
    """
    config = options.load(config_path)
    hooks = run_hooks.chosen_hooks(config, hook)
    answers.show(run_hooks.test_hooks(config, places.state_folder(), hooks), nothing="There are no hooks.")
