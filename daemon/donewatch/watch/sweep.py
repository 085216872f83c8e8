"""Compares each transcript's stamp with the one at its last reading, so a lost file event costs only time."""

import os
import time
from collections.abc import Iterator
from typing import Protocol

from donewatch.errors import explain
from donewatch.layout import files
from donewatch.layout.roots import Roots
from donewatch.logs import Warnings
from donewatch.watch.change import Change, Urgency

_FILES_PER_STEP = 256


class KnownFiles(Protocol):
    """What the reading stage has read so far."""

    def folders_in(self, root: str) -> list[str]: ...

    def stamps_in(self, folder: str) -> dict[str, int | None]:
        """Each file's stamp by its name. It is None for a file that was never read to its end."""


class Sweep:
    def __init__(self, known: KnownFiles, warnings: Warnings) -> None:
        self._known = known
        self._warnings = warnings
        self._steps: Iterator[list[Change]] | None = None
        self._is_requested = self._answers_a_request = False
        self._began_at = self.complete_as_of = float("-inf")
        """Every change from before this time has been reported."""
        self.ended_at = time.monotonic()
        self.linked_projects: list[str] = []
        """Project folders that are symlinks. A watch on the root does not cover them."""

    @property
    def is_owed(self) -> bool:
        """Files may have changed unseen, and no sweep has finished since that came up."""
        return self._is_requested or self._answers_a_request

    @property
    def is_busy(self) -> bool:
        return self._is_requested or self._steps is not None

    def request(self) -> None:
        self._is_requested = True

    def begin(self, roots: Roots) -> None:
        if self._steps is None:
            self._is_requested, self._answers_a_request = False, self._is_requested
            self._began_at = time.time() - files.CLOCK_GRAIN
            self._steps = self._walk(roots)

    def step(self, roots: Roots) -> list[Change]:
        """Does a little of the work, and returns the changes that it found."""
        if self._is_requested:
            self.begin(roots)
        if self._steps is None:
            return []
        if (changes := next(self._steps, None)) is None:
            self._steps, self._answers_a_request = None, False
            self.complete_as_of, self.ended_at = self._began_at, time.monotonic()
        return changes or []

    def _walk(self, roots: Roots) -> Iterator[list[Change]]:
        linked: list[str] = []
        for root in roots.distinct:
            try:
                projects = files.project_folders(root.folder)
                linked += files.links_in(root.folder)
            except OSError as error:
                self._warn(root.folder, error)
                continue  # Its disk may only be unmounted, so its files are not taken for deleted.
            self._warnings.mended("folder.unreadable", root.folder)
            for folder in {*self._known.folders_in(root.folder), *(project.path for project in projects)}:
                yield from self._compare(folder)
        self.linked_projects = linked

    def _compare(self, folder: str) -> Iterator[list[Change]]:
        unseen, changes = self._known.stamps_in(folder), []
        try:
            for number, (name, status) in enumerate(files.sessions_in(folder), 1):
                stamp = unseen.pop(name, 0)
                if stamp != files.stamp(status):
                    urgency = Urgency.NEVER_READ if stamp is None else Urgency.CATCHING_UP
                    changes.append(Change(f"{folder}/{name}", urgency, status.st_size, status.st_ctime))
                if number % _FILES_PER_STEP == 0:
                    yield changes
                    changes = []
            self._warnings.mended("folder.unreadable", folder)
        except OSError as error:
            self._warn(folder, error)
            if os.path.isdir(folder):
                unseen = {}
        yield changes + [Change(f"{folder}/{name}", Urgency.CATCHING_UP) for name in unseen]

    def _warn(self, folder: str, error: OSError) -> None:
        if not isinstance(error, FileNotFoundError):
            self._warnings.once("folder.unreadable", folder, error=explain(error))
