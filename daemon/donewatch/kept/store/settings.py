"""Small values that the daemon keeps by name, as JSON."""

import json
import sqlite3
from contextlib import suppress
from typing import Any


class Settings:
    def __init__(self, db: sqlite3.Connection) -> None:
        self._db = db

    def get(self, key: str) -> Any:
        """None if there is no such value, or if it cannot be read."""
        row = self._db.execute("SELECT value FROM settings WHERE key = ?", (key,)).fetchone()
        with suppress(ValueError):
            return json.loads(row[0]) if row else None
        return None

    def set(self, key: str, value: object) -> None:
        if self.get(key) != value:
            self._db.execute("REPLACE INTO settings VALUES (?, ?)", (key, json.dumps(value)))
