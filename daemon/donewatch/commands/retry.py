"""Runs failed deliveries again, or discards them."""

from contextlib import closing
from pathlib import Path

import click

from donewatch.commands import catalog
from donewatch.commands.shared.deliveries import Answer, chosen_hooks, run_and_wait
from donewatch.commands.terminal import answers, options
from donewatch.common import places
from donewatch.common.errors import UserError
from donewatch.common.text import count
from donewatch.config import Config
from donewatch.kept.store import Store
from donewatch.kept.store.deliveries import DISCARDED, Delivery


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
@options.config
def command(session: str | None, hook: str | None, discard: bool, config_path: Path | None) -> None:
    """Run failed deliveries again, now.

    A delivery is one event for one hook. With SESSION, an id or its beginning, only that session's are run.
    Exits 1 if one has still not succeeded.

    \b
    Examples:
      donewatch retry
      donewatch retry --hook upload --discard
    """
    config, state = options.load(config_path), places.state_folder()
    if discard:
        discarded = discard_deliveries(config, state, session, hook)
        click.echo(f"Discarded {count(discarded, 'delivery', 'deliveries')}.")
    else:
        answers.show(retry(config, state, session, hook), nothing="Nothing has failed.")


def retry(config: Config, state: Path, session: str | None, hook: str | None) -> list[Answer]:
    """Runs the failed deliveries, and those that are waiting for their next attempt."""
    with closing(Store.open(state)) as store:
        tried = [d for d in _unfinished(config, store, session, hook) if d.attempts and d.state != "running"]
        chosen = [delivery for delivery in tried if delivery.hook in config.hooks]
        if tried and not chosen:
            raise UserError(
                f"hook {tried[0].hook} was removed from the config. Add it again, or discard its deliveries "
                "with `donewatch retry --discard`."
            )
        with store.transaction():
            for delivery in chosen:
                # A hook that never gives up has no retries to renew, and its failures in a row still count.
                store.deliveries.try_again(
                    delivery.id, count_anew=not config.hooks[delivery.hook].never_gives_up
                )
        return run_and_wait(config, state, store, [delivery.id for delivery in chosen])


def discard_deliveries(config: Config, state: Path, session: str | None, hook: str | None) -> int:
    """Discards what has failed or has lost its hook. For a named session or hook, what waits goes too."""
    with closing(Store.open(state)) as store, store.transaction():
        chosen = [
            delivery
            for delivery in _unfinished(config, store, session, hook)
            if delivery.state == "failed"
            or (delivery.state == "waiting" and (session or hook or delivery.hook not in config.hooks))
        ]
        return sum(store.deliveries.cancel(delivery.id, DISCARDED) for delivery in chosen)


def _unfinished(config: Config, store: Store, session: str | None, hook: str | None) -> list[Delivery]:
    if session is not None:
        session = catalog.resolve(session, store.events.known_sessions(), "known session")
    found = [delivery for delivery in store.deliveries.unfinished(session) if hook in (None, delivery.hook)]
    if not found:
        chosen_hooks(config, hook)  # This refuses an unknown name. A removed hook counts only if it has work.
    return found
