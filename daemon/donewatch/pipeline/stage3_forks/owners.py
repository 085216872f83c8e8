"""Gathers the daemon's evidence for `sessions.ownership`, and keeps the claims in the store."""

import time

from donewatch.common import files
from donewatch.kept.store import Store
from donewatch.pipeline.stage2_reading.reader import Reading
from donewatch.sessions import ownership
from donewatch.sessions.ownership import Claim
from donewatch.sessions.session import Command, Input, Session
from donewatch.sessions.skips import SkipReason


class Owners:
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
