"""Is the daemon running, what waits, and what has failed?"""

from pathlib import Path
from typing import Any

import click

from donewatch.cli import options
from donewatch.daemon.status import exit_code, gather
from donewatch.disk import places
from donewatch.disk.places import tilde
from donewatch.terminal.output import say
from donewatch.text import at_most, joined, json_line, local_time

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
    for group in ("open", "waiting", "held", "failed"):
        for text in at_most(_MOST, report[group], _open_session if group == "open" else _delivery):
            say(group, text)
        if report[group] and group in _NEXT_STEP:
            say("", _NEXT_STEP[group])
    if not (report["waiting"] or report["held"] or report["failed"]):
        say("queue", "empty")


def _session(fields: dict[str, Any]) -> str:
    return f"{fields['session_id'][:8]}" + (f" ({fields['workspace']})" if fields["workspace"] else "")


def _open_session(session: dict[str, Any]) -> str:
    return f"{_session(session)} {session['reason']}"


def _subject(event: dict[str, Any]) -> str:
    return f"{'update' if event['trigger'] == 'update' else event['event']} of {_session(event)}"


def _delivery(delivery: dict[str, Any]) -> str:
    what = f"{delivery['hook']} on {_subject(delivery['event'])}"
    if delivery["state"] == "running":
        return f"{what}: running now"
    is_retry = delivery["next_attempt_at"] and delivery["attempts"]
    again = f"; next attempt at {local_time(delivery['next_attempt_at'])[-8:]}" if is_retry else ""
    return f"{what}: {delivery['reason']}{again}" if delivery["reason"] else what
