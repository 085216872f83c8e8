"""A transcript as it is now, for the timers and the guard."""

import os
from collections.abc import Collection
from typing import NamedTuple, Protocol

from donewatch.kept.store.cursors import Cursor
from donewatch.pipeline.stage2_reading.reader import Interests, Reader, new_buffer
from donewatch.sessions.session import Session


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
        self._interests = Interests(commands, all_prompts=True)

    def is_behind(self, path: str) -> bool:
        return False

    def snapshot(self, path: str) -> Snapshot | None:
        reader, buffer = Reader(path, Cursor(0), None, self._interests), new_buffer()
        try:
            reading = reader.read_slice(buffer, live=False)
            while reader.stamp is None:
                reader.read_slice(buffer, live=False)
        except OSError:
            return None
        return Snapshot(reading.session, reading.status)
