"""Turns changes into readings. A change is only a hint: the file and its cursor are the truth.

A cursor is stored together with the facts that it has passed. Otherwise it is stored only once its file
has gone quiet. So ordinary lines cost no write, and a crash only means that some are read again.
"""

import math
import os
import sqlite3
import time
from collections.abc import Callable
from typing import NamedTuple

from donewatch.claude.roots import Roots
from donewatch.disk import files
from donewatch.errors import explain
from donewatch.logs import Warnings
from donewatch.sessions.session import Session
from donewatch.state.cursors import Cursors
from donewatch.watch.baselines import Baselines
from donewatch.watch.queue import ReadQueue
from donewatch.watch.reader import Interests, Reader, Reading, new_buffer

IDLE_READERS = 64
IDLE_SECONDS = 15.0


class Snapshot(NamedTuple):
    """A transcript that has been read to its end."""

    session: Session
    status: os.stat_result


class _Idle(NamedTuple):
    reader: Reader
    since: float


class Tailer:
    def __init__(
        self,
        roots: Roots,
        interests: Interests,
        cursors: Cursors,
        baselines: Baselines,
        warnings: Warnings,
        is_private: Callable[[str, Session], bool],
    ) -> None:
        """`is_private` says of a session whether its text must be kept out of the store."""
        self.queue = ReadQueue()
        self._roots = roots
        self._interests = interests
        self._cursors = cursors
        self._baselines = baselines
        self._warnings = warnings
        self._is_private = is_private
        self._busy: dict[str, Reader] = {}
        """Readers whose reading is not recorded yet. Their cursors must not be stored before it is."""
        self._idle: dict[str, _Idle] = {}
        """Readers that wait for the next write, least recently used first."""
        self._unreadable: set[str] = set()
        self._buffer = new_buffer()

    def announce(self, path: str) -> None:
        """Takes the path of a file event."""
        try:
            # A backup that is being copied in sends file events too, and must not delay a live marker.
            is_live = path in self._idle or not files.is_backdated(os.stat(path))
        except OSError:
            is_live = False
        if is_live:
            self.queue.add_live(path)
        else:
            self.queue.add_to_backlog(path)

    def read_slice(self, path: str, is_live: bool) -> Reading | None:
        """Reads a slice of a file from the queue. Returns its reading if that has reached the end."""
        if not self._roots.holding(path):
            return None
        try:
            reader = self._busy[path] = self._reader_for(path)
            reading = reader.read_slice(self._buffer, live=is_live)
        except sqlite3.Error:
            raise
        except Exception as error:  # Whatever is wrong with one transcript, it must not stop the others.
            return self._cannot_read(path, error)
        if path in self._unreadable:
            self._unreadable.remove(path)
            self._warnings.mended("file.unreadable", path)
        if reader.stamp is not None:
            return reading
        self.queue.add_to_backlog(path, in_front=True)  # Only live writes come between its slices.
        return None

    def commit(self, reading: Reading) -> None:
        """Call this in the transaction that records the reading's facts."""
        reader = self._busy.pop(reading.path)
        reader.reading = None
        if reading.facts or reading.baseline:
            self._save(reader)
        self._idle[reader.path] = _Idle(reader, time.monotonic())
        if len(self._idle) > IDLE_READERS:
            self._save(self._idle.pop(next(iter(self._idle))).reader)
        if reader.stamp is None and reading.path not in self._unreadable:
            self.queue.add_to_backlog(reading.path, in_front=True)

    def save_idle(self, seconds: float = IDLE_SECONDS) -> None:
        """Stores the cursors of the files that have been quiet for that long, and drops their readers."""
        cutoff = time.monotonic() - seconds
        for path in [path for path, idle in self._idle.items() if idle.since <= cutoff]:
            reader = self._idle.pop(path).reader
            if not self._save(reader):
                # Keep this one, or each write to its file would mean reading that from the start.
                self._idle[path] = _Idle(reader, math.inf)

    def save(self, path: str) -> None:
        """Stores the file's cursor now, for another thread that is about to look it up."""
        if path in self._idle:
            self._save(self._idle[path].reader)

    def _mark_gone(self, path: str) -> None:
        """The file is gone. Its cursor stays in the store, since it may have moved or may come back."""
        self._unreadable.discard(path)
        if path in self._idle:
            self._save(self._idle.pop(path).reader)
        self._cursors.mark_gone(path, time.time())

    def is_behind(self, path: str) -> bool:
        """Whether the file holds bytes that are not yet recorded. If so, it is in the queue afterwards."""
        if path in self.queue or path in self._busy:
            return True
        if path in self._unreadable or not self._roots.holding(path):
            return False
        if files.stamp_of(path) in (None, self._stamp_of_known_session(path)):
            return False
        self.queue.add_to_backlog(path, in_front=True)
        return True

    def snapshot(self, path: str) -> Snapshot | None:
        if path in self._unreadable or not self._roots.holding(path):
            return None
        try:
            status = os.stat(path)
        except OSError:
            # Forget the file, so that it is read again if it comes back. Its disk may be unplugged.
            self._mark_gone(path)
            return None
        if path in self._idle:
            return Snapshot(self._idle[path].reader.cursor.session, status)
        stored = self._cursors.get(path)
        return Snapshot(stored.cursor.session, status) if stored and not stored.cursor.is_rewound else None

    def paths_of(self, session_id: str) -> list[str]:
        return [path for path in self._cursors.of_session(session_id) if self._roots.holding(path)]

    def folders_in(self, root: str) -> list[str]:
        return self._cursors.folders_in(root)

    def stamps_in(self, folder: str) -> dict[str, int | None]:
        stamps = self._cursors.stamps_in(folder)
        for path, idle in self._idle.items():
            if path.startswith(folder) and path.rpartition("/")[0] == folder:
                stamps[path.rpartition("/")[2]] = idle.reader.stamp
        return stamps

    def _stamp_of_known_session(self, path: str) -> int | None:
        """The stamp at its last reading. None if its cursor has no text, as it must be read to be judged."""
        if path in self._idle:
            return self._idle[path].reader.stamp
        stored = self._cursors.get(path)
        return stored.stamp if stored and not stored.cursor.is_rewound else None

    def _reader_for(self, path: str) -> Reader:
        if path in self._busy:
            return self._busy[path]
        if path in self._idle:
            return self._idle.pop(path).reader
        cursor, stamp = self._cursors.get(path) or (self._baselines.first_cursor(path), None)
        return Reader(path, cursor, stamp, self._interests)

    def _cannot_read(self, path: str, error: Exception) -> Reading | None:
        """Returns what had been read before the error, which must still be recorded."""
        is_gone = isinstance(error, FileNotFoundError | NotADirectoryError)
        if not is_gone:
            self._unreadable.add(path)
            self._warnings.once("file.unreadable", path, error=explain(error))
        if reader := self._busy.get(path):
            reader.stamp = None  # So each sweep tries the file again.
            if reader.reading:
                return reader.reading
            del self._busy[path]
            if isinstance(error, OSError):  # After any other error, its cursor may be half updated.
                self._save(reader)
        if is_gone:
            self._mark_gone(path)
        return None

    def _save(self, reader: Reader) -> bool:
        """Returns False for a private session. Its cursor is stored rewound, which keeps no text."""
        is_private = self._is_private(reader.session_id, reader.cursor.session)
        cursor = reader.cursor.rewound() if is_private else reader.cursor
        self._cursors.save(reader.path, reader.session_id, cursor, reader.stamp)
        return not is_private
