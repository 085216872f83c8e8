"""The files `forgotten/<id>` in an archive. Each holds the time at which `forget` was run on that session.

They keep a lost database, or a second machine, from copying the session again.
"""

import os
from collections.abc import Mapping
from contextlib import suppress
from datetime import datetime
from pathlib import Path

from donewatch.archive.layout import Archive
from donewatch.claude import names
from donewatch.disk import copying, places
from donewatch.sessions.forgetting import Forgetting
from donewatch.text import iso_time

_NAME = "forgotten"
_PRECISION = 0.002


def time_of(archive: Archive, session_id: str) -> float:
    """It is 0 if there is no such file. One that holds no time is dated by its last change."""
    file = _file(archive, session_id)
    try:
        return datetime.fromisoformat(file.read_text(encoding="ascii").strip()).timestamp()
    except (FileNotFoundError, NotADirectoryError):
        return 0
    except ValueError:
        return file.stat().st_mtime


def times(archive: Archive) -> dict[str, float]:
    try:
        ids = [name for name in os.listdir(archive.folder / _NAME) if not name.startswith(".")]
    except (FileNotFoundError, NotADirectoryError):
        return {}
    return {session_id: time_of(archive, session_id) for session_id in ids}


def write(archive: Archive, session_id: str, at: float) -> None:
    """It never creates the archive, whose disk may just have been unplugged."""
    file = _file(archive, session_id)
    file.parent.mkdir(0o700, exist_ok=True)
    with open(file, "w", encoding="ascii", opener=places.open_private) as opened:
        print(iso_time(at), file=opened, flush=True)
        copying.sync(opened.fileno())
    for folder in file.parents[:2]:
        copying.sync_folder(folder)


def remove(archive: Archive, session_id: str) -> None:
    _file(archive, session_id).unlink(missing_ok=True)


def exchange(archive: Archive, known: Mapping[str, Forgetting]) -> dict[str, float]:
    """Makes the files agree with what the state knows, and returns those that are news to it."""
    found = times(archive)
    for session_id, forgetting in known.items() if archive.projects.is_dir() else ():
        at = found.get(session_id, 0)
        with suppress(OSError):  # The archive may be read-only. The state still knows.
            if at and at <= forgetting.lifted_at + _PRECISION:
                del found[session_id]
                remove(archive, session_id)
            elif (
                forgetting.is_in_force()
                and not at
                and not _was_copied_since(archive, session_id, forgetting.at)
            ):
                write(archive, session_id, forgetting.at)
    return {id_: at for id_, at in found.items() if at > known.get(id_, Forgetting()).at + _PRECISION}


def _was_copied_since(archive: Archive, session_id: str, time: float) -> bool:
    """If so, another machine has lifted it, and the two must not take turns."""
    return any(c.stat().st_ctime > time for c in archive.current_copies(names.transcript_name(session_id)))


def _file(archive: Archive, session_id: str) -> Path:
    return archive.folder / _NAME / session_id
