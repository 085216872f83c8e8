"""The sums of `report`, over sessions that overlap, fork, and cross midnight and a change of the clocks."""

import os
import re
import tempfile
from datetime import date, timedelta

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from donewatch import periods
from donewatch.text import iso_time
from tests.support.home import Home
from tests.support.records import prompt, reply

pytestmark = pytest.mark.slow

BERLIN = "CET-1CEST,M3.5.0,M10.5.0/3"
# In Berlin these are 23:40 on Friday, and 20 minutes before the clocks go back on Sunday, 2026-10-25.
STARTS = (1792791600, 1792888800)
DAYS = [str(date(2026, 10, 23) + timedelta(number)) for number in range(3)]
STEPS = st.lists(
    st.tuples(st.sampled_from([prompt, reply]), st.sampled_from([0, 7, 50, 333, 900, 901])), max_size=7
)


@st.composite
def histories(draw):
    """Each session is a list of times and records. A fork begins with some of an earlier session's."""
    sessions = []
    for _ in range(draw(st.integers(1, 4))):
        parent = draw(st.sampled_from([[], *sessions]))
        turns = parent[: draw(st.integers(0, len(parent)))]
        time = turns[-1][0] if turns else draw(st.sampled_from(STARTS))
        for make, pause in [(prompt, draw(st.integers(1, 1200))), *draw(STEPS)]:
            time += pause
            turns.append((time, make(timestamp=iso_time(time))))
        sessions.append(turns)
    return sessions


def busy_seconds(sessions):
    """For each day, the seconds after its prompts in which any session was at work on turns of its own."""
    seen, days = set(), {day: set() for day in DAYS}
    for turns in sessions:
        own = sorted((time, row["type"] != "user") for time, row in turns if row["uuid"] not in seen)
        seen.update(row["uuid"] for _, row in turns)
        day = None
        for (time, is_reply), (until, _) in zip(own, own[1:], strict=False):  # noqa: RUF007
            day = day if is_reply else iso_time(time + 7200)[:10]
            days[day].update(range(time, until) if until - time <= 900 else ())
    return days


@settings(max_examples=40)
@given(histories())
def test_minutes_add_up_and_a_row_is_the_same_in_every_report(sessions):
    with tempfile.TemporaryDirectory() as folder:
        home = Home(folder)
        home.env["TZ"] = BERLIN
        for age, turns in enumerate(sessions, 1):
            os.utime(home.write(*(row for _, row in turns)), (age, age))
        week, by_day = (
            home.json("report", "2026-10-19..sunday"),
            {day: home.json("report", day) for day in DAYS},
        )
        assert week == [row for rows in by_day.values() for row in rows]
        totals = {day: sum(row["minutes"] for row in rows) for day, rows in by_day.items()}
        assert totals == {day: round(len(seconds) / 60) for day, seconds in busy_seconds(sessions).items()}
        hours, minutes = re.search(
            r"In all: (?:(\d+) h )?(\d+) min", home.cli("report", "2026-10").stdout
        ).groups(0)
        assert 60 * int(hours) + int(minutes) == sum(totals.values())
        (alone,) = home.json("report", "--since", DAYS[0], "--limit", "1")
        assert alone == week[0] | {"minutes": alone["active_minutes"]}


@pytest.mark.parametrize(
    ("text", "days"),
    [
        ("Today", "2026-03-05 2026-03-05"),
        ("friday", "2026-02-27 2026-02-27"),
        ("week", "2026-03-02 2026-03-08"),
        ("last-week", "2026-02-23 2026-03-01"),
        ("month", "2026-03-01 2026-03-31"),
        ("last-month", "2026-02-01 2026-02-28"),
        ("march", "2026-03-01 2026-03-31"),
        ("december", "2025-12-01 2025-12-31"),
        ("2024-02", "2024-02-01 2024-02-29"),
        ("monday..friday", "2026-03-02 2026-03-06"),
        ("monday..monday", "2026-03-02 2026-03-02"),
        ("november..january", "2025-11-01 2026-01-31"),
        ("2024-06-15..june", "2024-06-15 2024-06-30"),
        ("last-week..yesterday", "2026-02-23 2026-03-04"),
        *(
            (text, "")
            for text in ("", "7d", "2026-13", "today..", "..today", "0001-01", "a..b", "today..today..today")
        ),
    ],
)
def test_periods_on_a_thursday(text, days):
    assert " ".join(map(str, periods.parse(text, date(2026, 3, 5)) or ())) == days
