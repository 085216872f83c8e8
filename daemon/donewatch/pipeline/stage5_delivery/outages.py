"""Follows the failures in a row of each hook that never gives up, whichever sessions they were for."""

from dataclasses import dataclass

REPORT_SECONDS = 30.0
"""The user is told once a hook has done nothing but fail for this long."""
QUICK_FAILURES = 20
"""After this many, the destination is taken to be down, and the hook pauses between its attempts."""
_PAUSE_SECONDS = 0.25
_GAP_SECONDS = 60.0
"""Failures that are further apart than this say nothing about the time between them."""


@dataclass(slots=True)
class _Outage:
    began_at: float
    last_failed_at: float
    failures: int = 0


class Outages:
    """Times are on the monotonic clock."""

    def __init__(self) -> None:
        self._outages: dict[str, _Outage] = {}

    def failed(self, hook: str, began_at: float, ended_at: float) -> bool:
        """Takes one attempt, and returns True if the outage is now long enough to report."""
        outage = self._outages.get(hook)
        if outage is None or began_at > outage.last_failed_at + _GAP_SECONDS:
            outage = self._outages[hook] = _Outage(began_at, ended_at)
        outage.failures += 1
        outage.last_failed_at = ended_at
        return ended_at >= outage.began_at + REPORT_SECONDS

    def succeeded(self, hook: str) -> None:
        self._outages.pop(hook, None)

    def next_attempt_at(self, hook: str) -> float:
        outage = self._outages.get(hook)
        return outage.last_failed_at + _PAUSE_SECONDS if outage and outage.failures >= QUICK_FAILURES else 0
