"""Decides whose marker it is, when a fork may have copied it.

A marker that was typed before donewatch first saw its file may have been copied there by a fork,
and the parent may be unread too. Only a file that has changed since the marker was typed can hold the
original. So the reading waits until all such files have been read, and then `ownership.owner` decides.

A fork copies prompts too. Those that a hook wants to hear of are treated here just like markers.
"""

import heapq
import time
from collections import defaultdict
from collections.abc import Container
from typing import NamedTuple

from donewatch.disk import files
from donewatch.sessions import ownership
from donewatch.sessions.ownership import Claim
from donewatch.sessions.session import Command, Input, Session, SkipReason
from donewatch.state.store import Store
from donewatch.watch.baselines import Baselines
from donewatch.watch.reader import Reading

FRESH_SECONDS = 1.0
"""A marker that the client has only just written is at most this old."""
_UNCONTESTED = float("inf")
"""Used in place of a time when no marker in the reading could be a copy."""


class Owners:
    """Gathers the daemon's evidence for `sessions.ownership`, and keeps the claims in the store."""

    def __init__(self, store: Store, first_watch: float) -> None:
        self._ledger, self._claims = store.ledger, store.claims
        self._first_watch = first_watch

    def why_not_new(self, reading: Reading, marker: Command) -> SkipReason | None:
        return ownership.why_not_new(
            self._claim_with_earlier_looks(reading, marker),
            self.first_seen_in(marker),
            lost_to_a_rival=marker.id in reading.lost_to_rivals,
        )

    def keep_claim(self, reading: Reading, marker: Command) -> None:
        """Call this for each marker that does not fire."""
        self._claims.save(marker.id, self._claim_with_earlier_looks(reading, marker))

    def own_marker(self, session_id: str, session: Session) -> Command | None:
        """The session's last marker, unless that is a copy."""
        if (marker := session.last_marker) is None:
            return None
        owner = ownership.owner(self._claims.on_marker(marker.id), self._ledger.fired_in(marker.id))
        return marker if owner == session_id else None

    def may_change_with_more_reading(self, session: Session) -> bool:
        """Whether a file that is not read yet could change the answer of `own_marker`."""
        return session.last_marker is not None and self._ledger.fired_in(session.last_marker.id) is None

    def first_seen_in(self, typed: Input) -> str | None:
        if isinstance(typed, Command):
            return self._ledger.first_seen_in(typed.id)
        return self._ledger.prompt_first_seen_in(typed.id)

    def claim(self, reading: Reading, typed: Input) -> Claim:
        return Claim(
            reading.session_id,
            created_at=min(files.created_at(reading.path), reading.status.st_mtime),
            points_elsewhere=typed.points_elsewhere,
            is_forked=typed.forked,
            is_surely_original=self.is_surely_original(reading, typed, time.time()),
            is_preexisting=typed.id in reading.preexisting,
        )

    def is_surely_original(self, reading: Reading, typed: Input, now: float) -> bool:
        at = time_of(typed, now)
        # A marker that is old under a root that was added later may be new under another root.
        is_older_than_donewatch = typed.id in reading.preexisting and at <= self._first_watch
        return at > reading.cursor.seen_at or is_older_than_donewatch

    def _claim_with_earlier_looks(self, reading: Reading, marker: Command) -> Claim:
        """Compaction may append a fork's marker again without saying where it came from."""
        claim = self.claim(reading, marker)
        if earlier := self._claims.get(marker.id, reading.session_id):
            return ownership.merged(claim, earlier._replace(is_preexisting=claim.is_preexisting))
        return claim


def time_of(typed: Input, now: float) -> float:
    """A marker with no time, or with one in the future, may be of any age."""
    return typed.time if typed.time and typed.time <= now else 0


class _Waiting(NamedTuple):
    """Sorts the reading with the newest markers first, since the fewest files can hold their originals."""

    negative_typed_at: float
    path: str


class _Paused(NamedTuple):
    until: float
    path: str


