"""Decides whose marker it is, when a parent and its fork may both be unread.

A marker that is older than our first sight of its file may be a copy. Its reading is held until
every file that changed after the marker was typed has been read, as only those can hold the
original. The held readings then go on in order of their claim, and the ledger takes the first.
"""

import heapq
import time
from collections.abc import Container

from donewatch.store.ledger import Ledger
from donewatch.transcript.session import Marked
from donewatch.watch import files
from donewatch.watch.reader import Reader, Reading

FRESH_SECONDS = 1.0
"""A marker that the client has only just written is at most this old."""


class Contest:
    def __init__(self, ledger: Ledger) -> None:
        self._ledger = ledger
        self._held: dict[str, tuple[Reader, Reading, bool]] = {}
        self._by_time: list[tuple[float, str]] = []
        self._by_claim: list[tuple[bool, float, str]] = []
        self._waiting: set[str] = set()
        self._leader = ""
        """The last to go on. Its later markers come before those of any weaker claim."""

    def __bool__(self) -> bool:
        return bool(self._held)

    def __contains__(self, path: str) -> bool:
        return path in self._held

    def hold(self, reader: Reader, reading: Reading) -> float | None:
        """Takes the reading if a marker in it may be a copy, and returns when that was typed."""
        now = time.time()
        claims = []
        for marker in (fact.marker for fact in reading.facts if isinstance(fact, Marked)):
            typed_at = marker.time if marker.time and marker.time <= now else 0
            settled = typed_at > reader.cursor.seen_at or marker.forked or marker.id in reading.preexisting
            if not settled and self._ledger.owner(marker.id) is None:
                claims.append((0 if marker.foreign else typed_at, marker.foreign))
        if not claims:
            return None
        typed_at = min(claims)[0]
        self._held[reader.path] = reader, reading, any(foreign for _, foreign in claims)
        heapq.heappush(self._by_time, (-typed_at, reader.path))
        self._waiting.add(reader.path)
        return typed_at

    def has_one_typed_after(self, moment: float) -> bool:
        return bool(self._by_time) and -self._by_time[0][0] - files.CLOCK_GRAIN > moment

    def next_decided(self, newest_unread: float, unread: Container[str]) -> tuple[Reader, Reading] | None:
        """`newest_unread` is the last change of any file that is still to be read."""
        while self.has_one_typed_after(newest_unread):
            path = heapq.heappop(self._by_time)[1]
            self._waiting.remove(path)
            heapq.heappush(self._by_claim, (self._held[path][2], files.age_rank(path), path))
        leader_reads_on = self._leader in self._waiting or (
            self._leader in unread and self._leader not in self
        )
        if leader_reads_on or not self._by_claim:
            return None
        reader, reading, _ = self._held.pop(heapq.heappop(self._by_claim)[2])
        self._leader = reader.path if reader.stamp is None else ""
        return reader, reading
