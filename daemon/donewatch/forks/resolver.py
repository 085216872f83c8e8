"""Decides whose marker it is, when a parent and its fork may both be unread.

A marker that is older than our first sight of its file may be a copy. Its reading is held until
every file that changed after the marker was typed has been read, as only those can hold the
original. The held readings then go on in order of their claim, and the ledger takes the first:
a file that its markers name before one that they do not, and then the oldest.
"""

import heapq
import time
from collections import defaultdict
from collections.abc import Container
from typing import NamedTuple

from donewatch.layout import files
from donewatch.reading.reader import Reader, Reading
from donewatch.store.ledger import Ledger

FRESH_SECONDS = 1.0
"""A marker that the client has only just written is at most this old."""
NOTHING = float("-inf")


class _Held(NamedTuple):
    reader: Reader
    reading: Reading
    foreign: set[str]
    """Its unowned markers that name another session."""


class ForkResolver:
    def __init__(self, ledger: Ledger, first_watch: float) -> None:
        self._ledger, self._first_watch = ledger, first_watch
        self._held: dict[str, _Held] = {}
        self._foreign_in: defaultdict[str, list[str]] = defaultdict(list)
        self._waiting: set[str] = set()
        self._waiting_changed_at = NOTHING
        self._by_time: list[tuple[float, str]] = []
        self._by_claim: list[tuple[bool, float, bool, str]] = []
        self._leader = ""
        """The last to go on. Its later markers come before those of any weaker claim."""

    def __bool__(self) -> bool:
        return bool(self._held)

    def __contains__(self, path: str) -> bool:
        return path in self._held

    def hold(self, reader: Reader, reading: Reading) -> float | None:
        """Takes the reading if a marker in it may be a copy, and returns when that was typed."""
        now, path = time.time(), reader.path
        times, foreign = [], set()
        for marker in reading.markers:
            typed_at = marker.time if marker.time and marker.time <= now else 0
            # What is old under a root that was added later may be new under another.
            is_old = marker.id in reading.preexisting and typed_at <= self._first_watch
            is_plain = typed_at > reader.cursor.seen_at or marker.forked or is_old
            if not is_plain and self._ledger.owner(marker.id) is None:
                times.append(0 if marker.foreign else typed_at)
                if marker.foreign:
                    foreign.add(marker.id)
                    self._foreign_in[marker.id].append(path)
        if not times:
            return None
        self._held[path] = _Held(reader, reading, foreign)
        self._waiting.add(path)
        heapq.heappush(self._by_time, (-min(times), path))
        if min(times) < now - FRESH_SECONDS:  # it waits for an early marker, and may own a later one
            self._waiting_changed_at = max(self._waiting_changed_at, reading.status.st_ctime)
        return min(times)

    def has_one_typed_after(self, moment: float) -> bool:
        return bool(self._by_time) and -self._by_time[0][0] - files.CLOCK_GRAIN > moment

    def next_decided(self, newest_unread: float, unread: Container[str]) -> tuple[Reader, Reading] | None:
        """`newest_unread` is the last change of any file that is still to be read."""
        if newest_unread == NOTHING:
            self._waiting_changed_at = NOTHING
        while self.has_one_typed_after(max(newest_unread, self._waiting_changed_at)):
            path = heapq.heappop(self._by_time)[1]
            self._waiting.remove(path)
            self._rank(path)
        if self._leader in self._waiting or (self._leader in unread and self._leader not in self):
            return None
        while self._by_claim:
            was_foreign, *_, path = heapq.heappop(self._by_claim)
            if self._is_ranked(path) and was_foreign == bool(self._held[path].foreign):
                return self._release(path)
        return None

    def _is_ranked(self, path: str) -> bool:
        return path in self._held and path not in self._waiting

    def _rank(self, path: str) -> None:
        _, reading, foreign = self._held[path]
        heapq.heappush(self._by_claim, (bool(foreign), files.age_rank(path), bool(reading.preexisting), path))

    def _release(self, path: str) -> tuple[Reader, Reading]:
        reader, reading, _ = self._held.pop(path)
        self._leader = path if reader.stamp is None else ""
        for marker in reading.markers:  # now owned, so they no longer weaken a fork's claim to its own
            for fork in filter(self._held.__contains__, self._foreign_in.pop(marker.id, ())):
                self._held[fork].foreign.discard(marker.id)
                if self._is_ranked(fork) and not self._held[fork].foreign:
                    self._rank(fork)
        return reader, reading
