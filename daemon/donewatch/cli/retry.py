"""Runs failed deliveries again, or discards them."""

from pathlib import Path

import click

from donewatch.actions.run_hooks import discard_deliveries, retry
from donewatch.cli import answers, options
from donewatch.config.settings import Config
from donewatch.text import count


@click.command("retry")
@click.argument("session", required=False, shell_complete=options.complete_session)
@click.option(
    "--hook", metavar="NAME", shell_complete=options.complete_hook, help="Only the deliveries to this hook."
)
@click.option(
    "--discard",
    is_flag=True,
    help="Discard failed deliveries instead of retrying them, and those whose hook was removed from the "
    "config. With SESSION or --hook, discard waiting ones too. A shell hook on `closed` that waited for "
    "them then runs.",
)
@options.configured
def command(session: str | None, hook: str | None, discard: bool, config: Config, state: Path) -> None:
    """Run failed deliveries again, now.

    A delivery is one event for one hook. With SESSION, an id or its beginning, only that session's are run.
    Exits 1 if one has still not succeeded.

    \b
    Examples:
      donewatch retry
      donewatch retry --hook upload --discard
    """
    if discard:
        discarded = discard_deliveries(config, state, session, hook)
        click.echo(f"Discarded {count(discarded, 'delivery', 'deliveries')}.")
    else:
        answers.show(retry(config, state, session, hook), nothing="Nothing has failed.")
