"""The record of each attempt at a delivery, with the end of what its hook printed."""

from typing import NamedTuple

from donewatch.state.database import Queries

OUTPUT_SECONDS = 30 * 86400
ATTEMPTS_KEPT = 20


class Attempt(NamedTuple):
    number: int
    started_at: float
    seconds: float | None
    result: str
    detail: str
    output: str


class Attempts(Queries):
    def add(self, delivery_id: int, attempt: Attempt) -> None:
        self._db.execute("INSERT INTO attempts VALUES (?, ?, ?, ?, ?, ?, ?)", (delivery_id, *attempt))
        if attempt.number > ATTEMPTS_KEPT:
            self._db.execute(
                "DELETE FROM attempts WHERE delivery = ? AND number <= ?",
                (delivery_id, attempt.number - ATTEMPTS_KEPT),
            )

    def of(self, delivery_id: int) -> list[Attempt]:
        rows = self._db.execute("SELECT * FROM attempts WHERE delivery = ? ORDER BY number", (delivery_id,))
        return [Attempt._make(row[1:]) for row in rows]

    def latest(self, delivery_id: int) -> Attempt | None:
        return next(reversed(self.of(delivery_id)), None)

    def have_all_failed(self, hook: str, count: int, since: float) -> bool:
        """Whether the hook has made `count` attempts since that time, and the last `count` have failed."""
        recent = "SELECT rowid AS place, * FROM attempts ORDER BY rowid DESC LIMIT 2000"  # Of all hooks.
        rows = self._db.execute(
            f"SELECT result FROM ({recent}) CROSS JOIN deliveries ON id = delivery"
            " WHERE hook = ? AND started_at > ? ORDER BY place DESC LIMIT ?",
            (hook, since, count),
        )
        return rows.fetchall() == [("failed",)] * count

    def prune(self, now: float) -> None:
        """Drops old output, except that of deliveries which still wait or have failed."""
        self._db.execute(
            "UPDATE attempts SET output = '' WHERE output != '' AND started_at < ? AND delivery NOT IN"
            " (SELECT id FROM deliveries WHERE state IN ('waiting', 'running', 'failed'))",
            (now - OUTPUT_SECONDS,),
        )
