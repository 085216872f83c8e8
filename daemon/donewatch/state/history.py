"""The stored events, deliveries and skipped markers as plain data, as `history --json` prints them."""

import heapq
from collections.abc import Iterator
from itertools import islice
from operator import itemgetter
from typing import Any

from donewatch.state.deliveries import Delivery
from donewatch.state.store import Store
from donewatch.text import iso_time

HistoryItem = dict[str, Any]


def describe(delivery: Delivery) -> dict[str, object]:
    deadline = delivery.deadline if delivery.state == "waiting" else None
    return {
        "hook": delivery.hook,
        "state": delivery.state,
        "reason": delivery.reason,
        "next_attempt_at": iso_time(deadline) if deadline else None,
    }


def items(store: Store, session_id: str | None, *, failed: bool, limit: int | None) -> Iterator[HistoryItem]:
    """Oldest first, and one at a time, since the history only grows. `limit` keeps just the latest."""
    newest_first = limit is not None
    sources = [_events(store, session_id, failed, newest_first)]
    if not failed:
        sources.append(_skips(store, session_id, newest_first))
    merged = heapq.merge(*sources, key=itemgetter("detected_at"), reverse=newest_first)
    yield from reversed(list(islice(merged, limit))) if newest_first else merged


def _events(store: Store, session: str | None, failed: bool, newest_first: bool) -> Iterator[HistoryItem]:
    for stored in store.events.each(session, newest_first=newest_first):
        deliveries = store.deliveries.of_event(stored)
        # An update of the copies is no event of the session's, so it shows only while it fails.
        if not (failed or stored.event.trigger == "update") or any(map(_is_failing, deliveries)):
            yield stored.event.fields() | {"deliveries": [_with_attempts(store, d) for d in deliveries]}


def _skips(store: Store, session: str | None, newest_first: bool) -> Iterator[HistoryItem]:
    for at, reason, info in store.events.skips(session, newest_first=newest_first):
        skipped = {"event": "skipped", "reason": reason, "detected_at": iso_time(at)}
        yield skipped | info.fields()


def _is_failing(delivery: Delivery) -> bool:
    return delivery.state == "failed" or (delivery.state == "waiting" and delivery.failures > 0)


def _with_attempts(store: Store, delivery: Delivery) -> dict[str, object]:
    attempts = store.attempts.of(delivery.id)
    return describe(delivery) | {
        "attempts": [attempt._asdict() | {"started_at": iso_time(attempt.started_at)} for attempt in attempts]
    }
