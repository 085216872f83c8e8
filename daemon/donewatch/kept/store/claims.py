"""The claims that sessions have on markers which did not fire in them. `sessions.ownership` weighs them."""

import sqlite3
from collections import defaultdict

from donewatch.sessions.ownership import Claim


class Claims:
    def __init__(self, db: sqlite3.Connection) -> None:
        self._db = db

    def save(self, marker_id: str, claim: Claim) -> None:
        row = marker_id, claim.session_id, claim.created_at, claim.points_elsewhere, claim.is_forked
        self._db.execute("REPLACE INTO claims VALUES (?, ?, ?, ?, ?)", row)

    def get(self, marker_id: str, session_id: str) -> Claim | None:
        found = self._select("marker_id = ? AND session_id = ?", marker_id, session_id)[marker_id]
        return found[0] if found else None

    def on_marker(self, marker_id: str) -> list[Claim]:
        return self._select("marker_id = ?", marker_id)[marker_id]

    def by_marker(self) -> dict[str, list[Claim]]:
        return self._select("true")

    def _select(self, condition: str, *values: str) -> dict[str, list[Claim]]:
        found = defaultdict(list)
        rows = self._db.execute(f"SELECT * FROM claims WHERE {condition}", values)
        for marker_id, session_id, created_at, points_elsewhere, is_forked in rows:
            found[marker_id].append(Claim(session_id, created_at, bool(points_elsewhere), bool(is_forked)))
        return found
