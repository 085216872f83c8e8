"""The transcripts that wait to be read. Live writes come first, then short reads, then the oldest."""

import heapq
import itertools
import os
from enum import IntEnum
from typing import NamedTuple

from donewatch.disk import files

SIZE_STEP = 16 << 10
"""Reads whose sizes differ by less than this count as equally short."""


class Urgency(IntEnum):
    LIVE = 0
    """The file is being written right now."""
    CATCHING_UP = 1
    BACKLOG = 2
    """The file has never been read to its end, as after the first start or the copying of a backup."""


class Change(NamedTuple):
    """What a file event or a sweep reports: this transcript is worth reading."""

    path: str
    urgency: Urgency
    size: int = 0
    changed_at: float = 0
    """Its ctime, or 0 if it is gone."""

    @classmethod
    def of(cls, path: str, urgency: Urgency) -> "Change":
        try:
            status = os.stat(path)
        except OSError:
            return cls(path, max(urgency, Urgency.CATCHING_UP))
        # A backup that is being copied in sends file events too, and must not delay a live marker.
        return cls(
            path, Urgency.BACKLOG if files.is_backdated(status) else urgency, status.st_size, status.st_ctime
        )


class _Queued(NamedTuple):
    """The first four fields are the order."""

    urgency: Urgency
    size_in_steps: int
    first_changed_at: float
    arrival: int
    changed_at: float
    path: str


class _ByChange(NamedTuple):
    """Sorts the latest change first."""

    negative_changed_at: float
    path: str


class ReadQueue:
    def __init__(self) -> None:
        self._entries: dict[str, _Queued] = {}
        # Both heaps still hold entries that were since replaced or taken. Those are passed over.
        self._by_turn: list[_Queued] = []
        self._by_change: list[_ByChange] = []
        self._arrivals = itertools.count()

    def __len__(self) -> int:
        return len(self._entries)

    def __contains__(self, path: object) -> bool:
        return path in self._entries

    def add(self, change: Change, already_read: int = 0) -> None:
        path, urgency, changed_at = change.path, change.urgency, change.changed_at
        size = max(0, change.size - already_read)
        known = self._entries.get(path)
        if known is None:
            entry = _Queued(urgency, size // SIZE_STEP, changed_at, next(self._arrivals), changed_at, path)
        elif urgency < known.urgency:
            entry = known._replace(urgency=urgency, size_in_steps=size // SIZE_STEP, changed_at=changed_at)
        elif changed_at > known.changed_at:
            entry = known._replace(changed_at=changed_at)
        else:
            return
        self._entries[path] = entry
        heapq.heappush(self._by_turn, entry)
        if not self._by_change or self._by_change[0] != (-changed_at, path):
            heapq.heappush(self._by_change, _ByChange(-changed_at, path))

    def take(self, *, live_only: bool) -> tuple[str, Urgency] | None:
        if not self._entries:
            return None
        while self._entries.get(self._by_turn[0].path) is not self._by_turn[0]:
            heapq.heappop(self._by_turn)
        if live_only and self._by_turn[0].urgency != Urgency.LIVE:
            return None
        entry = heapq.heappop(self._by_turn)
        del self._entries[entry.path]
        if not self._entries:  # New containers give back the memory of a long backlog.
            self._entries, self._by_turn, self._by_change = {}, [], []
        return entry.path, entry.urgency

    def newest_change(self) -> float:
        """No file in the queue has changed after this time."""
        while self._by_change and self._by_change[0].path not in self._entries:
            heapq.heappop(self._by_change)
        return -self._by_change[0].negative_changed_at if self._by_change else float("-inf")
