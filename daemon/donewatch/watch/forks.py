"""Decides whose marker it is, when a fork may have copied it.

A marker that was typed before donewatch first saw its file may have been copied there by a fork,
and the parent may be unread too. Such a reading is contested. It waits until nothing is left to read,
and then `ownership.owner` decides among all the readings that have the marker.

A fork copies prompts too. Those that a hook wants to hear of are treated here just like markers.
"""

import math
import time
from collections import defaultdict

from donewatch.disk import files
from donewatch.sessions import ownership
from donewatch.sessions.ownership import Claim
from donewatch.sessions.session import Command, Input, Session, SkipReason
from donewatch.state.store import Store
from donewatch.watch.baselines import Baselines
from donewatch.watch.reader import Reading

FRESH_SECONDS = 1.0
"""A marker that the client has only just written is at most this old."""
_BACKUP_POLL_SECONDS = 0.05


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

    def may_change_with_more_reading(self, session: Session) -> bool:
        """Whether a file that is not read yet could change whose the session's last marker is."""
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


class ContestedReadings:
    """Keeps the readings whose markers may be copies, until it is known which are."""

    def __init__(self, owners: Owners, baselines: Baselines) -> None:
        self._owners = owners
        self._baselines = baselines
        self._readings: dict[str, Reading] = {}
        self._files_with_marker: defaultdict[str, dict[str, Input]] = defaultdict(dict)
        """For each undecided marker, its record in each waiting reading, by path."""
        self.next_due = math.inf
        """When to call `take_decided`, if nothing is left to read by then."""

    def __bool__(self) -> bool:
        return bool(self._readings)

    def is_contested(self, reading: Reading) -> bool:
        """False if nothing in it can be a copy, as with every write to a file that was seen before."""
        now = time.time()
        return reading.path in self._readings or not all(
            self._owners.is_surely_original(reading, typed, now) for typed in reading.inputs
        )

    def add(self, reading: Reading) -> bool:
        """Takes a reading, or the same one again after it has grown.

        Returns True if it holds a new possible copy that was not written just now. The original may then
        lie in a file that sent no event, so the caller must ask for a sweep.
        """
        now, may_be_old = time.time(), False
        self._readings[reading.path], self.next_due = reading, 0
        for typed in reading.inputs:
            if typed.forked or self._owners.first_seen_in(typed):
                continue
            is_new = reading.path not in self._files_with_marker[typed.id]
            self._files_with_marker[typed.id][reading.path] = typed
            if is_new and not self._owners.is_surely_original(reading, typed, now):
                # A record that names another session may keep the time of an original of any age.
                may_be_old |= bool(typed.other_session) or time_of(typed, now) < now - FRESH_SECONDS
        return may_be_old

    def take_decided(self) -> Reading | None:
        """A reading to record, with its `lost_to_rivals` filled in. Call it when nothing is left to read."""
        for reading in self._readings.values():
            if not self._baselines.may_yet_prove_a_backup(reading):
                self._decide(reading)
                del self._readings[reading.path]
                self.next_due = 0 if self._readings else math.inf
                return reading
        self.next_due = time.monotonic() + _BACKUP_POLL_SECONDS
        return None

    def _decide(self, reading: Reading) -> None:
        for typed in reading.inputs:
            rivals = self._files_with_marker.get(typed.id, {})
            if len(rivals) > 1:
                claims = [self._owners.claim(self._readings[path], record) for path, record in rivals.items()]
                if ownership.owner(claims, self._owners.first_seen_in(typed)) != reading.session_id:
                    reading.lost_to_rivals.add(typed.id)
            rivals.pop(reading.path, None)
            if not rivals:
                self._files_with_marker.pop(typed.id, None)
