"""Why did it fire, or not? Events with their attempts, and skipped markers with their reasons."""

import heapq
from collections.abc import Iterator
from itertools import islice
from operator import itemgetter
from pathlib import Path
from typing import Any

import click
import msgspec

from donewatch.commands import catalog
from donewatch.commands.shared.open_sessions import open_sessions
from donewatch.commands.shared.reports import describe
from donewatch.commands.terminal import options
from donewatch.commands.terminal.output import joined, local_time, quote, say
from donewatch.common import places
from donewatch.common.text import iso_time, json_line, shorten
from donewatch.kept.store import Store
from donewatch.kept.store.deliveries import Delivery

HistoryItem = dict[str, Any]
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
    for item in items(state, session, failed=failed, limit=_LATEST if is_brief else None):
        is_empty = False
        if as_json:
            click.echo(json_line(item))
        else:
            _show(item, is_brief=is_brief)
    if is_empty and not as_json:
        click.echo("Nothing has failed." if failed else "No marker has been seen.")
    for waiting in [] if failed or as_json else still_open(state, session):
        say("open", f"{joined(waiting['session_id'][:8], waiting['workspace'])}: {waiting['reason']}")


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


def items(state: Path, prefix: str | None, *, failed: bool, limit: int | None) -> Iterator[HistoryItem]:
    """Oldest first, and one at a time, since the history only grows. `limit` keeps just the latest."""
    with Store.reading(state) as store:
        session = (
            None
            if prefix is None
            else catalog.resolve(prefix, store.events.known_sessions(), "known session")
        )
        newest_first = limit is not None
        sources = [_events(store, session, failed, newest_first)]
        if not failed:
            sources.append(_skips(store, session, newest_first))
        merged = heapq.merge(*sources, key=itemgetter("detected_at"), reverse=newest_first)
        yield from reversed(list(islice(merged, limit))) if newest_first else merged


def still_open(state: Path, prefix: str | None) -> list[HistoryItem]:
    """The sessions whose `closed` has not come yet, with what keeps each open."""
    with Store.reading(state) as store:
        found = open_sessions(store.cursors.watched_since(), store)
        return [session for session in found if str(session["session_id"]).startswith(prefix or "")]


def _events(store: Store, session: str | None, failed: bool, newest_first: bool) -> Iterator[HistoryItem]:
    for stored in store.events.each(session, newest_first=newest_first):
        deliveries = store.deliveries.of_event(stored)
        # An update of the copies is no event of the session's, so it shows only while it fails.
        if not (failed or stored.event.trigger == "update") or any(map(_is_failing, deliveries)):
            yield stored.event.fields() | {"deliveries": [_with_attempts(store, d) for d in deliveries]}


def _skips(store: Store, session: str | None, newest_first: bool) -> Iterator[HistoryItem]:
    for at, reason, info in store.events.skips(session, newest_first=newest_first):
        skipped = {"event": "skipped", "reason": reason, "detected_at": iso_time(at)}
        yield skipped | msgspec.structs.asdict(info)


def _is_failing(delivery: Delivery) -> bool:
    return delivery.state == "failed" or (delivery.state == "waiting" and delivery.failures > 0)


def _with_attempts(store: Store, delivery: Delivery) -> dict[str, object]:
    attempts = store.attempts.of(delivery.id)
    return describe(delivery) | {
        "attempts": [attempt._asdict() | {"started_at": iso_time(attempt.started_at)} for attempt in attempts]
    }
