"""Works out what `report` says: one row for each session and local day on which the user prompted in it."""

import itertools
from bisect import bisect_right
from collections.abc import Iterator
from contextlib import suppress
from datetime import date
from typing import NamedTuple

from msgspec.structs import replace

from donewatch import periods
from donewatch.archive import created
from donewatch.catalog.listing import Filters, Row
from donewatch.notes import content
from donewatch.notes.inline import without_marks
from donewatch.periods import Period
from donewatch.redact.redactor import Redactor
from donewatch.search.library import Library
from donewatch.sessions import describe, hours, ownership
from donewatch.sessions.activity import Turn, TurnKind
from donewatch.sessions.event import SessionInfo
from donewatch.sessions.hours import Workday
from donewatch.sessions.ownership import Claim
from donewatch.text import first_words, iso_time

_HEADING_LENGTH = 80
_FIELDS_OF_THE_SESSION = ("session_id", "workspace", "git_branch", "state", "title", "note", "tags")
FIELDS = (
    *("date", "started_at", "active_minutes", *_FIELDS_OF_THE_SESSION),
    *("minutes", "heading", "directory", "pull_requests"),
)


class SessionDay(NamedTuple):
    day: date
    work: Workday
    info: SessionInfo
    directory: str | None
    """The workspace's path. That of a private session only serves to group it, and is never shown."""
    is_private: bool
    heading: str | None = None
    pull_requests: tuple[str, ...] = ()
    minutes: int = 0
    """Its share of the day."""

    def fields(self) -> dict[str, object]:
        first = self.day.isoformat(), iso_time(self.work.started_at), self.work.minutes
        last = self.minutes, self.heading, None if self.is_private else self.directory, self.pull_requests
        values = *first, *(getattr(self.info, name) for name in _FIELDS_OF_THE_SESSION), *last
        return dict(zip(FIELDS, values, strict=True))


class Report(NamedTuple):
    rows: list[SessionDay]
    """In the order in which they began."""
    runs: int
    """How many were left out."""


def make(library: Library, period: Period, filters: Filters, redact: Redactor) -> Report:
    # The filters come later, since a session that they leave out may be the original of a fork.
    rows = library.rows(library.prompted_in(period), filters.commands)
    own_turns, found, runs = _own_turns(rows), list[SessionDay](), 0
    for row in filter(filters.take, rows):
        days = _days_of(row, own_turns[row.session_id], is_private=library.is_private(row.session_id))
        if not (wanted := [each for each in days if period.first <= each.day <= period.last]):
            continue
        if row.is_a_run:
            runs += 1
        else:
            heading = None if wanted[0].is_private else _heading(row, redact)
            found += (each._replace(heading=heading) for each in wanted)
    found.sort(key=lambda each: (each.work.started_at, each.info.session_id))
    return Report(list(_with_shares(found[: filters.limit])), runs)


def _days_of(row: Row, turns: set[Turn], *, is_private: bool) -> Iterator[SessionDay]:
    workdays, directory = hours.workdays(turns), describe.workspace_path(row.began_in or row.info.cwd)

    opened_on = {} if is_private else _days_of_pull_requests(row, turns)
    for day, workday in workdays.items():
        if is_private:
            yield SessionDay(
                day, workday, replace(row.info, title=None, note="", git_branch=None), directory, True
            )
        else:
            opened = tuple(address for address, on in opened_on.items() if on == day)
            yield SessionDay(day, workday, row.info, directory, False, pull_requests=opened)


def _days_of_pull_requests(row: Row, own_turns: set[Turn]) -> dict[str, date]:
    """Each belongs to the day of the prompt that led to it. One that a fork has copied has no such prompt."""
    prompts = sorted(turn.time for turn in own_turns if turn.kind == TurnKind.PROMPT)
    linked = [pair for each in (row.summary, *row.others) for pair in each.outline.pull_requests.items()]
    first_linked_at = dict(sorted(linked, key=lambda pair: pair[1], reverse=True))
    began_at = (
        min((turn.time for each in row.activities for turn in each.turns()), default=0) if linked else 0
    )
    return {
        address: periods.day_of(prompts[max(0, before - 1)])
        for address, at in reversed(first_linked_at.items())
        if prompts and ((before := bisect_right(prompts, at)) or at < began_at)
    }


def _heading(row: Row, redact: Redactor) -> str | None:
    """The first prompt is read whole, since a secret that is cut short may not be recognised."""
    text = row.info.title or ""
    if not text:
        with suppress(OSError), row.files.file.opened() as file:
            text = content.first_prompt(file, row.info.command)
    return first_words(without_marks(text, redact), _HEADING_LENGTH) or None


def _with_shares(rows: list[SessionDay]) -> Iterator[SessionDay]:
    for _, group in itertools.groupby(rows, lambda row: row.day):
        of_the_day = list(group)
        for row, minutes in zip(of_the_day, hours.shares([row.work for row in of_the_day]), strict=True):
            yield row._replace(minutes=minutes)


def _own_turns(rows: list[Row]) -> dict[str, set[Turn]]:
    """A fork does not get what it has copied. The rule for whose a marker is tells it from its original."""
    turns = {
        row.session_id: {
            turn for each in row.activities for turn in each.turns() if turn.kind != TurnKind.OTHER
        }
        for row in rows
    }
    # A fork begins with a turn of its original, so only few sessions need a closer look.
    first_turns = {min(each) for each in turns.values() if each}
    families: dict[Turn, list[Row]] = {}
    for row in rows:
        for turn in first_turns & turns[row.session_id]:
            families.setdefault(turn, []).append(row)
    related = {row.session_id: row for family in families.values() if len(family) > 1 for row in family}
    taken: set[Turn] = set()
    for claim in ownership.best_first(map(_claim_of, related.values())):
        turns[claim.session_id] -= taken
        taken |= turns[claim.session_id]
    return turns


def _claim_of(row: Row) -> Claim:
    points_elsewhere = any(each.names_another_session for each in row.activities)
    return Claim(row.session_id, created.time_of(row.files.live + row.files.copies), points_elsewhere)
