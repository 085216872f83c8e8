from pathlib import Path
from typing import Any

import click

from donewatch import places
from donewatch.cli import options
from donewatch.cli.output import joined, local_time, quote, say
from donewatch.commands import history
from donewatch.text import json_line, shorten

_LATEST = 30
_BRIEF_LINES = 5


@click.command("history")
@click.argument("session", required=False, shell_complete=options.complete_session)
@click.option("--failed", is_flag=True, help="Only events with a delivery that is failing or has failed.")
@click.option("--json", "as_json", is_flag=True, help="Everything, one JSON object a line.")
@options.config
def command(session: str | None, failed: bool, as_json: bool, config_path: Path | None) -> None:
    """Why did it fire, or not?

    Shows the latest 30 events and skipped markers, or all those of SESSION (an id or its
    beginning), with each attempt's result and output. Output is kept for 30 days.

    \b
    Examples:
      donewatch history 3821dc0d
      donewatch history --failed
    """
    is_brief = not (session or failed or as_json)
    state, is_empty = places.state_folder(), True
    for entry in history.entries(state, session, failed=failed, limit=_LATEST if is_brief else None):
        is_empty = False
        if as_json:
            click.echo(json_line(entry))
        else:
            _show(entry, is_brief=is_brief)
    if is_empty and not as_json:
        click.echo("Nothing has failed." if failed else "No marker has been seen.")
    for still_open in [] if failed or as_json else history.still_open(state, session):
        say(
            "open", f"{joined(still_open['session_id'][:8], still_open['workspace'])}: {still_open['reason']}"
        )


def _show(entry: dict[str, Any], *, is_brief: bool) -> None:
    aside = entry.get("reason") or ("" if entry["trigger"] == "live" else entry["trigger"])
    when, note = local_time(entry["detected_at"]), shorten(entry["note"], 80)
    if entry["event"] == "closed" and entry["state"] != "done":
        aside = ", ".join(filter(None, (entry["state"], aside)))
    elif entry["event"] == "failed":
        note = f"hook {entry['hook']}: {entry['error']}"
    say(
        entry["event"],
        joined(when, entry["session_id"][:8], aside and f"({aside})", entry["workspace"], note),
    )
    if entry.get("deliveries") == [] and entry["event"] == "done":
        say("", "the test notification of `install`" if aside == "test" else "no hook takes this event")
    for delivery in entry.get("deliveries", ()):
        hook, attempts = delivery["hook"], delivery["attempts"]
        shown = None
        for attempt in attempts:
            which = f", attempt {attempt['number']}" if len(attempts) > 1 else ""
            took = "" if attempt["seconds"] is None else f" ({attempt['seconds']:.2f} s)"
            detail = f": {attempt['detail']}" if attempt["detail"] else ""
            say(attempt["result"], f"{hook}{which}{took}{detail}", indent=2, width=12)
            output = "(the same output)" if shown and attempt["output"] == shown else attempt["output"]
            quote(output, 14, _BRIEF_LINES if is_brief else None)
            shown = attempt["output"]
        if not attempts or attempts[-1]["result"] != delivery["state"]:
            reason = f": {delivery['reason']}" if delivery["reason"] else ""
            say(delivery["state"], f"{hook}{reason}", indent=2, width=12)
