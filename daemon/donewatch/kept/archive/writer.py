"""Copies one session into an archive, and leaves it there with one current copy.

A session that has moved has a copy in its old project folder too: a twin. The twin's files are merged
into the new folder, and removed only once that is synced. A crash leaves the twin for the next copy.
"""

import os
import threading
from contextlib import suppress
from pathlib import Path
from typing import BinaryIO

from donewatch.claude import agent_files, names, reading
from donewatch.claude.project_search import ProjectSearch, everywhere
from donewatch.claude.session_files import Source
from donewatch.common import copying
from donewatch.kept.archive import Archive, comparing, folder
from donewatch.kept.archive.folder import LockedFolder


def add(
    archive: Archive,
    source: Source,
    abort: threading.Event,
    *,
    to_last_byte: bool,
    search: ProjectSearch = everywhere,
) -> str:
    """Returns what it did.

    Without `to_last_byte`, the transcript is copied to its last whole line, as a client may be writing.
    """
    transcript = source.transcript
    with folder.locked(archive.projects, transcript.name, abort) as destination:
        existing = archive.current_copies(transcript.name, search)
        own_project = archive.projects / transcript.parent.name
        comparing.refuse_links([own_project, *(copy.parent for copy in existing)], source)
        with copying.open_nonblocking(transcript) as file:
            whole_size = copying.size_of(file)
            size = whole_size if to_last_byte else reading.whole_lines_size(file, whole_size)
            longer = _longer_copy(destination, existing, file, size)
            project = longer.parent if longer else own_project
            destination.make_folders(project)
            if not longer:
                destination.put(file, size, project / transcript.name, is_current=True)
        for companion in source.companions:
            with copying.open_nonblocking(companion.path, follow_symlink=False) as file:
                is_current = not longer and companion.project == transcript.parent
                destination.put(file, copying.size_of(file), project / companion.name, is_current=is_current)
        for old_project in copying.distinct([project, *(copy.parent for copy in existing)])[1:]:
            _merge_twin(destination, old_project / transcript.name, project)
        destination.commit()
    return _summary(destination, longer)


def _longer_copy(destination: LockedFolder, existing: list[Path], file: BinaryIO, size: int) -> Path | None:
    """The largest archived copy of which the transcript is only the beginning, if there is one."""
    copies = [copy for current in existing for copy in (current, *destination.earlier_copies(current))]
    sizes = {copy: copy.stat().st_size for copy in copies if copy.is_file()}
    longer = sorted((copy for copy in sizes if sizes[copy] > size), key=sizes.__getitem__, reverse=True)
    return next((copy for copy in longer if destination.holds(copy, file, size)), None)


def _merge_twin(destination: LockedFolder, twin: Path, project: Path) -> None:
    old_project, side_folder = twin.parent, names.side_folder(twin.parent, names.id_as_spelled(twin))
    companions = [
        *copying.files_below(side_folder),
        *agent_files.files_of(old_project, names.session_id(twin)),
    ]
    targets = {path: project / path.relative_to(old_project) for path in companions if path.is_file()}
    # The twin comes last, since a session's next copy finds what is left over by the twin's name.
    for path in (*_earlier_copies_of(twin), twin):
        targets[path] = project / twin.name
    for path, target in targets.items():
        with copying.open_nonblocking(path) as file:
            destination.put(file, copying.size_of(file), target, is_current=False)
    destination.commit()
    for path in targets:
        path.unlink()
    for emptied in (*(Path(parent) for parent, _, _ in os.walk(side_folder, topdown=False)), old_project):
        with suppress(OSError):  # It holds other files.
            emptied.rmdir()


def _earlier_copies_of(twin: Path) -> list[Path]:
    """This lists the folder, since a user who deleted one of them has left a gap in the numbers."""
    own = (
        name
        for name in sorted(os.listdir(twin.parent))
        if names.id_as_spelled(name) == names.id_as_spelled(twin)
    )
    copies = map(twin.with_name, filter(names.is_archived_copy, own))
    return [copy for copy in copies if copy != twin and copy.is_file()]


def _summary(destination: LockedFolder, longer: Path | None) -> str:
    parts = [f"copied {destination.bytes_copied:,} bytes" if destination.bytes_copied else "already archived"]
    if longer:
        parts.append("the archive has a longer copy of the transcript")
    if kept := destination.numbered_copies:
        more = f" and {len(kept) - 1} more" if len(kept) > 1 else ""
        parts.append(f"an earlier copy differs, and is kept as {kept[0].name}{more}")
    return "; ".join(parts)
