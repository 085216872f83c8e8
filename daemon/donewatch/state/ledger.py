"""The ledger: the markers and prompts that were ever seen, and how far their events have come.

It outlives the files, which is why a copied, restored or rewritten transcript fires nothing again.
"""

import os
import sqlite3
from collections.abc import Iterable
from contextlib import suppress
from typing import NamedTuple

from donewatch.sessions.event import SessionInfo
from donewatch.sessions.forgetting import Forgetting
from donewatch.sessions.ownership import Claim
from donewatch.sessions.session import SkipReason
from donewatch.sessions.stages import Stage
from donewatch.state.codec import pack, unpack
from donewatch.state.database import Queries

_FIRED = "stage != 'skipped'"
_ALIVE = "stage IN ('done', 'settled', 'closed')"


class FiredMarker(NamedTuple):
    """A marker that has fired, and may have events still to come."""

    id: str
    stage: Stage
    info: SessionInfo
    began_in: str | None

    @property
    def path(self) -> str:
        return self.info.transcript


class Visit(NamedTuple):
    """A stretch of work in a session that is not done: from a new prompt until the session is free."""

    session_id: str
    stage: Stage
    prompt_id: str
    prompted_at: float
    """The time of its latest prompt."""
    path: str


class Ledger(Queries):
    def first_seen_in(self, marker_id: str) -> str | None:
        """The session in which this id was first met. It fires nowhere after that."""
        return self._value(str, "SELECT session_id FROM markers WHERE id = ?", marker_id)

    def prompt_first_seen_in(self, prompt_id: str) -> str | None:
        return self._value(str, "SELECT session_id FROM prompts WHERE id = ?", prompt_id)

    def fired_in(self, marker_id: str) -> str | None:
        return self._value(str, f"SELECT session_id FROM markers WHERE id = ? AND {_FIRED}", marker_id)

    def skip_reason(self, marker_id: str, session_id: str) -> SkipReason | None:
        query = "SELECT reason FROM skips WHERE marker_id = ? AND session_id = ?"
        return self._value(SkipReason, query, marker_id, session_id)

    def current_marker(self, session_id: str) -> FiredMarker | None:
        """The session's marker that is neither reopened nor superseded. There is at most one."""
        row = self._db.execute(
            f"SELECT id, stage, about, began_in FROM markers WHERE session_id = ? AND {_ALIVE}", (session_id,)
        ).fetchone()
        return FiredMarker(row[0], row[1], unpack(row[2], SessionInfo), row[3]) if row else None

    def unclosed(self, session_id: str) -> FiredMarker | Visit | None:
        """What the session is owed a `closed` for, if anything."""
        marker = self.current_marker(session_id)
        if marker and marker.stage != "closed":
            return marker
        row = self._db.execute("SELECT * FROM visits WHERE session_id = ?", (session_id,)).fetchone()
        return Visit._make((*row[:-1], os.fsdecode(row[-1]))) if row else None

    def unclosed_sessions(self) -> list[str]:
        markers = f"SELECT session_id FROM markers WHERE {_ALIVE} AND stage != 'closed'"
        return [row[0] for row in self._db.execute(f"{markers} UNION SELECT session_id FROM visits")]

    def add(self, marker: FiredMarker) -> None:
        self._db.execute(
            "INSERT INTO markers VALUES (?, ?, ?, ?, ?)",
            (marker.id, marker.info.session_id, marker.stage, pack(marker.info), marker.began_in),
        )

    def silence(self, marker_id: str, session_id: str) -> None:
        """Makes sure that a marker which has not fired never will."""
        self._db.execute(
            "INSERT OR IGNORE INTO markers (id, session_id, stage) VALUES (?, ?, 'skipped')",
            (marker_id, session_id),
        )

    def advance(self, marker_id: str, stage: Stage) -> None:
        self._db.execute("UPDATE markers SET stage = ? WHERE id = ?", (stage, marker_id))

    def add_skip(self, info: SessionInfo, reason: SkipReason, now: float) -> None:
        self._db.execute(
            "INSERT OR IGNORE INTO skips VALUES (?, ?, ?, ?, ?)",
            (info.marker_id, info.session_id, reason, now, pack(info)),
        )

    def add_prompt(self, prompt_id: str, session_id: str) -> bool:
        """Returns True if the prompt was not known before."""
        statement = "INSERT OR IGNORE INTO prompts VALUES (?, ?)"
        return self._db.execute(statement, (prompt_id, session_id)).rowcount > 0

    def silence_prompt(self, prompt_id: str, session_id: str) -> None:
        """The prompt is not new in this session. It may still be new in the one that it was copied from."""
        if self.prompt_first_seen_in(prompt_id) is None:
            self.add_prompt(f"{prompt_id} in {session_id}", session_id)

    def is_prompt_silenced(self, prompt_id: str, session_id: str) -> bool:
        return self.prompt_first_seen_in(f"{prompt_id} in {session_id}") is not None

    def save_visit(self, visit: Visit) -> None:
        self._db.execute("REPLACE INTO visits VALUES (?, ?, ?, ?, ?)", (*visit[:-1], os.fsencode(visit.path)))

    def end_visit(self, session_id: str) -> None:
        self._db.execute("DELETE FROM visits WHERE session_id = ?", (session_id,))

    def cancel_what_is_owed(self, session_id: str) -> None:
        """The session gets no further `settled` or `closed` for what it has had so far."""
        self.end_visit(session_id)
        if fired := self.current_marker(session_id):
            self.advance(fired.id, "closed")

    def prune_visits(self) -> None:
        """Drops the visits of transcripts that have been gone for so long that their cursors are too."""
        self._db.execute("DELETE FROM visits WHERE session_id NOT IN (SELECT session_id FROM files)")

    def is_forgotten(self, session_id: str) -> bool:
        return self.forgetting(session_id).is_in_force()

    def forgetting(self, session_id: str) -> Forgetting:
        query = "SELECT at, lifted_at FROM forgotten WHERE session_id = ?"
        return Forgetting(*self._db.execute(query, (session_id,)).fetchone() or ())

    def all_forgettings(self) -> dict[str, Forgetting]:
        """Those that have been lifted too."""
        return {row[0]: Forgetting(*row[1:]) for row in self._db.execute("SELECT * FROM forgotten")}

    def save_forgetting(self, session_id: str, forgetting: Forgetting) -> None:
        self._db.execute("REPLACE INTO forgotten VALUES (?, ?, ?)", (session_id, *forgetting))

    def lift_forgetting(self, session_id: str, typed_at: float | None = None) -> None:
        """With `typed_at`, only a forgetting from before that time is lifted."""
        forgetting = self.forgetting(session_id)
        if forgetting.is_in_force() and not (typed_at is not None and forgetting.is_in_force(typed_at)):
            self.save_forgetting(session_id, forgetting._replace(lifted_at=typed_at or forgetting.at))


