"""Finds a transcript's baseline: the part that `sessions/age.py` takes as too old by its place.

Every file that is there at a root's first watch has one. So has a file that arrives later with an older
modification time, because that is a backup.
"""

import os
import time
from collections.abc import Callable
from contextlib import suppress

from donewatch.claude import folders, names
from donewatch.claude.roots import Root, Roots
from donewatch.disk import files
from donewatch.state.cursors import Cursor, Cursors
from donewatch.watch.reader import Reading, all_inputs, baseline_of

_STILL_SECONDS = 0.3
"""How long a file must go unwritten before its modification time is trusted."""


def watch_new_roots(roots: Roots, cursors: Cursors, keep_alive: Callable[[], None]) -> bool:
    """Gives each new root its first watch, and returns True if there was one."""
    known = cursors.watched_since()
    since_by_folder = {os.path.realpath(Root.at(given).folder): since for given, since in known.items()}
    new = [root for root in dict.fromkeys(roots.all) if root.given not in known]
    for root in new:
        folder = os.path.realpath(root.folder)
        if folder not in since_by_folder:  # Otherwise it is a known root that is spelled in a new way.
            since_by_folder[folder] = time.time() - files.CLOCK_GRAIN
            _store_baselines(root, cursors, keep_alive)
        cursors.begin_watching(root.given, since_by_folder[folder])
    return bool(new)


def _store_baselines(root: Root, cursors: Cursors, keep_alive: Callable[[], None]) -> None:
    """Stores the size of every transcript under a new root. A missing root counts as empty."""
    now = time.time()
    with suppress(OSError):  # The sweep warns of a folder that cannot be read.
        for project in folders.project_folders(root.folder):
            keep_alive()
            with suppress(OSError):
                # Sorted names are inserted faster, as that is the order of the table's index.
                for name, status in sorted(folders.sessions_in(project.path)):
                    path = f"{project.path}/{name}"
                    cursor = stored.cursor if (stored := cursors.get(path)) else Cursor(now)
                    cursor.seen_at, cursor.baseline = now, baseline_of(path, status.st_size, first_start=True)
                    cursors.save(path, names.session_id(path), cursor, None)


class Baselines:
    """Decides about the files that arrive after their root's first watch."""

    def __init__(self, cursors: Cursors, roots: Roots) -> None:
        self._cursors = cursors
        self._roots = roots
        self._since = cursors.watched_since()
        self.first_watch = min(self._since.values(), default=0)
        """When the first root was first watched."""

    def watched_since(self, path: str) -> float:
        root = self._roots.holding(path)
        return self._since.get(root.given, 0) if root else 0

    def first_cursor(self, path: str) -> Cursor:
        """A file that was moved, or went away and came back, takes its old cursor along."""
        status = os.stat(path)
        earlier = self._cursors.of_session(names.session_id(path))
        inherited = (cursor for old, cursor in earlier.items() if self._has_left(old, status))
        cursor = earlier.get(path) or next(inherited, None) or Cursor(time.time())
        if _predates(status, self.watched_since(path)):
            cursor.baseline = baseline_of(path, status.st_size, first_start=False)
        return cursor

    def keep_before_touching(self, path: str) -> None:
        """For a command that gives a file a fresh time. An unread backup would no longer look like one."""
        if self._cursors.get(path) is None and (cursor := self.first_cursor(path)).baseline:
            self._cursors.save(path, names.session_id(path), cursor, None)

    def may_yet_prove_a_backup(self, reading: Reading) -> bool:
        """Looks again at a file with an old-dated marker, as `cp -a` and `tar` set the old mtime last.

        Returns True if it is too early to tell. If the file has turned out to be a backup, all of the
        reading becomes pre-existing.
        """
        since = self.watched_since(reading.path)
        if not any(typed.time and typed.time < since for typed in reading.inputs):
            return False
        with suppress(OSError):
            status = os.stat(reading.path)
            arrived_later = reading.cursor.seen_at - files.CLOCK_GRAIN > since
            if arrived_later and abs(time.time() - status.st_mtime) < _STILL_SECONDS:
                return True
            if _predates(status, since):
                reading.cursor.baseline = baseline_of(reading.path, status.st_size, first_start=False)
                reading.preexisting.update(typed.id for typed in all_inputs(reading.facts))
        return False

    def let_new_marks_fire(self, reading: Reading) -> None:
        """Lets the marks fire that are dated after the first watch.

        `mark` keeps the file's old modification time, so the file itself looks pre-existing.
        """
        if reading.preexisting:
            since = self.watched_since(reading.path)
            reading.preexisting -= {mark.id for mark in reading.from_the_shell if (mark.time or 0) > since}

    def _has_left(self, old_path: str, status: os.stat_result) -> bool:
        """Whether the file at `old_path` is gone, or is this very file under a root's former spelling."""
        try:
            return os.path.samestat(os.stat(old_path), status) and not self._roots.holding(old_path)
        except OSError:
            return True


def _predates(status: os.stat_result, since: float) -> bool:
    # If the clock was turned back past the first watch, every new file looks old. In that case, trust
    # only a time that a copying tool has set back.
    return status.st_mtime < since and (since <= time.time() or files.is_backdated(status))
