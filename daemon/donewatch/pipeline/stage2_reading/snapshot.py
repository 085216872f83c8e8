"""A transcript as it is now, for the timers and the guard."""

import os
from collections.abc import Collection
from typing import NamedTuple, Protocol

from donewatch.claude import names, reading
from donewatch.sessions.session import Session
from donewatch.sessions.transcript import session_of


class Snapshot(NamedTuple):
    """A transcript that has been read to its end."""

    session: Session
    status: os.stat_result


class SnapshotSource(Protocol):
    def is_behind(self, path: str) -> bool:
        """Whether the file holds bytes that are not yet read. If so, they soon will be."""

    def snapshot(self, path: str) -> Snapshot | None:
        """None for a file that is gone or cannot be read."""


class DirectSnapshots:
    """For a command that delivers while no daemon runs. It reads a file when asked, and stores nothing."""

    def __init__(self, commands: Collection[str]) -> None:
        self._commands = commands

    def is_behind(self, path: str) -> bool:
        return False

    def snapshot(self, path: str) -> Snapshot | None:
        try:
            with reading.opened(path) as file:
                session = session_of(names.session_id(path), self._commands, reading.chunks(file))
                return Snapshot(session, os.fstat(file.fileno()))
        except OSError:
            return None
