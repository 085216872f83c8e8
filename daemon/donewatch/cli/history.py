"""Why did it fire, or not? Events with their attempts, and skipped markers with their reasons."""

from pathlib import Path

import click

from donewatch.catalog import short_ids
from donewatch.cli import options
from donewatch.disk import places
from donewatch.events.clients import open_sessions
from donewatch.state.history import HistoryItem, items
from donewatch.state.store import Store
from donewatch.terminal.output import quote, say
from donewatch.text import joined, json_line, local_time, shorten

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
    options.require_file(config_path)
    is_brief = not (session or failed or as_json)
    with Store.reading(places.state_folder(), for_long=True) as store:
        if session is not None:
            session = short_ids.resolve_in(store, session)
        is_empty = True
        for item in items(store, session, failed=failed, limit=_LATEST if is_brief else None):
            is_empty = False
            if as_json:
                click.echo(json_line(item))
            else:
                _show(item, is_brief=is_brief)
        if is_empty and not as_json:
            click.echo("Nothing has failed." if failed else "No marker has been seen.")
        for waiting in [] if failed or as_json else open_sessions(store.cursors.watched_since(), store):
            if session in (None, waiting["session_id"]):
                say(
                    "open",
                    f"{joined(str(waiting['session_id'])[:8], waiting['workspace'])}: {waiting['reason']}",
                )


def _show(item: HistoryItem, *, is_brief: bool) -> None:
    aside = item.get("reason") or ("" if item["trigger"] == "live" else item["trigger"])
    when, note = local_time(item["detected_at"]), shorten(item["note"], 80)
    if item["event"] == "closed" and item["state"] != "done":
        aside = ", ".join(filter(None, (item["state"], aside)))
    elif item["event"] == "failed":
        note = f"hook {item['hook']}: {item['error']}"
    say(
        item["event"],
        joined(when, item["session_id"][:8], aside and f"({aside})", item["workspace"], note),
    )
    if item.get("deliveries") == [] and item["event"] == "done":
        say("", "the test notification of `install`" if aside == "test" else "no hook takes this event")
    for delivery in item.get("deliveries", ()):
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
