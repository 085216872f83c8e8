"""The rule for whether something is too old to fire: a marker, or a prompt that reopens or begins a visit.

There are two ways to be too old. One is by place: the input lies in its file's baseline, which is the part
that was there before donewatch, or that came with a backup. The other is by date.
"""

from collections.abc import Callable, Container
from typing import NamedTuple

from donewatch.sessions.session import Input, SkipReason


class AgeRule(NamedTuple):
    ignore_before: float | None
    """From the config. If it is set, the time of the install does not count."""
    first_watch: float
    """When the first root was first watched."""
    installed_at: Callable[[], float | None]
    """Gives the time that `install` has kept. That is never after the first watch, so it is seldom asked."""

    def why_too_old(
        self, typed: Input, baseline_ids: Container[str], not_before: float = 0
    ) -> SkipReason | None:
        """None if it may fire. An input with no date is too old only by its place.

        A marker fires whatever its date, unless that is ignored. A visit has a further bound, `not_before`.
        """
        if typed.id in baseline_ids:
            return SkipReason.PRE_EXISTING
        if typed.time is not None and (typed.time < not_before or self._is_ignored(typed.time)):
            return SkipReason.IGNORED
        return None

    def _is_ignored(self, time: float) -> bool:
        if self.ignore_before is not None:
            return time < self.ignore_before
        return time < self.first_watch and time < (self.installed_at() or 0)
