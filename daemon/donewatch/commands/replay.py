"""Sends `done` and `settled` for sessions that were marked in the past."""

import time
import uuid
from collections.abc import Sequence
from contextlib import closing
from pathlib import Path
from typing import NamedTuple

from donewatch import catalog
from donewatch.catalog import scan
from donewatch.commands.deliveries import Answer, chosen_hooks, run_and_wait
from donewatch.config import Config
from donewatch.errors import UserError
from donewatch.event import Event, Kind
from donewatch.hooks.base import Hook, types_of
from donewatch.store import Store
from donewatch.text import iso_time

KINDS: tuple[Kind, ...] = ("done", "settled")


class Planned(NamedTuple):
    event: Event
    began_in: str | None
    hooks: dict[str, Hook]


def plan(
    config: Config,
    state: Path,
    prefixes: Sequence[str],
    since: float,
    hook_name: str | None,
    complain: scan.Complain,
) -> list[Planned]:
    """Oldest first. A reopened session is taken only if it is named."""
    hooks = chosen_hooks(config, hook_name)
    if hook_name and not set(hooks[hook_name].events) & set(KINDS):
        raise UserError(f"hook {hook_name} takes neither `done` nor `settled`, the two events of a replay.")
    rows = catalog.rows(scan.find((), config.roots, complain), config.commands, state, complain)
    named = {catalog.resolve(p, (row.about.session_id for row in rows), "marked session") for p in prefixes}
    batch, now = str(uuid.uuid4()), iso_time(time.time())
    planned = []
    for row in reversed(rows):
        if not (row.about.session_id in named if named else row.state == "done" and row.time >= since):
            continue
        if config.excludes(row.about.cwd, row.began_in):
            if named:
                complain(f"{row.about.session_id} is in an excluded directory, so no hook runs for it")
            continue
        for kind in KINDS:
            event = Event.of(row.about, kind, now, "replay", batch)
            if takers := {name: hook for name, hook in hooks.items() if hook.matches(event)}:
                planned.append(Planned(event, row.began_in, takers))
    return planned


def send(config: Config, state: Path, planned: list[Planned]) -> list[Answer]:
    with closing(Store.open(state)) as store:
        with store.transaction():
            ids = [
                delivery_id
                for event, began_in, hooks in planned
                for delivery_id in store.deliveries.add_event(event, began_in, types_of(hooks))
            ]
        return run_and_wait(config, state, store, ids)
