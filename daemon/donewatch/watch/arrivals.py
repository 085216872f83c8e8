"""Where reading starts in a file that has no cursor, and how much of it is too old to fire."""

import os
import time
from collections.abc import Callable
from contextlib import suppress

from donewatch.store.cursors import Cursor, Cursors
from donewatch.watch import files
from donewatch.watch.reader import baseline_of
from donewatch.watch.roots import Root

_CLOCK_GRAIN = 0.02


def first_watch(root: Root, cursors: Cursors, keep_alive: Callable[[], None]) -> None:
    """Takes the size of every transcript under a new root. A missing root counts as empty."""
    now = time.time()
    cursors.begin_watching(root.given, now - _CLOCK_GRAIN)
    with suppress(OSError):
        for project in files.project_folders(root.folder):
            keep_alive()
            with suppress(OSError):  # the sweep will name it
                for name, status in files.sessions_in(project.path):
                    path = f"{project.path}/{name}"
                    if cursors.get(path) is None:
                        baseline = baseline_of(path, status.st_size, first_start=True)
                        cursors.save(path, files.session_id(path), Cursor(now, baseline=baseline), None)


def first_cursor(path: str, root: Root, cursors: Cursors) -> Cursor:
    """A file that was moved, or went away and came back, takes its old cursor along."""
    status = os.stat(path)
    now = time.time()
    earlier = cursors.of_session(files.session_id(path))
    vanished = (cursor for old, cursor in earlier.items() if not os.path.lexists(old))
    cursor = earlier.get(path) or next(vanished, None) or Cursor(now)
    if _predates(status, cursors.watched_since(root.given) or 0, now):
        cursor.baseline = baseline_of(path, status.st_size, first_start=False)
    return cursor


def _predates(status: os.stat_result, since: float, now: float) -> bool:
    # With the clock turned back past the first watch, every new file would look old. Then trust
    # only a time that a copying tool has set back.
    return status.st_mtime < since and (since <= now or status.st_mtime < status.st_ctime - 1)
