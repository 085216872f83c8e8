"""The state database. A file's cursor, its events and their deliveries commit together."""

import sqlite3
from collections.abc import Callable, Iterator, Mapping
from contextlib import closing, contextmanager
from functools import partial
from pathlib import Path

from donewatch.errors import AlreadyRunningError, OtherVersionError, UserError, explain
from donewatch.sessions import ownership
from donewatch.sessions.event import Event
from donewatch.sessions.forgetting import Forgetting
from donewatch.sessions.session import Command, Session
from donewatch.state import damage, database, erasing, lock
from donewatch.state.attempts import Attempts
from donewatch.state.copies import Copies
from donewatch.state.cursors import Cursors
from donewatch.state.database import FORMAT, Settings, migrate
from donewatch.state.deliveries import Deliveries
from donewatch.state.events import Events, Origin
from donewatch.state.ledger import Claims, Holders, Ledger


class Store:
    def __init__(self, db: sqlite3.Connection) -> None:
        self.db = db
        self.settings = Settings(db)
        self.cursors = Cursors(db)
        self.ledger = Ledger(db)
        self.claims = Claims(db)
        self.holders = Holders(db)
        self.copies = Copies(db)
        self.events = Events(db)
        self.deliveries = Deliveries(db)
        self.attempts = Attempts(db)
        self._afterwards: list[Callable[[], object]] = []
        self._data_version = 0

    @classmethod
    def open(cls, folder: Path, *, holds_lock: bool = False) -> "Store":
        """For writing. Only the holder of the state folder's lock may migrate an older format."""
        if not holds_lock:
            lock.refuse_other_version(folder)
        if holds_lock or not 0 < database.stored_format(folder) < FORMAT:
            return cls(database.writable(folder))
        try:
            with lock.acquire(folder):
                return cls(database.writable(folder))
        except AlreadyRunningError:
            if database.stored_format(folder) == FORMAT:  # The lock's holder has just migrated it.
                return cls(database.writable(folder))
            raise OtherVersionError from None

    @classmethod
    def read(cls, folder: Path, *, for_long: bool = False) -> "Store | None":
        db = database.read_only(folder, for_long=for_long)
        return cls(db) if db else None

    @classmethod
    def empty(cls) -> "Store":
        """A store in memory."""
        db = sqlite3.connect(":memory:")
        migrate(db)
        return cls(db)

    @classmethod
    def reading(cls, folder: Path, *, for_long: bool = False) -> "closing[Store]":
        """For a `with` block that only reads. A state that does not exist yet is read as an empty one."""
        return closing(cls.read(folder, for_long=for_long) or cls.empty())

    @contextmanager
    def transaction(self) -> Iterator[None]:
        """A transaction that begins at the first write, so a turn that changes nothing costs nothing."""
        self._afterwards = []
        with self.db:
            yield
        for action in self._afterwards:
            action()

    @contextmanager
    def at_one_moment(self) -> Iterator[None]:
        """For reading. All the queries inside see the same commit, and take one lock between them."""
        with self.db:
            self.db.execute("BEGIN")
            yield

    def afterwards(self, action: Callable[[], object]) -> None:
        """Runs `action` once the transaction has committed, and never if it fails."""
        self._afterwards.append(action)

    def queue_event(self, event: Event, origin: Origin, hook_types: Mapping[str, str]) -> list[int]:
        """Stores an event with one delivery for each hook, and returns the deliveries' ids."""
        return self.deliveries.add(self.events.add(event, origin), event.session_id, hook_types)

    def own_marker(self, session_id: str, session: Session) -> Command | None:
        """The session's last marker, unless that is a copy, as far as the daemon has seen."""
        marker = session.last_marker
        return marker and marker.without_copies(partial(self.owns, session_id))

    def owns(self, session_id: str, marker_id: str) -> bool:
        return (
            ownership.owner(self.claims.on_marker(marker_id), self.ledger.fired_in(marker_id)) == session_id
        )

    def learn_forgettings(self, learned: Mapping[str, Forgetting]) -> None:
        """Takes over what the archives say, and erases the text of the sessions that are now forgotten."""
        to_erase = []
        for session_id, forgetting in learned.items():
            known = self.ledger.forgetting(session_id)
            if (merged := known.merged(forgetting)) == known:
                continue
            self.ledger.save_forgetting(session_id, merged)
            self.copies.drop(session_id)
            for cursor in self.cursors.of_session(session_id).values():
                self.ledger.lift_forgetting(session_id, cursor.session.typed_at)
            if self.ledger.is_forgotten(session_id) and not known.is_in_force():
                self.ledger.cancel_what_is_owed(session_id)
                to_erase.append(session_id)
        if to_erase:
            erasing.erase_text(self.db, to_erase)
            self.afterwards(partial(erasing.erase_remains, self.db))

    def prune(self, now: float) -> None:
        """Drops old hook output, and what is kept for transcripts that have long been gone."""
        self.attempts.prune(now)
        self.cursors.prune(now)
        self.ledger.prune_visits()
        self.copies.prune()

    def sync(self) -> None:
        """Makes what is committed survive a power cut."""
        self.db.execute("PRAGMA wal_checkpoint(PASSIVE)")

    def changed_by_others(self) -> bool:
        """Whether another process has committed since the last call."""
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
        raise UserError(
            f"cannot use {folder / database.NAME}: {explain(error)}. {damage.advice(error)}"
        ) from error
