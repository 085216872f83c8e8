"""Turns "look at this path" into readings. File events are hints; the file and its cursor are the truth."""

import os
import time
from collections.abc import Collection, Iterator
from typing import NamedTuple

from donewatch.errors import explain
from donewatch.forks.resolver import FRESH_SECONDS, ForkResolver
from donewatch.layout import files
from donewatch.layout.roots import Roots
from donewatch.logs import Warnings
from donewatch.reading.baselines import Arrivals
from donewatch.reading.reader import Reader, Reading, new_buffer
from donewatch.store import Store
from donewatch.store.cursors import Cursor
from donewatch.transcript.session import Session
from donewatch.watch.read_queue import Backlog, Urgency
from donewatch.watch.sweep import Sweep

WARM_READERS = 64
IDLE_SECONDS = 15.0
_COPY_POLL_SECONDS = 0.05


class Snapshot(NamedTuple):
    """A transcript that has been read to its end."""

    session: Session
    status: os.stat_result


class Tail:
    """A cursor is stored with the facts that it has passed. Otherwise it is stored only once its
    file has gone quiet, so ordinary lines cost no write, and a crash only some reading again."""

    def __init__(self, roots: Roots, commands: Collection[str], store: Store, warnings: Warnings) -> None:
        self.roots = roots
        self.sweep = Sweep(store.cursors.stamps(), warnings)
        self.last_read_at = float("-inf")
        self._commands = commands
        self._arrivals = Arrivals(store.cursors)
        self._cursors = store.cursors
        self._warnings = warnings
        self._backlog = Backlog()
        self._contest = ForkResolver(store.ledger, self._arrivals.first_watch)
        self._warm: dict[str, tuple[Reader, float]] = {}  # least recently read first
        self._unreadable: set[str] = set()
        self._buffer = new_buffer()
        self._resume_at = 0.0

    @property
    def is_reading(self) -> bool:
        return bool(self._backlog or self._contest)

    @property
    def is_busy(self) -> bool:
        return self.is_reading or self.sweep.is_busy

    @property
    def next_due(self) -> float:
        if self._backlog or self.sweep.is_busy:
            return 0
        return self._resume_at if self._contest else float("inf")

    def hint(self, path: str, urgency: Urgency = Urgency.LIVE) -> None:
        try:
            status = os.stat(path)
        except OSError:
            self._backlog.add(path, urgency)
        else:
            self._backlog.add(path, urgency, status.st_size - self._position(path), status.st_ctime)

    def read(self, deadline: float) -> Iterator[Reading]:
        """Works until the deadline or the end. The caller must store each reading's facts in the
        transaction that is open, as the cursor has moved past them."""
        while self.is_busy:
            if self._backlog:
                yield from self._read_slice(*self._backlog.take())
            if self._contest:
                yield from self._go_on_with_a_held_reading()
            if (now := time.monotonic()) > deadline or self.next_due > now:
                return
            if self.sweep.is_busy:
                self._sweep_on()

    def is_behind(self, path: str) -> bool:
        """Whether the file holds bytes that are not yet read. If so, they soon will be."""
        if path in self._backlog or path in self._contest:
            return True
        try:
            behind = path not in self._unreadable and files.stamp(os.stat(path)) != self.sweep.stamp(path)
        except OSError:
            return False
        if behind and self.roots.holding(path):
            self.hint(path, Urgency.CATCHING_UP)
            return True
        return False

    def snapshot(self, path: str) -> Snapshot | None:
        """None for a file that is gone, unreadable, or outside the roots."""
        if path in self._unreadable or not self.roots.holding(path):
            return None
        cursor = self._warm[path][0].cursor if path in self._warm else self._cursors.get(path)
        try:
            return Snapshot(cursor.session, os.stat(path)) if cursor else None
        except OSError:
            return None

    def marker_read_at(self, session_id: str) -> float:
        return max((c.marker_read_at for c in self._cursors.of_session(session_id).values()), default=0)

    def lose(self, path: str) -> None:
        """The file is gone. Its cursor is kept, in case it was moved or its disk comes back."""
        self._unreadable.discard(path)
        if path in self._warm:
            self._save(self._warm.pop(path)[0])
        if self.sweep.forget(path):
            self._cursors.mark_gone(path, time.time())

    def retire(self, idle_seconds: float = IDLE_SECONDS) -> None:
        cutoff = time.monotonic() - idle_seconds
        for path in [path for path, (_, read_at) in self._warm.items() if read_at <= cutoff]:
            self._save(self._warm.pop(path)[0])

    def _sweep_on(self) -> None:
        self.sweep.begin(self.roots)
        for change in self.sweep.step():
            urgency = Urgency.UNREAD if change.unread else Urgency.CATCHING_UP
            unread = change.size - (0 if change.unread else self._position(change.path))
            self._backlog.add(change.path, urgency, unread, change.changed_at)

    def _read_slice(self, path: str, urgency: Urgency) -> Iterator[Reading]:
        root = self.roots.holding(path)
        if root is None or path in self._contest:
            return
        self.last_read_at = time.monotonic()
        try:
            if path in self._warm:
                reader = self._warm.pop(path)[0]
            else:
                cursor = self._cursors.get(path) or self._arrivals.first_cursor(path, root, self.roots)
                reader = Reader(path, cursor, self._commands)
            position = reader.position
            reading = reader.read(self._buffer, live=urgency == Urgency.LIVE)
        except OSError as error:
            self._cannot_read(path, error)
            return
        if reader.position == position and self.sweep.stamp(path) not in (None, reader.stamp):
            reader.cursor.maybe_edited = True
        if path in self._unreadable:
            self._unreadable.remove(path)
            self._warnings.mended("file.unreadable", path)

        typed_at = self._contest.hold(reader, reading) if reading.facts else None
        if typed_at is None:
            if reader.stamp is None:
                unread = reading.status.st_size - reader.position
                self._backlog.add(path, urgency, unread, reading.status.st_ctime)
            yield self._accept(reader, reading)
        elif typed_at < time.time() - FRESH_SECONDS:
            self.sweep.ask()  # not a live write, so its original may lie in a file that sent no event
        if typed_at is not None:
            self._arrivals.suspect(reader, reading, root)

    def _go_on_with_a_held_reading(self) -> Iterator[Reading]:
        newest_unread = float("inf") if self.sweep.is_owed else self._backlog.newest_change()
        if self._contest.has_one_typed_after(newest_unread):
            newest_unread = max(newest_unread, self._arrivals.undecided_before())
        if decided := self._contest.next_decided(newest_unread, self._backlog):
            reader, reading = decided
            yield self._accept(reader, self._arrivals.judge(reader, reading))
            self.hint(reader.path, Urgency.LIVE if reading.is_live else Urgency.CATCHING_UP)
        elif not (self._backlog or self.sweep.is_busy):
            self._resume_at = time.monotonic() + _COPY_POLL_SECONDS

    def _accept(self, reader: Reader, reading: Reading) -> Reading:
        self.sweep.remember(reader.path, reader.stamp)
        if reading.facts or reading.baseline:
            self._save(reader)
        self._warm[reader.path] = reader, time.monotonic()
        if len(self._warm) > WARM_READERS:
            oldest = next((path for path in self._warm if path not in self._backlog), next(iter(self._warm)))
            self._save(self._warm.pop(oldest)[0])
        return reading

    def _cannot_read(self, path: str, error: OSError) -> None:
        if isinstance(error, FileNotFoundError | NotADirectoryError):
            self.lose(path)
        else:
            self._unreadable.add(path)  # its stamp stays stale, so each sweep tries it again
            self._warnings.once("file.unreadable", path, error=explain(error))

    def _save(self, reader: Reader) -> None:
        self._cursors.save(reader.path, reader.session_id, reader.cursor, reader.stamp)

    def _position(self, path: str) -> int:
        if path in self._warm:
            return self._warm[path][0].position
        cursor = self._cursors.get(path)
        return cursor.offset if cursor else 0


class Glance(Tail):
    """Reads a transcript to its end whenever it is asked about one, and keeps nothing of it."""

    def is_behind(self, path: str) -> bool:
        return False

    def snapshot(self, path: str) -> Snapshot | None:
        reader = Reader(path, self._cursors.get(path) or Cursor(0), self._commands)
        try:
            while (reading := reader.read(self._buffer, live=False)) and reader.stamp is None:
                pass
        except OSError:
            return None
        return Snapshot(reading.session, reading.status)
