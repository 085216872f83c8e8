"""The files `created/<id>` in an archive. Each says when the session's transcript was first made.

Often nothing else tells a fork from its original, and a copy or a restore gives a file a new age.
"""

import math
import os
from collections.abc import Iterable
from contextlib import ExitStack, suppress
from functools import partial
from pathlib import Path

from donewatch.archive.layout import Archive
from donewatch.claude import folders, names
from donewatch.disk import copying, files, icloud


def time_of(paths: Iterable[str], archives: Iterable[Archive] = ()) -> float:
    """The earliest time that these files of one session, their archives or further `archives` show."""
    paths = list(paths)
    own = (Archive(Path(folders.root_of(path)).parent) for path in paths)
    recorded = (_recorded(archive, names.id_as_spelled(paths[0])) for archive in {*own, *archives})
    return min(*map(files.created_at, paths), *recorded)


def keep(archive: Archive, paths: list[str]) -> None:
    """Writes the session's file, unless it is there. A file that a crash has left empty is written again."""
    session = names.id_as_spelled(paths[0])
    is_there = _recorded(archive, session) < math.inf or icloud.is_evicted(archive.creation_record(session))
    if is_there or (time := time_of(paths)) == math.inf:
        return
    name = archive.creation_record(session).relative_to(archive.folder)
    with ExitStack() as stack:
        # All goes through one descriptor, so that nothing lands under the mount point of an unplugged disk.
        stack.callback(os.close, folder := os.open(archive.folder, os.O_RDONLY))
        os.stat(archive.projects.name, dir_fd=folder)
        with suppress(FileExistsError):
            os.mkdir(name.parent, 0o700, dir_fd=folder)
        with open(name, "wb", opener=partial(os.open, mode=0o600, dir_fd=folder)) as file:
            file.write(f"{time}\n".encode())
            file.flush()
            copying.sync(file.fileno())
    copying.sync_folder(archive.folder / name.parent)


def _recorded(archive: Archive, session: str) -> float:
    with suppress(OSError, ValueError):
        if (time := float(archive.creation_record(session).read_bytes())) > 0:
            return time
    return math.inf
