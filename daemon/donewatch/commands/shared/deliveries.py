"""Runs the deliveries that a command has queued: in the daemon if there is one, else in this process."""

import time
from collections import Counter, defaultdict
from collections.abc import Collection
from pathlib import Path
from typing import NamedTuple

from donewatch.commands.catalog.threads import Progress
from donewatch.common import logs
from donewatch.common.errors import AlreadyRunningError, UserError
from donewatch.config import Config
from donewatch.hooks.base import Hook
from donewatch.kept.store import Store, lock
from donewatch.kept.store.attempts import Attempt
from donewatch.kept.store.deliveries import ALERT, Delivery
from donewatch.pipeline.runtime.inbox import Inbox
from donewatch.pipeline.runtime.runner import Runner
from donewatch.pipeline.stage5_delivery.outages import QUICK_FAILURES
from donewatch.pipeline.stage5_delivery.workers import Outcome

_RELOAD_SECONDS = 2.5
"""How long the daemon may need to learn of a hook that was only just added."""
_SOON_SECONDS = 0.5
_POLL_SECONDS = 0.05


class Answer(NamedTuple):
    delivery: Delivery
    attempt: Attempt | None
    """The latest attempt."""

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
    config: Config,
    state: Path,
    store: Store,
    ids: Collection[int],
    seconds: float = float("inf"),
    progress: Progress = lambda _done, _total: None,
) -> list[Answer]:
    """Returns once each delivery has ended, or has to wait for a retry, for the guard or for its hook.

    It does not wait for a hook whose destination is down, since that takes only a few deliveries a second.
    """
    by_session = defaultdict(list)
    for delivery_id in ids:
        by_session[store.deliveries.get(delivery_id).event.session_id].append(delivery_id)
    pending, began = list(reversed(by_session)), time.monotonic()
    failures: Counter[str] = Counter()
    done = 0
    while pending and (waited := time.monotonic() - began) < seconds:
        holder = lock.holder(state)
        if holder is None and _run_here(config, state, ids, progress):
            break
        is_known = holder and holder.ready and waited > _RELOAD_SECONDS
        served = {*holder.hooks, ALERT} if holder and is_known else None
        down = {name for name, in_a_row in failures.items() if in_a_row >= QUICK_FAILURES}
        while pending and not _is_under_way(store, pending[-1], by_session[pending[-1]], served, down):
            for delivery in map(store.deliveries.get, by_session[pending.pop()]):
                done += 1
                if delivery.state == "ok":
                    failures[delivery.hook] = 0
                elif delivery.failures and (hook := config.hooks.get(delivery.hook)) and hook.never_gives_up:
                    failures[delivery.hook] += 1
        progress(done, len(ids))
        if pending:
            time.sleep(_POLL_SECONDS)
    return [
        Answer(store.deliveries.get(delivery_id), store.attempts.latest(delivery_id)) for delivery_id in ids
    ]


def _is_under_way(
    store: Store, session_id: str, ids: list[int], served: set[str] | None, down: set[str]
) -> bool:
    """`served` names the hooks that the daemon has, if that is known."""
    with store.db:
        store.db.execute("BEGIN")  # Both answers must come from the same moment.
        active = store.deliveries.active_hooks(session_id, time.time() + _SOON_SECONDS)
        asked = [store.deliveries.get(delivery_id) for delivery_id in ids]
    active = (active if served is None else active & served) - down
    # A parked delivery waits for another one of its session, and goes on when that has ended.
    return any(
        delivery.hook in active or (delivery.due_at is None and active)
        for delivery in asked
        if delivery.state in ("waiting", "running")
    )


def _run_here(config: Config, state: Path, ids: Collection[int], progress: Progress) -> bool:
    """Returns False if a daemon has taken the lock in the meantime."""
    untried = set(ids)

    def report(outcome: Outcome) -> None:
        untried.difference_update(delivery.id for delivery in outcome.task.deliveries)
        progress(len(ids) - len(untried), len(ids))

    logs.configure("console", only=("session.", "store."))
    try:
        with lock.acquire(state), Inbox.taking_signals() as inbox:
            Runner(state, inbox, report).deliver(config, ids)
    except AlreadyRunningError:
        return False
    return True
