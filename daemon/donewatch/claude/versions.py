"""What the client's version tells of it."""

import re

_FIRST_WITH_RELIABLE_ENTRIES = "2.1.226"
"""Older clients write no entry in `sessions/`, or keep a stale one."""
FIRST_WITH_INSTANT = "2.1.226"
"""The oldest client that is known to load the plugin of `install --instant`. 2.1.119 ignores it."""


def tells_of_open_sessions(version: str | None) -> bool:
    return not _is_older(version, _FIRST_WITH_RELIABLE_ENTRIES)


def is_too_old_for_instant(version: str | None) -> bool:
    return _is_older(version, FIRST_WITH_INSTANT)


def _is_older(version: str | None, other: str) -> bool:
    """A version that is unknown counts as new."""
    match = re.match(r"(\d{1,9})\.(\d{1,9})\.(\d{1,9})", version or "")
    return match is not None and [*map(int, match.groups())] < [*map(int, other.split("."))]
