"""Events, the queue of their deliveries to each hook, and the record of every attempt."""

import json
import sqlite3
from collections.abc import Collection, Container, Iterable, Mapping
from typing import Literal, NamedTuple

from donewatch.event import Event
from donewatch.store.database import pack, unpack

State = Literal["waiting", "running", "ok", "skipped", "failed", "cancelled"]

ALERT = "(alert)"
"""The name under which donewatch queues its own notifications."""
OUTPUT_SECONDS = 30 * 86400
ATTEMPTS_KEPT = 20

# Spelled as in the schema, or SQLite would not use the partial index.
OPEN = "state IN ('waiting', 'running', 'failed')"
# A deadline that was set in the future of `now` was set before the clock was turned back.
_DUE = "(due_at <= :now OR (due_at NOT NULL AND changed_at > :now))"
_AMONG = "d.session_id IN (SELECT value FROM json_each(:among))"
_CHOSEN = "+d.id IN (SELECT value FROM json_each(:among))"


class Delivery(NamedTuple):
    id: int
    hook: str
    type: str
    state: State
    attempts: int
    failures: int
    due_at: float | None
    reason: str
    notice: str | None
    began_in: str | None
    event_number: int
    event: Event


class Attempt(NamedTuple):
    number: int
    started_at: float
    seconds: float | None
    result: str
    detail: str
    output: str


