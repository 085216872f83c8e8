"""Turns the words for a day or a period into local days. Every command that takes one asks here."""

import re
from datetime import date, datetime, time, timedelta
from typing import NamedTuple

_WEEKDAYS = ("monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday")
_MONTHS = (
    *("january", "february", "march", "april", "may", "june"),
    *("july", "august", "september", "october", "november", "december"),
)
_LONGER_THAN_A_MONTH = timedelta(31)


class Period(NamedTuple):
    """Whole local days. Both ends belong to it."""

    first: date
    last: date

    @property
    def start(self) -> float:
        return start_of(self.first)

    @property
    def end(self) -> float:
        """The first moment after it."""
        return start_of(self.last + timedelta(1))


def day_of(seconds: float) -> date:
    return datetime.fromtimestamp(seconds).date()  # noqa: DTZ006


def start_of(day: date) -> float:
    return datetime.combine(day, time()).timestamp()


def named_day(word: str, today: date) -> date | None:
    """`today`, `yesterday`, or the latest such weekday, today included."""
    days_ago = {name: (today.weekday() - number) % 7 for number, name in enumerate(_WEEKDAYS)}
    days = (days_ago | {"today": 0, "yesterday": 1}).get(word.lower())
    return None if days is None else today - timedelta(days)


def parse(text: str, today: date) -> Period | None:
    """None if the text is no period. One that ends before it begins is given as it is."""
    start, dots, end = text.lower().partition("..")
    try:
        first = last = _single(start, today)
        if first and dots:
            last = _single(end, _end_of_the_next(end, first.first) or today)
    except ValueError:  # There is no such day.
        return None
    return first and last and Period(first.first, last.last)


def _single(word: str, today: date) -> Period | None:
    monday, first_of_the_month = today - timedelta(today.weekday()), today.replace(day=1)
    if day := named_day(word, today):
        return Period(day, day)
    if word in ("week", "last-week"):
        monday -= timedelta(0 if word == "week" else 7)
        return Period(monday, monday + timedelta(6))
    if word in ("month", "last-month"):
        return _month_of(first_of_the_month - timedelta(0 if word == "month" else 1))
    if word in _MONTHS:
        month = _MONTHS.index(word) + 1
        return _month_of(date(today.year - (month > today.month), month, 1))
    if match := re.fullmatch(r"([12]\d{3})-(\d\d)(?:-(\d\d))?", word):
        day = date(int(match[1]), int(match[2]), int(match[3] or 1))
        return Period(day, day) if match[3] else _month_of(day)
    return None


def _end_of_the_next(word: str, start: date) -> date | None:
    """The day from which the latest weekday or month of this name is the first one from `start` on."""
    if word in _WEEKDAYS:
        return start + timedelta(6)
    return date(start.year + 1, start.month, 1) - timedelta(1) if word in _MONTHS else None


def _month_of(day: date) -> Period:
    first = day.replace(day=1)
    return Period(first, (first + _LONGER_THAN_A_MONTH).replace(day=1) - timedelta(1))
