"""Compares transcripts' stamps with those at their last reading, so a lost file event costs only time.

A full sweep looks at every file. It runs on request: at a start, after an overflow, and after a sleep. A
routine sweep looks only where a change is likely, so its cost does not grow with the history.
watchdog's own polling observer would take 43% of a core for 10,500 folders.
"""

import heapq
import os
import time
import zlib
from collections.abc import Collection, Iterable, Iterator
from contextlib import suppress
from typing import NamedTuple, Protocol

from donewatch.claude import folders
from donewatch.claude.roots import Roots
from donewatch.disk import files
from donewatch.errors import explain
from donewatch.logs import Warnings, log
from donewatch.watch.queue import Change, Urgency

RECENT_FILES = 500
_RECENT_SECONDS = 7 * 86400
_FLOOD_RATE = 1000
"""File events and readings in a second."""
_FLOOD_SECONDS = 0.2
_FLOOD_FILES = 100

ROTATION_SECONDS = 28 * 60
"""Routine sweeps come to each unchanged project folder once in this time."""
_FILES_PER_STEP = 256
BACKLOG_FILES = 1000
"""A full sweep reports about this many never-read files, and puts the rest off. They would fill memory."""
_EVENT_SECONDS = 2.0
"""A file event that has not come after this long is taken to be lost."""

Steps = Iterator[list[Change]]


class _Seen(NamedTuple):
    modified_at: float
    stamp: int


class RecentFiles:
    """The transcripts that were written last. A new marker is nearly always in one of them."""

    def __init__(self) -> None:
        self._files: dict[str, _Seen] = {}
        self._activity = 0
        self._counted_since = time.monotonic()
        self.oldest_wanted = time.time() - _RECENT_SECONDS
        """A file that was last written before this time need not be passed to `note`."""

    def note(self, path: str, status: os.stat_result) -> None:
        """Call this for a file that has been read up to this status."""
        if status.st_mtime >= self.oldest_wanted or path in self._files:
            self._files[path] = _Seen(status.st_mtime, files.stamp(status))
            if len(self._files) > RECENT_FILES * 1.2:
                self._files = dict(self._newest(RECENT_FILES))
                oldest = min(seen.modified_at for seen in self._files.values())
                # Files that are dated in the future must not keep new ones out.
                self.oldest_wanted = min(oldest, time.time())

    def note_reading(self, path: str, status: os.stat_result) -> None:
        self._activity += 1
        self.note(path, status)

    def in_a_flood(self, new_events: int) -> list[Change]:
        """While many files change at once, a live write's event may queue behind theirs for seconds.

        So the newest files are then looked at directly, a few times a second.
        """
        self._activity += new_events
        seconds = time.monotonic() - self._counted_since
        if seconds < _FLOOD_SECONDS:
            return []
        is_flood = self._activity / seconds > _FLOOD_RATE
        self._activity, self._counted_since = 0, time.monotonic()
        return self.changes(Urgency.LIVE, _FLOOD_FILES) if is_flood else []

    def changes(self, urgency: Urgency, most: int = RECENT_FILES) -> list[Change]:
        """Those of the newest files that have changed since they were read."""
        found = []
        for path, seen in self._newest(most):
            if seen.modified_at < time.time() - _RECENT_SECONDS:
                break
            if (stamp := files.stamp_of(path)) != seen.stamp:
                found.append(Change.of(path, urgency))
                if stamp is None:
                    del self._files[path]
        return found

    def _newest(self, count: int) -> list[tuple[str, _Seen]]:
        return heapq.nlargest(count, self._files.items(), key=lambda item: item[1].modified_at)


class KnownFiles(Protocol):
    """What the reading stage has read so far."""

    def folders_in(self, root: str) -> list[str]: ...

    def stamps_in(self, folder: str) -> dict[str, int | None]:
        """Each file's stamp by its name. It is None for a file that was never read to its end."""

    def stamp(self, path: str) -> int | None: ...

    def is_queued_or_unreadable(self, path: str) -> bool:
        """Whether the file is waiting to be read, or has been tried in vain."""


