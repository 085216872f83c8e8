"""Looks back over what was stored: events, skipped markers, and the sessions that had any."""

import sqlite3
from collections.abc import Iterator
from typing import NamedTuple

from donewatch.event import Event, SessionInfo
from donewatch.store.database import unpack


class Skip(NamedTuple):
    at: float
    reason: str
    about: SessionInfo


def events(db: sqlite3.Connection, session_id: str | None = None) -> Iterator[tuple[int, Event]]:
    """Each event with its number, newest first."""
    for number, body in db.execute(
        "SELECT number, body FROM events WHERE ?1 IS NULL OR session_id = ?1 ORDER BY number DESC",
        (session_id,),
    ):
        yield number, unpack(body, Event)


def skips(db: sqlite3.Connection, session_id: str | None = None) -> Iterator[Skip]:
    for at, reason, about in db.execute(
        "SELECT at, reason, about FROM skips WHERE ?1 IS NULL OR session_id = ?1", (session_id,)
    ):
        yield Skip(at, reason, unpack(about, SessionInfo))


def sessions(db: sqlite3.Connection) -> set[str]:
    rows = db.execute(
        "SELECT session_id FROM events UNION SELECT session_id FROM skips UNION SELECT session_id FROM files"
    )
    return {session_id for (session_id,) in rows}
