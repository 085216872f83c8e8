"""Where reading starts in a file that has no cursor, and how much of it is too old to fire."""

import os
import time
from collections.abc import Callable
from contextlib import suppress

from donewatch.layout import files
from donewatch.layout.roots import Root, Roots
from donewatch.reading.reader import Reader, Reading, baseline_of
from donewatch.store.cursors import Cursor, Cursors

_STILL_SECONDS = 0.3


def first_watch(root: Root, cursors: Cursors, keep_alive: Callable[[], None]) -> None:
    """Takes the size of every transcript under a new root. A missing root counts as empty."""
    for known, since in cursors.watched_since().items():
        if os.path.realpath(Root.at(known).folder) == os.path.realpath(root.folder):
            cursors.begin_watching(root.given, since)  # only its spelling is new
            return
    now = time.time()
    cursors.begin_watching(root.given, now - files.CLOCK_GRAIN)
    with suppress(OSError):
        for project in files.project_folders(root.folder):
            keep_alive()
            with suppress(OSError):  # the sweep will name it
                for name, status in sorted(files.sessions_in(project.path)):  # in the index's order
                    path = f"{project.path}/{name}"
                    if cursors.get(path) is None:
                        baseline = baseline_of(path, status.st_size, first_start=True)
                        cursors.save(path, files.session_id(path), Cursor(now, baseline=baseline), None)


class Arrivals:
    """Files that come after their root's first watch. One with an older mtime is a backup."""

    def __init__(self, cursors: Cursors) -> None:
        self._cursors = cursors
        self._since = cursors.watched_since()
        self._suspects: dict[str, tuple[float, bool]] = {}
        """When each one's root was first watched, and whether the file came later."""
        self.first_watch = min(self._since.values(), default=0)

    def first_cursor(self, path: str, root: Root, roots: Roots) -> Cursor:
        """A file that was moved, or went away and came back, takes its old cursor along."""
        status = os.stat(path)
        earlier = self._cursors.of_session(files.session_id(path))
        inherited = (cursor for old, cursor in earlier.items() if _has_left(old, status, roots))
        cursor = earlier.get(path) or next(inherited, None) or Cursor(time.time())
        if _predates(status, self._since[root.given]):
            cursor.baseline = baseline_of(path, status.st_size, first_start=False)
        return cursor

    def suspect(self, reader: Reader, reading: Reading, root: Root) -> None:
        """`cp -a` and `tar` set a file's mtime back only once they have written all of it."""
        since = self._since[root.given]
        if any(marker.time and marker.time < since for marker in reading.markers):
            self._suspects[reader.path] = since, reader.cursor.seen_at - files.CLOCK_GRAIN > since

    def undecided_before(self) -> float:
        """A marker older than this may belong to a backup that is still being copied."""
        now = time.time()
        for path, (since, came_later) in self._suspects.items():
            with suppress(OSError):
                if came_later and abs(now - os.stat(path).st_mtime) < _STILL_SECONDS:
                    return since
        return float("-inf")

    def judge(self, reader: Reader, reading: Reading) -> Reading:
        """The reading of a suspect that has turned out to be a backup holds only old markers."""
        with suppress(KeyError, OSError):
            since, _ = self._suspects.pop(reader.path)
            if _predates(status := os.stat(reader.path), since):
                reader.cursor.baseline = baseline_of(reader.path, status.st_size, first_start=False)
                return reading._replace(preexisting=frozenset(marker.id for marker in reading.markers))
        return reading


def _has_left(old_path: str, status: os.stat_result, roots: Roots) -> bool:
    try:
        return os.path.samestat(os.stat(old_path), status) and not roots.holding(old_path)
    except OSError:
        return True


def _predates(status: os.stat_result, since: float) -> bool:
    # With the clock turned back past the first watch, every new file would look old. Then trust
    # only a time that a copying tool has set back.
    return status.st_mtime < since and (since <= time.time() or status.st_mtime < status.st_ctime - 1)
