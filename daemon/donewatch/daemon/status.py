"""Gathers what `status` reports: whether the daemon runs, what waits, and what has failed."""

from pathlib import Path
from typing import Any

from donewatch.claude.roots import Roots
from donewatch.config import loading
from donewatch.errors import ConfigError
from donewatch.events.clients import open_sessions
from donewatch.state import lock
from donewatch.state.history import describe
from donewatch.state.store import Store
from donewatch.text import iso_time


def gather(config_file: Path, state: Path, *, must_exist: bool) -> dict[str, Any]:
    """The report that `status --json` prints. A running daemon speaks for itself, or else the config does."""
    holder = lock.holder(state)
    daemon = holder if holder and holder.ready else None
    problems = list(daemon.problems.values()) if daemon else []
    roots, hooks = (daemon.roots, daemon.hooks) if daemon else ([], None)
    try:
        if not daemon:
            config = loading.load(config_file, must_exist=must_exist)
            roots, hooks = [root.folder for root in Roots(config.roots).all], list(config.hooks)
        elif must_exist:
            loading.require_file(config_file)
    except ConfigError as error:
        problems.append(str(error))
    report: dict[str, Any] = {
        "running": daemon is not None,
        "pid": daemon and daemon.pid,
        "version": daemon and daemon.version,
        "since": daemon and iso_time(daemon.started_at),
        "config": daemon.config if daemon else str(config_file),
        "state": str(state),
        "roots": roots,
        "hooks": hooks or [],
        "problems": problems,
        "last_event": None,
        "open": [],
        "waiting": [],
        "held": [],  # The orphaned deliveries, whose hook was removed. This has nothing to do with `held/`.
        "failed": [],
    }
    with Store.reading(state) as store:
        events = (stored.event for stored in store.events.each(newest_first=True))
        report["last_event"] = next((e.fields() for e in events if e.trigger in ("live", "replay")), None)
        report["open"] = list(open_sessions(roots, store))
        stuck = {}
        for delivery in store.deliveries.unfinished():
            is_orphaned = hooks is not None and delivery.hook not in hooks
            group = "failed" if delivery.state == "failed" else "held" if is_orphaned else "waiting"
            described = describe(delivery) | ({"next_attempt_at": None} if is_orphaned else {})
            report[group].append(
                described | {"attempts": delivery.attempts, "event": delivery.event.fields()}
            )
            if group == "waiting" and delivery.reported:
                stuck[delivery.hook] = delivery
    problems += [f"hook {hook} keeps failing: {delivery.reason}" for hook, delivery in stuck.items()]
    return report


def exit_code(report: dict[str, Any]) -> int:
    return 3 if not report["running"] else 1 if report["failed"] or report["problems"] else 0
