"""The files `forgotten/<id>` in an archive. Each holds the time at which `forget` was run on that session.

They keep a lost database, or a second machine, from copying the session again.
"""

import os
from collections.abc import Iterable, Mapping
from contextlib import suppress
from datetime import datetime
from pathlib import Path

from donewatch.archive.layout import Archive
from donewatch.claude import names
from donewatch.disk import copying, icloud
from donewatch.sessions.forgetting import Forgetting
from donewatch.text import iso_time

_NAME = "forgotten"
_PRECISION = 0.002


def time_of(archive: Archive, session_id: str) -> float:
    """0 if there is no such file. One that holds no time, or is evicted, is dated by its last change."""
    for file in _file_and_placeholder(archive, session_id):
        try:
            return datetime.fromisoformat(file.read_text(encoding="ascii").strip()).timestamp()
        except (FileNotFoundError, NotADirectoryError):
            continue
        except ValueError:
            return file.stat().st_mtime
    return 0


def times(archive: Archive) -> dict[str, float]:
    try:
        found = map(icloud.real_name, os.listdir(archive.folder / _NAME))
    except (FileNotFoundError, NotADirectoryError):
        return {}
    return {name: time_of(archive, name) for name in found if not name.startswith(".")}


def added_to(known: Mapping[str, Forgetting], archives: Iterable[Archive]) -> dict[str, Forgetting]:
    """What the state and the archives know between them. An archive that cannot be read is left out."""
    merged = dict(known)
    for archive in archives:
        with suppress(OSError):
            for session_id, at in times(archive).items():
                merged[session_id] = merged.get(session_id, Forgetting()).merged(Forgetting(at))
    return merged


def write(archive: Archive, session_id: str, at: float) -> None:
    """It never creates the archive, whose disk may just have been unplugged."""
    file = _file(archive, session_id)
    file.parent.mkdir(0o700, exist_ok=True)
    copying.write_whole(file, f"{iso_time(at)}\n".encode())
    for folder in file.parents[:2]:
        copying.sync_folder(folder)


def remove(archive: Archive, session_id: str) -> None:
    for file in _file_and_placeholder(archive, session_id):
        if os.path.lexists(file):  # A read-only disk refuses even a missing name.
            file.unlink(missing_ok=True)


def write_all(archive: Archive, known: Mapping[str, Forgetting]) -> None:
    """Makes the archive's files agree with what is known. An archive that is read-only is left as it is."""
    found = times(archive)
    for session_id, forgetting in known.items() if archive.projects.is_dir() else ():
        with suppress(OSError):
            if session_id in found:
                if found[session_id] <= forgetting.lifted_at + _PRECISION:
                    remove(archive, session_id)
            elif forgetting.is_in_force() and not _was_copied_since(archive, session_id, forgetting.at):
                write(archive, session_id, forgetting.at)


def _was_copied_since(archive: Archive, session_id: str, time: float) -> bool:
    """If so, another machine has lifted it, and the two must not take turns."""
    return any(copy.stat().st_ctime > time for copy in archive.copies_of(names.transcript_name(session_id)))


def _file(archive: Archive, session_id: str) -> Path:
    return archive.folder / _NAME / session_id


def _file_and_placeholder(archive: Archive, session_id: str) -> tuple[Path, Path]:
    file = _file(archive, session_id)
    return file, icloud.placeholder_of(file)
