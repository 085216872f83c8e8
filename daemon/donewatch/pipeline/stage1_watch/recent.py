"""The transcripts that were written last. A new marker is nearly always in one of them."""

import heapq
import os
import time
from typing import NamedTuple

from donewatch.common import files
from donewatch.pipeline.stage1_watch.change import Change, Urgency

KEPT = 500
_RECENT_SECONDS = 7 * 86400
_FLOOD_RATE = 1000
"""File events and readings in a second."""
_FLOOD_SECONDS = 0.2
_FLOOD_FILES = 100


class _Seen(NamedTuple):
    modified_at: float
    stamp: int


class RecentFiles:
    def __init__(self) -> None:
        self._files: dict[str, _Seen] = {}
        self._activity = 0
        self._counted_since = time.monotonic()
        self.oldest_wanted = time.time() - _RECENT_SECONDS
        """A file that was last written before this time need not be passed to `note`."""

    def note(self, path: str, status: os.stat_result) -> None:
        """Call this for a file that has been read up to this status."""
        if status.st_mtime >= self.oldest_wanted or path in self._files:
            self._files[path] = _Seen(status.st_mtime, files.stamp(status))
            if len(self._files) > KEPT * 1.2:
                self._files = dict(self._newest(KEPT))
                oldest = min(seen.modified_at for seen in self._files.values())
                # Files that are dated in the future must not keep new ones out.
                self.oldest_wanted = min(oldest, time.time())

    def note_reading(self, path: str, status: os.stat_result) -> None:
        self._activity += 1
        self.note(path, status)

    def in_a_flood(self, new_events: int) -> list[Change]:
        """While many files change at once, a live write's event may queue behind theirs for seconds.

        So the newest files are then looked at directly, a few times a second.
        """
        self._activity += new_events
        seconds = time.monotonic() - self._counted_since
        if seconds < _FLOOD_SECONDS:
            return []
        is_flood = self._activity / seconds > _FLOOD_RATE
        self._activity, self._counted_since = 0, time.monotonic()
        return self.changes(Urgency.LIVE, _FLOOD_FILES) if is_flood else []

    def changes(self, urgency: Urgency, most: int = KEPT) -> list[Change]:
        """Those of the newest files that have changed since they were read."""
        found = []
        for path, seen in self._newest(most):
            if seen.modified_at < time.time() - _RECENT_SECONDS:
                break
            if (stamp := files.stamp_of(path)) != seen.stamp:
                found.append(Change.of(path, urgency))
                if stamp is None:
                    del self._files[path]
        return found

    def _newest(self, count: int) -> list[tuple[str, _Seen]]:
        return heapq.nlargest(count, self._files.items(), key=lambda item: item[1].modified_at)
