"""The order in which changed files are read: a live append before all else, and short reads first."""

import heapq
import itertools
from enum import IntEnum
from typing import NamedTuple


class Urgency(IntEnum):
    LIVE = 0
    CATCHING_UP = 1
    UNREAD = 2
    """Never yet read to its end, as after the first start."""


class _Entry(NamedTuple):
    urgency: Urgency
    size_class: int
    arrival: int
    changed_at: float
    path: str


class Backlog:
    def __init__(self) -> None:
        self._entries: dict[str, _Entry] = {}
        # Both heaps keep entries that were since replaced or taken; those are passed over.
        self._by_turn: list[_Entry] = []
        self._by_change: list[tuple[float, str]] = []
        self._arrivals = itertools.count()

    def __bool__(self) -> bool:
        return bool(self._entries)

    def __contains__(self, path: object) -> bool:
        return path in self._entries

    def add(self, path: str, urgency: Urgency, unread: int = 0, changed_at: float = 0) -> None:
        known = self._entries.get(path)
        if known and known.urgency <= urgency and known.changed_at >= changed_at:
            return
        entry = _Entry(
            min(urgency, known.urgency) if known else urgency,
            max(unread, 0) >> 14,
            known.arrival if known else next(self._arrivals),
            changed_at,
            path,
        )
        self._entries[path] = entry
        heapq.heappush(self._by_turn, entry)
        if not self._by_change or self._by_change[0] != (-changed_at, path):
            heapq.heappush(self._by_change, (-changed_at, path))

    def take(self) -> tuple[str, Urgency]:
        entry = heapq.heappop(self._by_turn)
        while self._entries.get(entry.path) is not entry:
            entry = heapq.heappop(self._by_turn)
        del self._entries[entry.path]
        if not self._entries:
            self._entries, self._by_turn, self._by_change = {}, [], []
        return entry.path, entry.urgency

    def newest_change(self) -> float:
        """No file that is still to be read has changed after this time."""
        while self._by_change and self._by_change[0][1] not in self._entries:
            heapq.heappop(self._by_change)
        return -self._by_change[0][0] if self._by_change else float("-inf")
