"""Works out what `report` says: one row for each session and local day on which the user prompted in it."""

import itertools
import math
import time
from bisect import bisect_left
from collections.abc import Iterator
from datetime import date, datetime, timedelta
from typing import NamedTuple

from donewatch.catalog.listing import Filters, Row
from donewatch.disk import files
from donewatch.search.library import Library
from donewatch.sessions import activity, ownership
from donewatch.sessions.activity import Activity, Stretch
from donewatch.sessions.event import SessionInfo
from donewatch.sessions.ownership import Claim
from donewatch.text import iso_time

_DEFAULT_SECONDS = 7 * 86400
_FIELDS_OF_THE_SESSION = ("session_id", "workspace", "git_branch", "state", "title", "note", "tags")
FIELDS = ("date", "started_at", "active_minutes", *_FIELDS_OF_THE_SESSION)


class SessionDay(NamedTuple):
    started_at: float
    day: date
    stretches: list[Stretch]
    info: SessionInfo
    first_prompt: str

    def fields(self) -> dict[str, object]:
        own = self.day.isoformat(), iso_time(self.started_at), activity.minutes(self.stretches)
        return dict(
            zip(FIELDS, (*own, *(getattr(self.info, name) for name in _FIELDS_OF_THE_SESSION)), strict=True)
        )


def session_days(library: Library, filters: Filters) -> list[SessionDay]:
    """They come in the order in which they began."""
    until = math.inf if filters.until is None else filters.until
    since = min(until, time.time()) - _DEFAULT_SECONDS if filters.since is None else filters.since
    # The filters come later, since a session that they leave out may be the original of a fork.
    rows = library.rows(library.prompted_since(since), filters.commands)
    recorded = {row.info.session_id: found for row in rows if (found := library.activity(row))}
    copied = _copied_records(rows, recorded)
    days = [
        SessionDay(started_at, day, stretches, row.info, library.first_prompt(row))
        for row in rows
        if filters.take(row) and (found := recorded.get(row.info.session_id))
        for started_at, day, stretches in _days(
            found.without(copied.get(row.info.session_id, ())), since, until
        )
    ]
    return sorted(days, key=lambda day: (day.started_at, day.info.session_id))[: filters.limit]


def _days(recorded: Activity, since: float, until: float) -> Iterator[tuple[float, date, list[Stretch]]]:
    """Each day that has a prompt in the period: its first prompt, its date and all of its stretches."""
    prompts, times = recorded.prompt_times, recorded.times
    at = bisect_left(prompts, since)
    while at < len(prompts) and prompts[at] < until:
        day = date.fromtimestamp(prompts[at])  # noqa: DTZ012
        start, end = (
            datetime.combine(each, datetime.min.time()).timestamp() for each in (day, day + timedelta(1))
        )
        that_day = times[bisect_left(times, start) : bisect_left(times, end)]
        yield prompts[bisect_left(prompts, start)], day, activity.stretches(that_day)
        at = max(at + 1, bisect_left(prompts, end))


def _copied_records(rows: list[Row], recorded: dict[str, Activity]) -> dict[str, set[int]]:
    """For each fork, the records that are another session's, by the rule that decides whose a marker is."""
    # A fork begins with a record of its original, so only few sessions need a closer look.
    first_records = {each.ids[0] for each in recorded.values() if each.ids}
    families: dict[int, list[Row]] = {}
    for row in rows:
        if found := recorded.get(row.info.session_id):
            for record in first_records.intersection(found.ids):
                families.setdefault(record, []).append(row)
    related = {
        row.info.session_id: row for row in itertools.chain(*(f for f in families.values() if len(f) > 1))
    }
    claims = (
        Claim(session_id, files.created_at(row.file), recorded[session_id].names_another_session)
        for session_id, row in related.items()
    )
    taken: set[int] = set()
    copied = {}
    for claim in ownership.best_first(claims):
        copied[claim.session_id] = taken.intersection(recorded[claim.session_id].ids)
        taken.update(recorded[claim.session_id].ids)
    return copied