class ForkResolver:
    """Keeps a reading waiting until it is known which of its markers are copies."""

    def __init__(self, owners: Owners, baselines: Baselines) -> None:
        self._owners = owners
        self._baselines = baselines
        self._readings: dict[str, Reading] = {}
        self._files_with_marker: defaultdict[str, dict[str, Input]] = defaultdict(dict)
        """For each undecided marker, its record in each waiting reading, by path."""
        self._typed_at: dict[str, float] = {}
        self._waiting: list[_Waiting] = []
        self._paused: list[_Paused] = []
        """Readings of files that may be backups which are still being copied."""

    @property
    def has_undecided(self) -> bool:
        return bool(self._readings)

    @property
    def next_due(self) -> float:
        """When a waiting reading needs another look, if no file is left to read."""
        if self._waiting:
            return 0
        return self._paused[0].until if self._paused else float("inf")

    def is_plain(self, reading: Reading) -> bool:
        """Whether nothing in it can be a copy, as with every live write. It can then be recorded at once."""
        now = time.time()
        return reading.path not in self._readings and all(
            self._owners.is_surely_original(reading, m, now) for m in reading.inputs
        )

    def add(self, reading: Reading) -> bool:
        """Takes a reading, or the same one again after it has grown.

        Returns True if it holds a new possible copy that was not written just now. The original may then
        lie in a file that sent no event, so the caller must ask for a sweep.
        """
        now, path = time.time(), reading.path
        undecided = [m for m in reading.inputs if not m.forked and self._owners.first_seen_in(m) is None]
        for typed in undecided:
            self._files_with_marker[typed.id][path] = typed
        # A record that names another session may keep the time of an original of any age.
        times = [
            0 if typed.other_session else time_of(typed, now)
            for typed in undecided
            if not self._owners.is_surely_original(reading, typed, now)
        ]
        before, earliest = self._typed_at.get(path, _UNCONTESTED), min(times, default=_UNCONTESTED)
        self._readings[path], self._typed_at[path] = reading, earliest
        self._wait(path)
        return earliest < min(before, now - FRESH_SECONDS)

    def next_decided(self, newest_unread: float, unread: Container[str]) -> Reading | None:
        """A reading that can be recorded now, with its `lost_to_rivals` filled in.

        `newest_unread` is the latest time at which any of the `unread` files has changed.
        """
        while self._paused and self._paused[0].until <= time.monotonic():
            self._wait(heapq.heappop(self._paused).path)
        while self._waiting:
            typed_at, path = -self._waiting[0].negative_typed_at, self._waiting[0].path
            is_current = self._typed_at.get(path) == typed_at
            is_contested = typed_at != _UNCONTESTED
            if is_current and is_contested and typed_at - files.CLOCK_GRAIN <= newest_unread:
                return None
            heapq.heappop(self._waiting)
            if not is_current or (is_contested and path in unread):
                continue  # It has grown, or is growing, and is added again at its new end.
            if is_contested and (seconds := self._baselines.check_for_backup(self._readings[path])):
                heapq.heappush(self._paused, _Paused(time.monotonic() + seconds, path))
                continue
            return self._decide(self._readings[path])
        return None

    def _wait(self, path: str) -> None:
        if path in self._typed_at:
            heapq.heappush(self._waiting, _Waiting(-self._typed_at[path], path))

    def _decide(self, reading: Reading) -> Reading:
        for typed in reading.inputs:
            rivals = self._files_with_marker.get(typed.id, {})
            if len(rivals) > 1:
                claims = [self._owners.claim(self._readings[path], record) for path, record in rivals.items()]
                if ownership.owner(claims, self._owners.first_seen_in(typed)) != reading.session_id:
                    reading.lost_to_rivals.add(typed.id)
            rivals.pop(reading.path, None)
            if not rivals:
                self._files_with_marker.pop(typed.id, None)
        del self._readings[reading.path], self._typed_at[reading.path]
        if not self._readings:  # What is left in the heaps is out of date, and must not count as due.
            self._waiting, self._paused = [], []
        return reading
