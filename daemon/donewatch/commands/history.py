"""Why did it fire, or not? Events with their attempts, and skipped markers with their reasons."""

import heapq
from collections.abc import Iterator
from itertools import islice
from operator import itemgetter
from pathlib import Path
from typing import Any

import msgspec

from donewatch import catalog
from donewatch.commands.open_sessions import open_sessions
from donewatch.commands.reports import describe
from donewatch.store import Store
from donewatch.store.deliveries import Delivery
from donewatch.text import iso_time

Entry = dict[str, Any]


def entries(state: Path, prefix: str | None, *, failed: bool, limit: int | None) -> Iterator[Entry]:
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


def still_open(state: Path, prefix: str | None) -> list[Entry]:
    """The sessions whose `closed` has not come yet, with what holds each."""
    with Store.reading(state) as store:
        found = open_sessions(store.cursors.watched_since(), store)
        return [session for session in found if str(session["session_id"]).startswith(prefix or "")]


def _events(store: Store, session: str | None, failed: bool, newest_first: bool) -> Iterator[Entry]:
    for stored in store.events.each(session, newest_first=newest_first):
        deliveries = store.deliveries.of_event(stored)
        if not failed or any(map(_is_failing, deliveries)):
            yield stored.event.fields() | {"deliveries": [_with_attempts(store, d) for d in deliveries]}


def _skips(store: Store, session: str | None, newest_first: bool) -> Iterator[Entry]:
    for at, reason, info in store.events.skips(session, newest_first=newest_first):
        yield {"event": "skipped", "reason": reason, "detected_at": iso_time(at)} | msgspec.structs.asdict(
            info
        )


def _is_failing(delivery: Delivery) -> bool:
    return delivery.state == "failed" or (delivery.state == "waiting" and delivery.failures > 0)


def _with_attempts(store: Store, delivery: Delivery) -> dict[str, object]:
    attempts = store.attempts.of(delivery.id)
    return describe(delivery) | {
        "attempts": [attempt._asdict() | {"started_at": iso_time(attempt.started_at)} for attempt in attempts]
    }