class Claims(Queries):
    """The claims of sessions on markers that did not fire in them. `sessions.ownership` weighs them."""

    def save(self, marker_id: str, claim: Claim) -> None:
        row = marker_id, claim.session_id, claim.created_at, claim.points_elsewhere, claim.is_forked
        self._db.execute("REPLACE INTO claims VALUES (?, ?, ?, ?, ?)", row)

    def get(self, marker_id: str, session_id: str) -> Claim | None:
        return next((claim for claim in self.on_marker(marker_id) if claim.session_id == session_id), None)

    def on_marker(self, marker_id: str) -> list[Claim]:
        rows = self._db.execute("SELECT * FROM claims WHERE marker_id = ?", (marker_id,))
        return [
            Claim(session_id, created_at, bool(points_elsewhere), bool(is_forked))
            for _, session_id, created_at, points_elsewhere, is_forked in rows
        ]


class Process(NamedTuple):
    pid: int
    started: str
    """Its start time as the system gives it, which tells it from a later process with the same pid."""
    cwd: str | None


class Holders(Queries):
    """The client processes that have each session open. They are stored so that they outlast a restart."""

    def possibly_alive(self) -> dict[str, set[Process]]:
        found = {}
        for session_id, text in self._db.execute("SELECT * FROM holders WHERE processes != '[]'"):
            with suppress(sqlite3.DatabaseError):  # An unreadable row is not worth the whole database.
                found[session_id] = unpack(text, set[Process])
        return found

    def was_ever_open(self, session_id: str) -> bool:
        return bool(self._value(int, "SELECT 1 FROM holders WHERE session_id = ?", session_id))

    def save(self, session_id: str, processes: Iterable[Process]) -> None:
        if Ledger(self._db).is_forgotten(session_id):
            processes = [process._replace(cwd=None) for process in processes]
        self._db.execute("REPLACE INTO holders VALUES (?, ?)", (session_id, pack(list(processes))))
