"""Deliveries that a person asks for. They go into the store like any other, and are run by the
daemon if there is one, else by this process."""

import time
from collections.abc import Collection
from pathlib import Path
from typing import NamedTuple

from donewatch import logs
from donewatch.config import Config
from donewatch.errors import AlreadyRunningError, UserError
from donewatch.hooks.base import Hook
from donewatch.runtime.inbox import Inbox
from donewatch.runtime.runner import Runner
from donewatch.store import Store, lock
from donewatch.store.deliveries import ALERT, Attempt, Delivery

_RELOAD_SECONDS = 2.5
"""How long the daemon may need to learn of a hook that was only just added."""
_SOON_SECONDS = 0.5


class Answer(NamedTuple):
    delivery: Delivery
    attempt: Attempt | None
    """The latest."""

    @property
    def is_good(self) -> bool:
        return self.delivery.state in ("ok", "skipped", "cancelled")


def chosen_hooks(config: Config, name: str | None) -> dict[str, Hook]:
    if name is None:
        return config.hooks
    if name not in config.hooks:
        raise UserError(f"there is no hook {name!r}. The hooks are: {', '.join(config.hooks) or 'none'}.")
    return {name: config.hooks[name]}


def run_and_wait(
    config: Config, state: Path, store: Store, ids: Collection[int], seconds: float = float("inf")
) -> list[Answer]:
    """Returns once each delivery has ended, or has to wait: for a retry, the guard, or its hook."""
    asked = [store.deliveries.get(delivery_id) for delivery_id in ids]
    sessions = {delivery.event.session_id for delivery in asked}
    began = time.monotonic()
    while asked and (waited := time.monotonic() - began) < seconds:
        holder = lock.holder(state)
        if holder is None and _run_here(config, state, ids):
            break
        hooks = {delivery.hook for delivery in asked}
        if holder and holder.ready and waited > _RELOAD_SECONDS:
            hooks &= {*holder.hooks, ALERT}
        soon = time.time() + _SOON_SECONDS
        if not any(store.deliveries.is_under_way(hook, sessions, soon) for hook in hooks):
            break
        time.sleep(0.05)
    return [
        Answer(store.deliveries.get(id_), next(reversed(store.deliveries.attempts(id_)), None)) for id_ in ids
    ]


def _run_here(config: Config, state: Path, ids: Collection[int]) -> bool:
    logs.configure("console", only=("session.", "store."))
    try:
        with lock.acquire(state), Inbox.taking_signals() as inbox:
            Runner(state, inbox).deliver(config, ids)
    except AlreadyRunningError:
        return False
    return True
