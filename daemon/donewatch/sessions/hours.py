"""The rules for how long someone has worked: in one session on each day, and in several side by side."""

import itertools
import math
from collections import Counter
from collections.abc import Iterable, Sequence
from datetime import date
from typing import NamedTuple

from donewatch import periods
from donewatch.sessions.activity import Turn, TurnKind

LONGEST_PAUSE_SECONDS = 15 * 60

Stretch = tuple[float, float]
"""Its start and its end."""


class Workday(NamedTuple):
    started_at: float
    stretches: list[Stretch]
    """They are in order, and do not overlap."""

    @property
    def minutes(self) -> int:
        return round(sum(end - start for start, end in self.stretches) / 60)


def workdays(turns: Iterable[Turn]) -> dict[date, Workday]:
    """Each local day that has a prompt. The time after a prompt belongs to its day, past midnight too."""
    days: dict[date, Workday] = {}
    current, since = None, 0.0
    for time, kind in sorted((turn.time, turn.kind) for turn in turns if turn.kind != TurnKind.OTHER):
        if current and 0 < time - since <= LONGEST_PAUSE_SECONDS:
            is_continued = bool(current.stretches) and current.stretches[-1][1] == since
            current.stretches.append((current.stretches.pop()[0] if is_continued else since, time))
        if kind == TurnKind.PROMPT:
            current = days.setdefault(periods.day_of(time), Workday(time, []))
        since = time
    return days


def shares(side_by_side: Sequence[Workday]) -> list[int]:
    """The whole minutes of each. Time that several have in common is split evenly among them.

    They are rounded by the largest remainder, so they add up to the rounded total.
    """
    changes = sorted(
        (time, step, number)
        for number, workday in enumerate(side_by_side)
        for stretch in workday.stretches
        for time, step in zip(stretch, (1, -1), strict=True)
    )
    minutes, running, total = [0.0] * len(side_by_side), Counter[int](), 0.0
    for (time, step, number), (until, *_) in itertools.pairwise(changes):
        running += Counter({number: step})  # This drops those that are no longer running.
        total += until - time if running else 0
        for each in running:
            minutes[each] += (until - time) / 60 / len(running)
    whole = list(map(math.floor, minutes))
    by_remainder = sorted(range(len(whole)), key=lambda number: whole[number] - minutes[number])
    for number in by_remainder[: round(total / 60) - sum(whole)]:
        whole[number] += 1
    return whole
