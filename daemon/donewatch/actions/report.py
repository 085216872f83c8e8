"""Works out what `report` says: one row for each session and local day on which the user prompted in it."""

import itertools
import math
import time
from bisect import bisect_left
from collections.abc import Iterator
from datetime import date, datetime, timedelta
from typing import NamedTuple

from donewatch.archive import created
from donewatch.catalog.listing import Filters
from donewatch.search.library import Library
from donewatch.sessions import activity, ownership
from donewatch.sessions.activity import Activity, Stretch, Turn, TurnKind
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


class _Recorded(NamedTuple):
    """What all the files of one session have."""

    turns: set[Turn]
    paths: list[str]
    names_another_session: bool


def session_days(library: Library, filters: Filters) -> list[SessionDay]:
    """They come in the order in which they began."""
    until = math.inf if filters.until is None else filters.until
    since = min(until, time.time()) - _DEFAULT_SECONDS if filters.since is None else filters.since
    # The filters come later, since a session that they leave out may be the original of a fork.
    rows = library.rows(library.prompted_since(since), filters.commands)
    recorded = {row.session_id: _recorded(library.activities(row.session_id)) for row in rows}
    copied = _copied_turns(recorded)
    days = [
        SessionDay(started_at, day, stretches, row.info, row.opening())
        for row in rows
        if filters.take(row)
        for started_at, day, stretches in _days(
            sorted(recorded[row.session_id].turns - copied.get(row.session_id, set())), since, until
        )
    ]
    return sorted(days, key=lambda day: (day.started_at, day.info.session_id))[: filters.limit]


def _days(turns: list[Turn], since: float, until: float) -> Iterator[tuple[float, date, list[Stretch]]]:
    """Each day that has a prompt in the period: its first prompt, its date and all of its stretches."""
    prompts, times = (
        [turn.time for turn in turns if turn.kind == TurnKind.PROMPT],
        [turn.time for turn in turns],
    )
    at = bisect_left(prompts, since)
    while at < len(prompts) and prompts[at] < until:
        day = date.fromtimestamp(prompts[at])  # noqa: DTZ012
        start, end = (
            datetime.combine(each, datetime.min.time()).timestamp() for each in (day, day + timedelta(1))
        )
        that_day = times[bisect_left(times, start) : bisect_left(times, end)]
        yield prompts[bisect_left(prompts, start)], day, activity.stretches(that_day)
        at = max(at + 1, bisect_left(prompts, end))


def _recorded(activities: dict[str, Activity]) -> _Recorded:
    turns = {turn for each in activities.values() for turn in each.turns() if turn.kind != TurnKind.OTHER}
    return _Recorded(turns, list(activities), any(each.names_another_session for each in activities.values()))


def _copied_turns(recorded: dict[str, _Recorded]) -> dict[str, set[Turn]]:
    """For each fork, the turns that are another session's, by the rule that decides whose a marker is."""
    # A fork begins with a turn of its original, so only few sessions need a closer look.
    first_turns = {min(each.turns) for each in recorded.values() if each.turns}
    families: dict[Turn, list[str]] = {}
    for session_id, each in recorded.items():
        for turn in first_turns & each.turns:
            families.setdefault(turn, []).append(session_id)
    claims = (
        Claim(id_, created.time_of(recorded[id_].paths), recorded[id_].names_another_session)
        for id_ in set(itertools.chain(*(family for family in families.values() if len(family) > 1)))
    )
    taken: set[Turn] = set()
    copied = {}
    for claim in ownership.best_first(claims):
        copied[claim.session_id] = taken & recorded[claim.session_id].turns
        taken |= recorded[claim.session_id].turns
    return copied
