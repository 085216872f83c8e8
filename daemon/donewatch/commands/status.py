"""Is the daemon running, what waits, and what has failed?"""

from contextlib import closing
from pathlib import Path
from typing import Any

from donewatch import config as configuration
from donewatch.commands.reports import describe
from donewatch.errors import ConfigError
from donewatch.layout.roots import Roots
from donewatch.store import Store, history, lock
from donewatch.text import iso_time


def gather(config_file: Path, state: Path, *, must_exist: bool) -> dict[str, Any]:
    holder = lock.holder(state)
    daemon = holder if holder and holder.ready else None
    problems = list(daemon.problems.values()) if daemon else []
    roots, hooks = (daemon.roots, daemon.hooks) if daemon else ([], None)
    if not daemon:
        try:
            config = configuration.load(config_file, must_exist=must_exist)
            roots, hooks = [root.folder for root in Roots(config.roots).all], list(config.hooks)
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
        "waiting": [],
        "held": [],
        "failed": [],
    }
    if store := Store.read(state):
        with closing(store):
            real = (event.fields() for _, event in history.events(store.db) if event.trigger != "test")
            report["last_event"] = next(real, None)
            for delivery in store.deliveries.unfinished():
                is_held = hooks is not None and delivery.hook not in hooks
                group = "failed" if delivery.state == "failed" else "held" if is_held else "waiting"
                described = describe(delivery._replace(due_at=None) if is_held else delivery)
                report[group].append(
                    described | {"attempts": delivery.attempts, "event": delivery.event.fields()}
                )
    return report


def exit_code(report: dict[str, Any]) -> int:
    return 3 if not report["running"] else 1 if report["failed"] or report["problems"] else 0
