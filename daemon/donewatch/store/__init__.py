"""The state database. A file's offset, its events and their deliveries commit together."""

import sqlite3
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

from donewatch.errors import UserError, explain
from donewatch.store import database
from donewatch.store.cursors import Cursors
from donewatch.store.deliveries import Deliveries
from donewatch.store.ledger import Ledger


class Store:
    def __init__(self, db: sqlite3.Connection) -> None:
        self.db = db
        self.cursors = Cursors(db)
        self.ledger = Ledger(db)
        self.deliveries = Deliveries(db)
        self._afterwards: list[Callable[[], object]] = []
        self._data_version = 0

    @classmethod
    def open(cls, folder: Path) -> "Store":
        return cls(database.writable(folder))

    @classmethod
    def read(cls, folder: Path) -> "Store | None":
        db = database.read_only(folder)
        return cls(db) if db else None

    @contextmanager
    def transaction(self) -> Iterator[None]:
        """Begins at the first write, so a turn that changes nothing costs nothing."""
        self._afterwards = []
        with self.db:
            yield
        for action in self._afterwards:
            action()

    def afterwards(self, action: Callable[[], object], *, first: bool = False) -> None:
        """Runs `action` once the transaction has committed, and never if it fails."""
        self._afterwards.insert(0 if first else len(self._afterwards), action)

    def sync(self) -> None:
        """Makes what is committed survive a power cut."""
        self.db.execute("PRAGMA wal_checkpoint(PASSIVE)")

    def changed_by_others(self) -> bool:
        before = self._data_version
        self._data_version = int(self.db.execute("PRAGMA data_version").fetchone()[0])
        return before != self._data_version

    def close(self) -> None:
        self.db.close()


@contextmanager
def explained(folder: Path) -> Iterator[None]:
    """Turns a failure of the database into an error that names the file and the fix."""
    try:
        yield
    except sqlite3.DatabaseError as error:
        fix = (
            "It is damaged. Start or restart the daemon: it sets the file aside and begins afresh."
            if database.is_damage(error)
            else "Check that its disk has room and that you may write there."
        )
        raise UserError(f"cannot use {folder / database.NAME}: {explain(error)}. {fix}") from error
