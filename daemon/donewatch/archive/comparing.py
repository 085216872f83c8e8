"""Tells whether an archive holds a session, by comparing the bytes. Nothing here writes."""

import os
import stat
import threading
from collections.abc import Iterator
from itertools import takewhile
from pathlib import Path
from typing import BinaryIO

from donewatch.archive import layout
from donewatch.archive.layout import Archive
from donewatch.claude import names
from donewatch.claude.session_files import ProjectSearch, Source, everywhere
from donewatch.disk import copying


def holds_session(
    archive: Archive, source: Source, abort: threading.Event, search: ProjectSearch = everywhere
) -> bool:
    """Whether one project folder holds every byte of the transcript, its side files and its agent files."""

    def holds_file(target: Path, path: Path) -> bool:
        copies = (target, *earlier_copies(archive.projects, target))
        with copying.open_nonblocking(path) as file:
            size = copying.size_of(file)
            return any(not copying.is_same(c, path) and holds(c, file, size, abort) for c in copies)

    return any(
        all(holds_file(current.parent / name, path) for name, path in source.files)
        for current in archive.current_copies(source.name, search)
    )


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
    is_transcript = target.parent.parent == projects and names.is_current_or_numbered(target.name)
    return layout.numbered(target, is_transcript=is_transcript)


def is_taken(path: Path) -> bool:
    return copying.status_of(path, follow_symlink=False) is not None
