"""Runs failed deliveries again, or gives them up."""

from contextlib import closing
from pathlib import Path

from donewatch import catalog
from donewatch.commands.deliveries import Answer, chosen_hooks, run_and_wait
from donewatch.config import Config
from donewatch.errors import UserError
from donewatch.store import Store, history
from donewatch.store.deliveries import Delivery


def retry(config: Config, state: Path, session: str | None, hook: str | None) -> list[Answer]:
    """Takes the failed ones, and those that would otherwise sit out their pause."""
    with closing(Store.open(state)) as store:
        tried = [d for d in _unfinished(config, store, session, hook) if d.attempts and d.state != "running"]
        ids = [delivery.id for delivery in tried if delivery.hook in config.hooks]
        if tried and not ids:
            raise UserError(
                f"hook {tried[0].hook} has left the config. Add it again, or give its deliveries up with "
                "`donewatch retry --discard`."
            )
        with store.transaction():
            store.deliveries.try_again(ids)
        return run_and_wait(config, state, store, ids)


def discard(config: Config, state: Path, session: str | None, hook: str | None) -> int:
    """Gives up what has failed or is held; for a named session or hook, what waits too."""
    with closing(Store.open(state)) as store, store.transaction():
        chosen = [
            delivery
            for delivery in _unfinished(config, store, session, hook)
            if delivery.state == "failed"
            or (delivery.state == "waiting" and (session or hook or delivery.hook not in config.hooks))
        ]
        for delivery in chosen:
            store.deliveries.end(delivery.id, "cancelled", "discarded")
        return len(chosen)


def _unfinished(config: Config, store: Store, session: str | None, hook: str | None) -> list[Delivery]:
    if session is not None:
        session = catalog.resolve(session, history.sessions(store.db), "known session")
    found = [delivery for delivery in store.deliveries.unfinished(session) if hook in (None, delivery.hook)]
    if not found:
        chosen_hooks(config, hook)  # a removed hook is a fair name only while something is held for it
    return found
