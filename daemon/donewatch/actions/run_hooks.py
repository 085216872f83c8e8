"""Runs the deliveries that a command has queued: in the daemon if there is one, else in this process."""

import math
import tempfile
import time
import uuid
from collections import defaultdict
from collections.abc import Collection, Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import NamedTuple

from msgspec.structs import replace

from donewatch import logs
from donewatch.catalog import short_ids
from donewatch.catalog.threads import Progress, no_progress
from donewatch.claude import reading
from donewatch.claude.stand_in import StandInClient
from donewatch.config.settings import Config
from donewatch.daemon.runner import Inbox, Runner
from donewatch.delivery.outcomes import QUICK_FAILURES
from donewatch.delivery.workers import Outcome
from donewatch.errors import AlreadyRunningError, UserError
from donewatch.hooks.base import Hook
from donewatch.sessions import describe
from donewatch.sessions.event import Event, Kind
from donewatch.sessions.transcript import outline_of
from donewatch.state import lock
from donewatch.state.attempts import Attempt
from donewatch.state.deliveries import ALERT, Cause, Delivery, Due
from donewatch.state.events import Origin
from donewatch.state.store import Store
from donewatch.text import iso_time

_RELOAD_SECONDS = 2.5
"""How long the daemon may need to learn of a hook that was only just added."""
_SOON_SECONDS = 0.5
_POLL_SECONDS = 0.05

SAMPLE_NOTE = "a test from donewatch #test"
_SERVICE_SECONDS = 30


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
    seconds: float = math.inf,
    progress: Progress = no_progress,
) -> list[Answer]:
    """Returns once each delivery has ended, or has to wait for a retry, for the guard or for its hook.

    It does not wait for a hook whose destination is down, since that takes only a few deliveries a second.
    """
    by_session = defaultdict(list)
    for delivery_id in ids:
        by_session[store.deliveries.get(delivery_id).event.session_id].append(delivery_id)
    pending, began, began_at = list(reversed(by_session)), time.monotonic(), time.time()
    endless = [name for name, hook in config.hooks.items() if hook.never_gives_up]
    done = 0
    while pending and (waited := time.monotonic() - began) < seconds:
        holder = lock.holder(state)
        if holder is None and _run_here(config, state, ids, progress):
            break
        is_known = holder and holder.ready and waited > _RELOAD_SECONDS
        served = {*holder.hooks, ALERT} if holder and is_known else None
        down = {name for name in endless if store.attempts.have_all_failed(name, QUICK_FAILURES, began_at)}
        while pending and not _is_under_way(store, pending[-1], by_session[pending[-1]], served, down):
            done += len(by_session[pending.pop()])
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
    with store.at_one_moment():
        active = store.deliveries.active_hooks(session_id, time.time() + _SOON_SECONDS)
        asked = [store.deliveries.get(delivery_id) for delivery_id in ids]
    active = (active if served is None else active & served) - down
    # A parked delivery waits for another one of its session, and goes on when that has ended.
    return any(
        delivery.hook in active or (delivery.due == Due.PARKED and active)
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
        return sum(store.deliveries.cancel(delivery.id, "discarded", Cause.DISCARDED) for delivery in chosen)


def _unfinished(config: Config, store: Store, session: str | None, hook: str | None) -> list[Delivery]:
    if session is not None:
        session = short_ids.resolve_in(store, session)
    found = [delivery for delivery in store.deliveries.unfinished(session) if hook in (None, delivery.hook)]
    if not found:
        chosen_hooks(config, hook)  # This refuses an unknown name. A removed hook counts only if it has work.
    return found


def test_hooks(config: Config, state: Path, hooks: dict[str, Hook]) -> list[Answer]:
    """Each hook gets the first event in its `on`, whatever its filters, with files of its own to remove."""
    with _samples(state) as (store, folder, ids):
        with store.transaction():
            for name, hook in hooks.items():
                ids += store.queue_event(_sample(folder, hook.events[0]), Origin(), {name: hook.type})
        return run_and_wait(config, state, store, ids)


def test_notification(config: Config, state: Path) -> Answer:
    """Sends one of donewatch's own notifications, which runs none of the user's hooks."""
    with _samples(state) as (store, folder, ids):
        with store.transaction():
            event = _sample(folder, "done")
            text = "donewatch is running\nType /done in Claude Code to mark a session done."
            ids.append(store.deliveries.add_alert(store.events.add(event, Origin()), event.session_id, text))
        return run_and_wait(config, state, store, ids, _SERVICE_SECONDS)[0]


@contextmanager
def _samples(state: Path) -> Iterator[tuple[Store, Path, list[int]]]:
    """Gives the store, a folder for samples, and a list for the ids of deliveries to cancel at the end."""
    ids: list[int] = []
    with closing(Store.open(state)) as store, tempfile.TemporaryDirectory(prefix="donewatch-test-") as folder:
        try:
            yield store, Path(folder), ids
        finally:
            with store.transaction():
                for delivery_id in ids:
                    if store.deliveries.state_of(delivery_id) == "waiting":
                        store.deliveries.cancel(delivery_id, "the test was over")


def _sample(folder: Path, kind: Kind) -> Event:
    session_id = str(uuid.uuid4())
    cwd = folder / session_id / "sample-project"
    cwd.mkdir(parents=True)
    client = StandInClient(folder, cwd, session_id, project_name=f"-donewatch-test-{session_id}")
    client.prompt("A sample prompt.")
    client.write(client.marker(SAMPLE_NOTE))
    path = client.transcript
    session = outline_of(session_id, ["done"], [path.read_bytes()])
    info = describe.session_info(session_id, str(path), session, session.marker, reading.last_active_at(path))
    info = replace(info, title="A sample session", state="reopened" if kind == "reopened" else "done")
    event = Event.of(info, kind, iso_time(time.time()), "test")
    return replace(event, hook="sample", error="exit 1") if kind == "failed" else event
