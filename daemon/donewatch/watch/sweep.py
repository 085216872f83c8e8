"""Compares every transcript's stamp with that of its last reading, so a lost file event costs only time.

watchdog's own polling observer would take 43% of a core for 10,500 folders.
"""

import math
import os
import time
from collections.abc import Iterator
from typing import NamedTuple

from donewatch.claude import folders
from donewatch.claude.roots import Roots
from donewatch.disk import files
from donewatch.errors import explain
from donewatch.logs import Warnings
from donewatch.watch.tailer import Tailer

FILES_PER_STEP = 256
MOST_CHANGES = 1000
"""This many changed files are read before the sweep goes on, so a large backlog does not fill memory."""


class _Change(NamedTuple):
    """The fields are the order in which the files are read."""

    was_never_read: bool
    changed_at: float
    path: str


class Sweep:
    def __init__(self, roots: Roots, tailer: Tailer, warnings: Warnings) -> None:
        self.linked_projects: list[str] = []
        """Project folders that are symlinks. A watch on the root does not cover them."""
        self.file_count = 0
        """How many transcripts the last sweep has looked at."""
        self.complete_as_of = -math.inf
        """Every change from before this time has been reported."""
        self.ended_at = time.monotonic()
        self._roots, self._tailer, self._warnings = roots, tailer, warnings
        self._steps: Iterator[list[str]] | None = None
        self._is_requested = False

    @property
    def is_busy(self) -> bool:
        return self._is_requested or self._steps is not None

    def request(self) -> None:
        """Asks for a sweep. One that is under way does not count, as it may have passed the change."""
        self._is_requested = True

    def step(self) -> list[str]:
        """Does a little of the work, and returns the paths that are to be read, in order."""
        if self._steps is None and self._is_requested:
            self._steps, self._is_requested = self._sweep(), False
        return next(self._steps, []) if self._steps else []

    def _sweep(self) -> Iterator[list[str]]:
        began_at, self.file_count = time.time() - files.CLOCK_GRAIN, 0
        changes: list[_Change] = []
        for folder in self._project_folders():
            for found in self._changes_in(folder):
                changes += found
                if len(changes) < MOST_CHANGES:
                    yield []
                else:
                    yield [change.path for change in sorted(changes)]
                    changes = []
        self._steps, self.complete_as_of, self.ended_at = None, began_at, time.monotonic()
        yield [change.path for change in sorted(changes)]

    def _project_folders(self) -> set[str]:
        """Those that are gone come too, so that their files are noted as gone."""
        projects, self.linked_projects = set[str](), []
        for root in (root.folder for root in self._roots.distinct):
            try:
                projects.update(project.path for project in folders.project_folders(root))
                self.linked_projects += folders.links_in(root)
            except OSError as error:
                self._warn(root, error)
                continue  # Its disk may only be unmounted, so its files are not taken for deleted.
            self._warnings.mended("folder.unreadable", root)
            projects.update(self._tailer.folders_in(root))
        return projects

    def _changes_in(self, folder: str) -> Iterator[list[_Change]]:
        """The files that are new, changed or gone. A large folder takes several steps."""
        unseen, changes = self._tailer.stamps_in(folder), []
        try:
            for name, status in folders.sessions_in(folder):
                if (stamp := unseen.pop(name, None)) != files.stamp(status):
                    changes.append(_Change(stamp is None, status.st_ctime, f"{folder}/{name}"))
                self.file_count += 1
                if self.file_count % FILES_PER_STEP == 0:
                    yield changes
                    changes = []
            self._warnings.mended("folder.unreadable", folder)
        except OSError as error:
            self._warn(folder, error)
            if os.path.isdir(folder):
                unseen = {}
        yield changes + [_Change(False, 0, f"{folder}/{name}") for name in unseen]

    def _warn(self, folder: str, error: OSError) -> None:
        if not isinstance(error, FileNotFoundError):
            self._warnings.once("folder.unreadable", folder, error=explain(error))
