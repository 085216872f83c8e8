"""The one comparison of a session's files with an archive. It changes nothing.

A file is whole in an archive if any copy there begins with all of its bytes: the current, a numbered or a
conflict copy. A session is whole if one project folder has all of its files.
"""

import os
import stat
import threading
from collections.abc import Iterator
from functools import cache
from itertools import takewhile
from pathlib import Path
from typing import BinaryIO

from donewatch.archive import layout
from donewatch.archive.layout import Archive
from donewatch.claude import names
from donewatch.claude.session_files import ProjectSearch, Source, everywhere
from donewatch.disk import copying, files

Pairs = dict[int, bool]
"""For a hash of the stamps of a file and a copy, whether the copy begins with the file."""


class Comparison:
    """It lists each project folder at most once, so it should serve only a moment's questions."""

    def __init__(self, archive: Archive, abort: threading.Event, search: ProjectSearch = everywhere) -> None:
        self._archive, self._abort, self._search = archive, abort, search
        self._other_copies = cache(layout.other_copies_in)
        self.read_pairs: Pairs = {}
        """The pairs that the last call of `is_whole` could not judge by size and time."""

    def is_whole(self, source: Source, known: Pairs | None = None) -> bool:
        """Without `known`, it compares every byte.

        With it, a copy that has the size and time of its file is believed, and so is what `known` says.
        """
        self.read_pairs = {}
        return any(
            all(self._has_file(project / name, path, known) for name, path in source.files)
            for project in self._projects_of(source)
        )

    def _projects_of(self, source: Source) -> Iterator[Path]:
        yield (own := self._archive.projects / source.transcript.parent.name)
        if self._archive.projects.is_dir():
            yield from (
                c.parent for c in self._archive.current_copies(source.name, self._search) if c.parent != own
            )

    def _has_file(self, target: Path, path: Path, known: Pairs | None) -> bool:
        status = path.stat()
        for copy in self._copies_of(target):
            theirs = copying.status_of(copy)
            if theirs is None or theirs.st_size < status.st_size or os.path.samestat(status, theirs):
                continue
            is_alike = (theirs.st_size, theirs.st_mtime_ns) == (status.st_size, status.st_mtime_ns)
            if is_alike and known is not None and stat.S_ISREG(theirs.st_mode):
                return True
            pair = hash((files.stamp(status), files.stamp(theirs)))
            if (answer := (known or {}).get(pair)) is None:
                with copying.open_nonblocking(path) as file:
                    answer = holds(copy, file, copying.size_of(file), self._abort)
            self.read_pairs[pair] = answer
            if answer:
                return True
        return False

    def _copies_of(self, target: Path) -> Iterator[Path]:
        yield target
        if _is_transcript(self._archive.projects, target):
            yield from self._other_copies(target.parent).get(target.name, ())
        else:
            yield from earlier_copies(self._archive.projects, target)


def refuse_links(projects: list[Path], source: Source) -> None:
    """Raises `OSError` if a file in these folders is the live file itself, which would pass for its copy."""
    for project in projects:
        for name, path in source.files:
            refuse_link(project / name, path)


def refuse_link(copy: Path, live: Path) -> None:
    if copying.is_same(copy, live):
        raise OSError(
            f"{copy} is no copy: it is {live} itself, through a link or a mount. "
            "Put real, separate files in both places."
        )


def holds(copy: Path, source: BinaryIO, size: int, abort: threading.Event) -> bool:
    """Whether an archived file begins with the first `size` bytes of the source."""
    status = copying.status_of(copy)
    if status is None or not stat.S_ISREG(status.st_mode) or status.st_size < size:
        return False
    if copy.is_symlink() and os.path.samestat(status, os.fstat(source.fileno())):
        return False  # A deduplicator has linked it to the source, which may be removed next.
    return copying.begin_alike(source, copy, size, abort)


def earlier_copies(projects: Path, target: Path) -> list[Path]:
    return list(takewhile(is_taken, numbered_names(projects, target)))


def numbered_names(projects: Path, target: Path) -> Iterator[Path]:
    return layout.numbered(target, is_transcript=_is_transcript(projects, target))


def _is_transcript(projects: Path, target: Path) -> bool:
    return target.parent.parent == projects and names.is_current_or_numbered(target.name)


def is_taken(path: Path) -> bool:
    return copying.status_of(path, follow_symlink=False) is not None
