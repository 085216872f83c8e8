"""The stored events and skipped markers, which are what `history` shows."""

from collections.abc import Iterator
from typing import NamedTuple

from donewatch.sessions.event import Event, SessionInfo
from donewatch.sessions.session import UNKNOWN_DIRECTORY, Session
from donewatch.state.codec import pack, unpack
from donewatch.state.database import Queries

COLUMNS = "number, body, began_in, directories, last_input, archived_copies"


class Origin(NamedTuple):
    """What the guard must know about an event's session, beside the fields that hooks get."""

    began_in: str | None = None
    directories: tuple[str, ...] = ()
    """The session's directories at the time, for `exclude`."""
    last_input: str | None = None
    """The id of the session's newest prompt or marker at the time."""
    archived_copies: tuple[str, ...] = ()
    """For a replay or an update: the copies with odd names, or all if there is no live transcript."""

    @classmethod
    def of(cls, session: Session) -> "Origin":
        return cls(
            session.began_in,
            tuple(session.directories),
            session.last_input.id if session.last_input else None,
        )

    def including(self, info: SessionInfo) -> "Origin":
        """Adds the directories that the other fields give, which a trimmed transcript may have lost."""
        known = (self.began_in or info.cwd, info.cwd, *self.directories)
        return self._replace(directories=tuple(dict.fromkeys(d or UNKNOWN_DIRECTORY for d in known)))


class StoredEvent(NamedTuple):
    number: int
    event: Event
    origin: Origin

    @classmethod
    def from_row(
        cls,
        number: int,
        body: str,
        began_in: str | None,
        directories: str | None,
        last_input: str | None,
        copies: str | None,
    ) -> "StoredEvent":
        origin = Origin(began_in, _unpack_paths(directories), last_input, _unpack_paths(copies))
        return cls(number, unpack(body, Event), origin)


class SkippedMarker(NamedTuple):
    at: float
    reason: str
    info: SessionInfo


class Events(Queries):
    def add(self, event: Event, origin: Origin) -> int:
        """Returns the event's number."""
        origin = origin.including(event)
        directories, copies = (
            pack(paths) if paths else None for paths in (origin.directories, origin.archived_copies)
        )
        row = event.session_id, event.event, event.trigger, pack(event)
        added = self._db.execute(
            "INSERT INTO events VALUES (NULL, ?, ?, ?, ?, ?, ?, ?, ?)",
            (*row, origin.began_in, directories, origin.last_input, copies),
        )
        return added.lastrowid or 0

    def each(self, session_id: str | None = None, *, newest_first: bool) -> Iterator[StoredEvent]:
        order = "DESC" if newest_first else "ASC"
        query = f"SELECT {COLUMNS} FROM events WHERE ?1 IS NULL OR session_id = ?1 ORDER BY number {order}"
        return (StoredEvent.from_row(*row) for row in self._db.execute(query, (session_id,)))

    def skips(self, session_id: str | None = None, *, newest_first: bool) -> Iterator[SkippedMarker]:
        order = "DESC" if newest_first else "ASC"
        query = (
            f"SELECT at, reason, about FROM skips WHERE ?1 IS NULL OR session_id = ?1 ORDER BY rowid {order}"
        )
        for at, reason, about in self._db.execute(query, (session_id,)):
            yield SkippedMarker(at, reason, unpack(about, SessionInfo))

    def last_paths(self) -> dict[str, str]:
        """Where each session's transcript was at its latest event, or "" if `forget` has erased that."""
        latest = "SELECT max(number) FROM events WHERE archived_copies IS NULL GROUP BY session_id"
        rows = self._db.execute(f"SELECT session_id, body FROM events WHERE number IN ({latest})")
        return {session_id: unpack(body, Event).transcript for session_id, body in rows}

    def title_of(self, session_id: str) -> str:
        """As of its latest event. Empty if it has none."""
        latest = next(self.each(session_id, newest_first=True), None)
        return (latest.event.title if latest else None) or ""

    def known_sessions(self) -> set[str]:
        tables = ("events", "skips", "files", "forgotten", "copied")
        query = " UNION ".join(f"SELECT session_id FROM {table}" for table in tables)
        return {session_id for (session_id,) in self._db.execute(query)}


def _unpack_paths(text: str | None) -> tuple[str, ...]:
    return unpack(text, tuple[str, ...]) if text else ()
