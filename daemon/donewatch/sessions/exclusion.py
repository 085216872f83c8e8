"""The rule for whether a session is excluded, so that no hook runs for it.

It is if it began in an excluded directory, or if any of its prompts or markers was typed in one. A later
`/done` elsewhere does not lift that, since a copy of the transcript would hold the excluded work too.
"""

from collections.abc import Sequence
from typing import Protocol

from donewatch.disk import directories


class HasDirectories(Protocol):
    """A `Session`, or the `Origin` that is stored with one of its events."""

    @property
    def directories(self) -> Sequence[str]: ...


def is_excluded(exclude: Sequence[str], *views: HasDirectories | None) -> bool:
    """`views` are what is known of one session.

    It also counts as excluded if no directory is known, if a marker names none, or if one cannot be mapped.
    """
    if not exclude:
        return False
    used = {directory for view in views if view for directory in view.directories}
    return not used or any(directories.as_posix(d) is None or directories.covers(exclude, d) for d in used)
