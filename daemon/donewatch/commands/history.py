"""Why did it fire, or not? Events with their attempts, and skipped markers with their reasons."""

from collections import defaultdict
from contextlib import closing
from itertools import islice
from pathlib import Path
from typing import Any

import msgspec

from donewatch import catalog
from donewatch.commands.reports import describe
from donewatch.store import Store, history
from donewatch.store.deliveries import Delivery
from donewatch.text import iso_time

Entry = dict[str, Any]


def gather(state: Path, prefix: str | None, *, failed: bool, limit: int | None) -> list[Entry]:
    """Oldest first. `limit` keeps only the latest."""
    store = Store.read(state)
    if store is None:
        if prefix is not None:
            catalog.resolve(prefix, (), "known session")
        return []
    with closing(store):
        session = (
            None if prefix is None else catalog.resolve(prefix, history.sessions(store.db), "known session")
        )
        deliveries = defaultdict(list)
        for delivery in store.deliveries.of_hooks(session):
            deliveries[delivery.event_number].append(delivery)
        events = (
            (event, deliveries[number])
            for number, event in history.events(store.db, session)
            if not failed or any(map(_is_failing, deliveries[number]))
        )
        entries: list[Entry] = [
            event.fields() | {"deliveries": [_with_attempts(store, delivery) for delivery in made]}
            for event, made in islice(events, limit)
        ][::-1]
        for at, reason, about in () if failed else history.skips(store.db, session):
            skip = {"event": "skipped", "reason": reason, "detected_at": iso_time(at)}
            entries.append(skip | msgspec.structs.asdict(about))
    return sorted(entries, key=lambda entry: entry["detected_at"])[-limit if limit else 0 :]


def _is_failing(delivery: Delivery) -> bool:
    return delivery.state == "failed" or (delivery.state == "waiting" and delivery.failures > 0)


def _with_attempts(store: Store, delivery: Delivery) -> dict[str, object]:
    attempts = store.deliveries.attempts(delivery.id)
    return describe(delivery) | {
        "attempts": [attempt._asdict() | {"started_at": iso_time(attempt.started_at)} for attempt in attempts]
    }