class Deliveries:
    def __init__(self, db: sqlite3.Connection) -> None:
        self._db = db

    def add_event(self, event: Event, began_in: str | None, hook_types: Mapping[str, str]) -> list[int]:
        """Stores an event with one delivery for each hook, and returns the deliveries' ids."""
        number = self._insert(
            "INSERT INTO events VALUES (NULL, ?, ?, ?, ?, ?)",
            (event.session_id, event.event, event.trigger, pack(event), began_in),
        )
        return [self._add(number, event.session_id, name, kind) for name, kind in hook_types.items()]

    def add_notice(self, event_number: int, session_id: str, text: str) -> int:
        return self._add(event_number, session_id, ALERT, "notify", text)

    def last_event_number(self) -> int:
        return int(self._db.execute("SELECT max(number) FROM events").fetchone()[0])

    def get(self, delivery_id: int) -> Delivery:
        return self.select("id = :id", id=delivery_id)[0]

    def select(self, condition: str, limit: int = -1, **values: object) -> list[Delivery]:
        rows = self._db.execute(
            "SELECT id, hook, type, state, attempts, failures, due_at, reason, notice, began_in, event, body"
            f" FROM deliveries d CROSS JOIN events ON number = event WHERE {condition}"
            f" ORDER BY id LIMIT {limit}",
            values,
        )
        return [Delivery._make((*row[:-1], unpack(row[-1], Event))) for row in rows]

    def next_due(self, hook: str, now: float, ids: Collection[int] | None = None) -> Delivery | None:
        """The oldest due delivery that is first in line for its session."""
        return self._first_due(hook, now, "1" if ids is None else _CHOSEN, ids and json.dumps(list(ids)))

    def _first_due(self, hook: str, now: float, condition: str, among: object) -> Delivery | None:
        due = self.select(
            f"""hook = :hook AND state = 'waiting' AND {_DUE} AND {condition}
            AND NOT EXISTS (
                SELECT 1 FROM deliveries INDEXED BY deliveries_open WHERE session_id = d.session_id
                AND hook = :hook AND id < d.id AND {OPEN} AND state != 'failed')""",
            limit=1,
            hook=hook,
            now=now,
            among=among,
        )
        return due[0] if due else None

    def next_deadline(self, hook: str, now: float) -> float | None:
        (deadline,) = self._db.execute(
            "SELECT min(due_at) FROM deliveries WHERE hook = ? AND state = 'waiting' AND due_at > ?",
            (hook, now),
        ).fetchone()
        return None if deadline is None else float(deadline)

    def waiting(self, hook: str) -> list[Delivery]:
        return self.select("hook = :hook AND state = 'waiting'", hook=hook)

    def unfinished(self, session_id: str | None = None) -> list[Delivery]:
        """What waits, runs or has failed, apart from tests and donewatch's own notifications."""
        only = "AND d.session_id = :session" if session_id else ""
        return self.select(f"{OPEN} {only} AND notice IS NULL AND trigger != 'test'", session=session_id)

    def of_hooks(self, session_id: str | None) -> list[Delivery]:
        """All but donewatch's own notifications."""
        return self.select("notice IS NULL AND (:id IS NULL OR d.session_id = :id)", id=session_id)

    def is_under_way(self, hook: str, sessions: Collection[str], soon: float) -> bool:
        """Whether the hook runs for one of these sessions, or will before `soon`."""
        running, among = (
            f"{OPEN} AND state = 'running' AND hook = :hook AND {_AMONG}",
            json.dumps(list(sessions)),
        )
        return bool(
            self._first_due(hook, soon, _AMONG, among) or self.select(running, 1, hook=hook, among=among)
        )

    def begin(self, delivery_id: int, now: float, stamp: int | None) -> None:
        self._db.execute(
            "UPDATE deliveries SET state = 'running', attempts = attempts + 1, changed_at = ?,"
            " stamp = coalesce(stamp, ?) WHERE id = ?",
            (now, stamp, delivery_id),
        )

    def record(self, delivery_id: int, attempt: Attempt) -> None:
        self._db.execute("INSERT INTO attempts VALUES (?, ?, ?, ?, ?, ?, ?)", (delivery_id, *attempt))
        if attempt.result == "failed":
            self._db.execute("UPDATE deliveries SET failures = failures + 1 WHERE id = ?", (delivery_id,))
        if attempt.number > ATTEMPTS_KEPT:
            self._db.execute(
                "DELETE FROM attempts WHERE delivery = ? AND number <= ?",
                (delivery_id, attempt.number - ATTEMPTS_KEPT),
            )

    def attempts(self, delivery_id: int) -> list[Attempt]:
        rows = self._db.execute("SELECT * FROM attempts WHERE delivery = ? ORDER BY number", (delivery_id,))
        return [Attempt._make(row[1:]) for row in rows]

    def postpone(self, delivery_id: int, reason: str, now: float, seconds: float | None) -> None:
        """With no `seconds`, it waits until `release` is called."""
        self._db.execute(
            "UPDATE deliveries SET state = 'waiting', reason = ?, changed_at = ?, due_at = ? WHERE id = ?",
            (reason, now, None if seconds is None else now + seconds, delivery_id),
        )

    def release(self, session_id: str | None = None) -> bool:
        """Makes deliveries that wait for others due again, so that the guard takes a new look."""
        only = f"session_id = :session AND {OPEN} AND" if session_id else ""
        rows = self._db.execute(
            f"SELECT id FROM deliveries WHERE {only} state = 'waiting' AND due_at IS NULL",
            {"session": session_id},
        ).fetchall()
        if rows:
            self._db.executemany("UPDATE deliveries SET due_at = 0 WHERE id = ?", rows)
        return bool(rows)

    def end(self, delivery_id: int, state: State, reason: str = "") -> None:
        self._db.execute(
            "UPDATE deliveries SET state = ?, reason = ? WHERE id = ?", (state, reason, delivery_id)
        )

    def cancel_closed_scripts(self, session_id: str, reason: str) -> None:
        for delivery in self.unfinished(session_id):
            if (delivery.event.event, delivery.type) == ("closed", "shell") and delivery.state != "running":
                self.end(delivery.id, "cancelled", reason)

    def redo_stale_copies(self, session_id: str, stamp: int | None, hooks: Container[str]) -> list[int]:
        """Queues again each archive hook's last delivery, unless that saw the transcript as it is now."""
        latest = self._db.execute(
            "SELECT max(id), hook, state, stamp FROM deliveries"
            " WHERE session_id = ? AND type = 'archive' GROUP BY hook",
            (session_id,),
        ).fetchall()
        stale = [
            delivery_id
            for delivery_id, hook, state, seen in latest
            if hook in hooks and (state == "skipped" or (state == "ok" and seen != stamp))
        ]
        for delivery_id in stale:
            self._db.execute(
                "UPDATE deliveries SET state = 'waiting', due_at = 0, reason = '', stamp = ? WHERE id = ?",
                (stamp, delivery_id),
            )
        return stale

    def try_again(self, ids: Iterable[int]) -> None:
        self._db.executemany(
            "UPDATE deliveries SET state = 'waiting', failures = 0, due_at = 0, reason = ''"
            " WHERE id = ? AND state IN ('waiting', 'failed')",
            [(delivery_id,) for delivery_id in ids],
        )

    def recover(self, in_hand: Collection[int]) -> None:
        """Queues again what a crash or a stop cut off. That does not count as a failure."""
        for delivery_id, attempts, began in self._db.execute(
            f"SELECT id, attempts, changed_at FROM deliveries WHERE {OPEN} AND state = 'running'"
        ).fetchall():
            if delivery_id not in in_hand:
                self.record(delivery_id, Attempt(attempts, began, None, "interrupted", "cut off", ""))
                self.postpone(delivery_id, "", 0, 0)

    def prune(self, now: float) -> None:
        self._db.execute(
            "UPDATE attempts SET output = '' WHERE output != '' AND started_at < ?"
            f" AND delivery NOT IN (SELECT id FROM deliveries WHERE {OPEN})",
            (now - OUTPUT_SECONDS,),
        )

    def _add(self, event: int, session_id: str, hook: str, kind: str, notice: str | None = None) -> int:
        return self._insert(
            "INSERT INTO deliveries (event, session_id, hook, type, notice) VALUES (?, ?, ?, ?, ?)",
            (event, session_id, hook, kind, notice),
        )

    def _insert(self, statement: str, values: tuple[object, ...]) -> int:
        return self._db.execute(statement, values).lastrowid or 0
