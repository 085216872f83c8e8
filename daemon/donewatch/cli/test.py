"""Tries hooks on a sample event."""

from pathlib import Path

import click

from donewatch.actions import run_hooks
from donewatch.cli import answers, options
from donewatch.config.settings import Config


@click.command("test")
@click.argument("hook", required=False, shell_complete=options.complete_hook)
@options.configured
def command(hook: str | None, config: Config, state: Path) -> None:
    """Send a sample event to HOOK, or to every hook.

    The hooks really run, through the daemon if there is one. The sample's transcript and directory
    are disposable, and its `trigger` is "test". Exits 1 if a hook fails.

    \b
    Example:
      donewatch test upload
    """
    hooks = run_hooks.chosen_hooks(config, hook)
    answers.show(run_hooks.test_hooks(config, state, hooks), nothing="There are no hooks.")
