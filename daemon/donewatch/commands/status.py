"""Is the daemon running, what waits, and what has failed?"""

from pathlib import Path
from typing import Any

import click

from donewatch import config as configuration
from donewatch.claude.roots import Roots
from donewatch.commands.shared.open_sessions import open_sessions
from donewatch.commands.shared.reports import describe
from donewatch.commands.terminal import options
from donewatch.commands.terminal.output import joined, local_time, say
from donewatch.common import places
from donewatch.common.errors import ConfigError
from donewatch.common.places import tilde
from donewatch.common.text import iso_time, json_line
from donewatch.config import Config
from donewatch.hooks.base import FAILURES_BEFORE_REPORT
from donewatch.kept.store import Store, lock
from donewatch.kept.store.deliveries import Delivery

_MOST = 10
_NEXT_STEP = {
    "failed": "`donewatch history --failed` says why; `donewatch retry` runs them again",
    "held": "their hook was removed from the config: add it again, or `donewatch retry --discard`",
}


@click.command("status")
@options.as_json
@options.config
def command(as_json: bool, config_path: Path | None) -> None:
    """Is it running, what waits, and what has failed?

    Exits 3 if the daemon is stopped, else 1 if a delivery has failed or keeps failing, or if the
    daemon has a problem such as a rejected config.

    \b
    Examples:
      donewatch status
      donewatch status --json | jq '.failed | length'
    """
    report = gather(options.config_file(config_path), places.state_folder(), must_exist=bool(config_path))
    if as_json:
        click.echo(json_line(report))
    else:
        _show(report)
    click.get_current_context().exit(exit_code(report))


def _show(report: dict[str, Any]) -> None:
    if report["running"]:
        say(
            "running",
            f"since {local_time(report['since'])}, pid {report['pid']}, version {report['version']}",
        )
    else:
        say("stopped", "`donewatch install` starts the service, and `donewatch run` runs without one")
    for problem in report["problems"]:
        say("problem", problem)
    say("config", tilde(report["config"]))
    for root in report["roots"]:
        say("root", tilde(root) + ("" if Path(root).is_dir() else " (missing)"))
    say("hooks", ", ".join(report["hooks"]) or "none")
    last = report["last_event"]
    say("last", joined(local_time(last["detected_at"]), _subject(last)) if last else "no event yet")
    for session in report["open"][:_MOST]:
        where = f" ({session['workspace']})" if session["workspace"] else ""
        say("open", f"{session['session_id'][:8]}{where} {session['reason']}")
    if len(report["open"]) > _MOST:
        say("open", f"and {len(report['open']) - _MOST} more")
    for group in ("waiting", "held", "failed"):
        for delivery in report[group][:_MOST]:
            say(group, f"{delivery['hook']} on {_subject(delivery['event'])}{_why(delivery)}")
        if len(report[group]) > _MOST:
            say(group, f"and {len(report[group]) - _MOST} more")
        if report[group] and group in _NEXT_STEP:
            say("", _NEXT_STEP[group])
    if not (report["waiting"] or report["held"] or report["failed"]):
        say("queue", "empty")


def _subject(event: dict[str, Any]) -> str:
    return f"{event['event']} of {event['session_id'][:8]}" + (
        f" ({event['workspace']})" if event["workspace"] else ""
    )


def _why(delivery: dict[str, Any]) -> str:
    if delivery["state"] == "running":
        return ": running now"
    is_retry = delivery["next_attempt_at"] and delivery["attempts"]
    again = f"; next attempt at {local_time(delivery['next_attempt_at'])[-8:]}" if is_retry else ""
    return f": {delivery['reason']}{again}" if delivery["reason"] else ""


def gather(config_file: Path, state: Path, *, must_exist: bool) -> dict[str, Any]:
    """The report that `status --json` prints. A running daemon speaks for itself, or else the config does."""
    holder = lock.holder(state)
    daemon = holder if holder and holder.ready else None
    problems = list(daemon.problems.values()) if daemon else []
    roots, hooks = (daemon.roots, daemon.hooks) if daemon else ([], None)
    config = None
    try:
        config = configuration.load(Path(daemon.config) if daemon else config_file, must_exist=must_exist)
        if not daemon:
            roots, hooks = [root.folder for root in Roots(config.roots).all], list(config.hooks)
    except ConfigError as error:
        if not daemon:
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
        "held": [],
        "failed": [],
    }
    with Store.reading(state) as store:
        events = (stored.event for stored in store.events.each(newest_first=True))
        report["last_event"] = next((e.fields() for e in events if e.trigger in ("live", "replay")), None)
        report["open"] = list(open_sessions(roots, store))
        stuck = {}
        for delivery in store.deliveries.unfinished():
            is_held = hooks is not None and delivery.hook not in hooks
            group = "failed" if delivery.state == "failed" else "held" if is_held else "waiting"
            described = describe(delivery._replace(due_at=None) if is_held else delivery)
            report[group].append(
                described | {"attempts": delivery.attempts, "event": delivery.event.fields()}
            )
            if group == "waiting" and _keeps_failing(delivery, config):
                stuck[delivery.hook] = delivery
    problems += [f"hook {hook} keeps failing: {delivery.reason}" for hook, delivery in stuck.items()]
    return report


def exit_code(report: dict[str, Any]) -> int:
    return 3 if not report["running"] else 1 if report["failed"] or report["problems"] else 0


def _keeps_failing(delivery: Delivery, config: Config | None) -> bool:
    """A daemon of an older version does not set `reported`, so the count is looked at too."""
    hook = config.hooks.get(delivery.hook) if config else None
    return bool(
        delivery.reported or (hook and hook.never_gives_up and delivery.failures >= FAILURES_BEFORE_REPORT)
    )
