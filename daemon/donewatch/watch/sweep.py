"""The safety net: compares every transcript with its stamp, so a lost file event costs only time."""

import os
import time
from collections import defaultdict
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from donewatch.errors import explain
from donewatch.layout import files
from donewatch.layout.roots import Roots
from donewatch.logs import Warnings

_FILES_PER_STEP = 256


class Change(NamedTuple):
    changed_at: float
    path: str
    size: int
    unread: bool = False


class Sweep:
    def __init__(self, stamps: Iterable[tuple[str, int | None]], warnings: Warnings) -> None:
        self._stamps: defaultdict[str, dict[str, int | None]] = defaultdict(dict)
        for path, stamp in stamps:
            self.remember(path, stamp)
        self._warnings = warnings
        self._steps: Iterator[None] | None = None
        self._changes: list[Change] = []
        self._asked = self._asked_for_this_one = False
        self.ended_at = time.monotonic()
        self.linked_projects: list[str] = []
        """Project folders that are symlinks. A watch on the root does not cover them."""

    @property
    def is_owed(self) -> bool:
        """Someone has reason to think that files have changed unseen, and no sweep has answered yet."""
        return self._asked or self._asked_for_this_one

    @property
    def is_busy(self) -> bool:
        return self._asked or self._steps is not None

    def ask(self) -> None:
        self._asked = True

    def begin(self, roots: Roots) -> None:
        if self._steps is None:
            self._asked, self._asked_for_this_one = False, self._asked
            self._steps = self._walk(roots)

    def step(self) -> list[Change]:
        """Does a little of the work. The changes come all at once, oldest first, from the last step."""
        if self._steps is None or next(self._steps, False) is None:
            return []
        changes, self._changes = self._changes, []
        self._steps, self._asked_for_this_one, self.ended_at = None, False, time.monotonic()
        return sorted(changes)

    def stamp(self, path: str) -> int | None:
        folder, _, name = path.rpartition("/")
        return self._stamps.get(folder, {}).get(name)

    def remember(self, path: str, stamp: int | None) -> None:
        folder, _, name = path.rpartition("/")
        self._stamps[folder][name] = stamp

    def forget(self, path: str) -> bool:
        folder, _, name = path.rpartition("/")
        known = name in self._stamps.get(folder, {})
        if known:
            del self._stamps[folder][name]
            if not self._stamps[folder]:
                del self._stamps[folder]
        return known

    def _walk(self, roots: Roots) -> Iterator[None]:
        linked: list[str] = []
        for root in roots.distinct:
            try:
                projects = files.project_folders(root.folder)
                linked += files.links_in(root.folder)
            except OSError as error:
                self._complain(root.folder, error)
                continue  # perhaps only unmounted, so its files are not taken for deleted
            self._warnings.mended("folder.unreadable", root.folder)
            known = (folder for folder in self._stamps if folder.rpartition("/")[0] == root.folder)
            for folder in {*known, *(project.path for project in projects)}:
                yield from self._compare(folder)
        self.linked_projects = linked

    def _compare(self, folder: str) -> Iterator[None]:
        unseen = self._stamps.get(folder, {}).copy()
        try:
            for number, (name, status) in enumerate(files.sessions_in(folder), 1):
                before = unseen.pop(name, 0)
                if before != files.stamp(status):
                    change = Change(status.st_ctime, f"{folder}/{name}", status.st_size, before is None)
                    self._changes.append(change)
                if number % _FILES_PER_STEP == 0:
                    yield
            self._warnings.mended("folder.unreadable", folder)
        except OSError as error:
            self._complain(folder, error)
            if os.path.isdir(folder):
                return
        self._changes += [Change(0, f"{folder}/{name}", 0) for name in unseen]
        yield

    def _complain(self, folder: str, error: OSError) -> None:
        if not isinstance(error, FileNotFoundError):
            self._warnings.once("folder.unreadable", folder, error=explain(error))