class _Swept(NamedTuple):
    stamp: int | None
    """The folder's own stamp, which changes when a file in it is added, removed or renamed."""
    due: float
    digest: int
    """The sum of its files' stamps. While that stays the same, the store need not be asked about them."""


class Sweep:
    def __init__(self, roots: Roots, known: KnownFiles, warnings: Warnings) -> None:
        self.recent = RecentFiles()
        self.linked_projects: list[str] = []
        """Project folders that are symlinks. A watch on the root does not cover them."""
        self.unreliable_roots: set[str] = set()
        """The roots in which a sweep has found a change that no file event had announced."""
        self.complete_as_of = float("-inf")
        """Every change from before this time has been reported."""
        self.ended_at = time.monotonic()
        self._roots, self._known, self._warnings = roots, known, warnings
        self._swept: dict[str, _Swept] = {}
        self._put_off: dict[str, float] = {}
        """The folders whose never-read files are not reported yet, with the latest change among those."""
        self._backlog_room = float("inf")
        self._steps: Steps | None = None
        self._is_requested = self._full_sweep_running = False
        self._events_expected_since = float("inf")

    @property
    def is_owed(self) -> bool:
        """Files may have changed unseen, and no full sweep has finished since that came up."""
        return self._is_requested or self._full_sweep_running

    @property
    def is_busy(self) -> bool:
        return self._is_requested or self._steps is not None or bool(self._put_off)

    @property
    def newest_unreported(self) -> float:
        """No change that is still to be reported is later than this."""
        return float("inf") if self.is_owed else max(self._put_off.values(), default=float("-inf"))

    def request(self) -> None:
        """Asks for a full sweep."""
        self._is_requested = True

    def begin_routine(self, whole_roots: Collection[str], likely_files: Iterable[str]) -> None:
        """`whole_roots` are swept in full. `likely_files` are looked at beside the recent ones."""
        if not self.is_busy:
            self._steps = self._routine(whole_roots, list(likely_files))

    def step(self, queued: int = 0) -> list[Change]:
        """Does a little of the work, and returns what it has found. `queued` files still wait to be read."""
        if self._is_requested and not self._full_sweep_running:
            self._is_requested, self._full_sweep_running, self._steps = False, True, self._full()
        if self._steps is None and self._put_off and queued < BACKLOG_FILES:
            folder = max(self._put_off, key=self._put_off.__getitem__)
            self._steps = self._catch_up_on(folder)
        if self._steps is None:
            return []
        if (changes := next(self._steps, None)) is None:
            self._steps, self._full_sweep_running, self.ended_at = None, False, time.monotonic()
        elif not self._full_sweep_running:
            self._look_for_lost_events(changes)
        return changes or []

    def _full(self) -> Steps:
        began_at = time.time() - files.CLOCK_GRAIN
        self._swept, self._put_off, self._backlog_room = {}, {}, BACKLOG_FILES
        yield from self._walk([root.folder for root in self._roots.distinct])
        self._backlog_room = float("inf")
        self.complete_as_of = self._events_expected_since = began_at

    def _catch_up_on(self, folder: str) -> Steps:
        yield from self._compare(folder)
        del self._put_off[folder]

    def _routine(self, whole_roots: Collection[str], likely_files: list[str]) -> Steps:
        stale = [path for path in likely_files if files.stamp_of(path) not in (None, self._known.stamp(path))]
        yield self.recent.changes(Urgency.CATCHING_UP) + [
            Change.of(path, Urgency.CATCHING_UP) for path in stale
        ]
        yield from self._walk(whole_roots)

    def _walk(self, whole_roots: Collection[str]) -> Steps:
        linked: list[str] = []
        now, before, self._swept = time.monotonic(), self._swept, dict(self._swept)
        for root in (root.folder for root in self._roots.distinct):
            try:
                projects = {project.path for project in folders.project_folders(root)}
                linked += folders.links_in(root)
            except OSError as error:
                self._warn(root, error)
                continue  # Its disk may only be unmounted, so its files are not taken for deleted.
            self._warnings.mended("folder.unreadable", root)
            # A folder that is gone is swept too, so that its files are noted as gone.
            is_whole = root in whole_roots
            projects.update(self._known.folders_in(root) if is_whole else _below(root, before))
            for folder in projects:
                swept = before.get(folder)
                if swept is None or swept.stamp != files.stamp_of(folder):
                    yield from self._compare(folder)
                elif is_whole or swept.due <= now:
                    yield from self._compare_if_changed(folder, swept)
        self.linked_projects = linked

    def _compare_if_changed(self, folder: str, swept: _Swept) -> Steps:
        digest = 0
        with suppress(OSError):  # The digest then differs, and `_compare` warns.
            for number, (_, status) in enumerate(folders.sessions_in(folder), 1):
                digest += files.stamp(status)
                if number % _FILES_PER_STEP == 0:
                    yield []
        self._swept[folder] = swept._replace(due=_next_turn(folder))
        yield from self._compare(folder) if digest != swept.digest else [[]]

    def _compare(self, folder: str) -> Steps:
        unseen, changes, digest = self._known.stamps_in(folder), [], 0
        self._swept.pop(folder, None)
        try:
            own = os.stat(folder)
            for number, (name, status) in enumerate(folders.sessions_in(folder), 1):
                stamp, actual = unseen.pop(name, None), files.stamp(status)
                digest += actual
                if stamp is None and self._backlog_room <= 0:
                    self._put_off[folder] = max(self._put_off.get(folder, 0), status.st_ctime)
                elif stamp != actual:
                    self._backlog_room -= stamp is None
                    urgency = Urgency.BACKLOG if stamp is None else Urgency.CATCHING_UP
                    changes.append(Change(f"{folder}/{name}", urgency, status.st_size, status.st_ctime))
                elif status.st_mtime >= self.recent.oldest_wanted:
                    self.recent.note(f"{folder}/{name}", status)
                if number % _FILES_PER_STEP == 0:
                    yield changes
                    changes = []
            self._warnings.mended("folder.unreadable", folder)
            # A folder that has only just changed may change again without its stamp showing it.
            is_still = abs(time.time() - own.st_ctime) > _EVENT_SECONDS
            self._swept[folder] = _Swept(files.stamp(own) if is_still else None, _next_turn(folder), digest)
        except OSError as error:
            self._warn(folder, error)
            if os.path.isdir(folder):
                unseen = {}
        yield changes + [Change(f"{folder}/{name}", Urgency.CATCHING_UP) for name in unseen]

    def _look_for_lost_events(self, changes: list[Change]) -> None:
        for change in changes:
            is_overdue = self._events_expected_since < change.changed_at < time.time() - _EVENT_SECONDS
            root = self._roots.holding(change.path) if is_overdue else None
            if (
                root
                and root.folder not in self.unreliable_roots
                and self._was_written_unannounced(change.path)
            ):
                self.unreliable_roots.add(root.folder)
                log.info("watch.unreliable", path=root.folder, now="every sweep looks at all of this root")

    def _was_written_unannounced(self, path: str) -> bool:
        """A backdated file proves nothing, since only its mode or its times may have changed."""
        with suppress(OSError):
            return not (self._known.is_queued_or_unreadable(path) or files.is_backdated(os.stat(path)))
        return False

    def _warn(self, folder: str, error: OSError) -> None:
        if not isinstance(error, FileNotFoundError):
            self._warnings.once("folder.unreadable", folder, error=explain(error))


def _below(root: str, folders: Iterable[str]) -> list[str]:
    return [folder for folder in folders if folder.rpartition("/")[0] == root]


def _next_turn(folder: str) -> float:
    """Each folder has its own moment in the rotation, taken from its name, which spreads the work out."""
    now = time.monotonic()
    return now + ROTATION_SECONDS - (now + zlib.crc32(os.fsencode(folder))) % ROTATION_SECONDS
