from pathlib import Path

import click

from donewatch import places
from donewatch.cli import answers, options
from donewatch.commands import retry
from donewatch.text import count


@click.command("retry")
@click.argument("session", required=False, shell_complete=options.complete_session)
@click.option(
    "--hook", metavar="NAME", shell_complete=options.complete_hook, help="Only the deliveries to this hook."
)
@click.option(
    "--discard",
    is_flag=True,
    help="Give up failed and held ones instead; with SESSION or --hook, waiting ones too. "
    "A `closed` script that waited for them then runs.",
)
@options.config
def command(session: str | None, hook: str | None, discard: bool, config_path: Path | None) -> None:
    """Run failed deliveries again, now.

    Exits 1 if one has still not succeeded.

    \b
    Examples:
      donewatch retry
      donewatch retry --hook upload --discard
    """
    config, state = options.load(config_path), places.state_folder()
    if discard:
        click.echo(
            f"Discarded {count(retry.discard(config, state, session, hook), 'delivery', 'deliveries')}."
        )
    else:
        answers.show(retry.retry(config, state, session, hook), nothing="Nothing has failed.")
