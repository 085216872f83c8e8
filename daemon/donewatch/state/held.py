"""The transcripts that a script could take away before every archive had them.

They lie in the state until then. Each has a folder `held/<hash of the id>/<number>/`, with `event.json`
and `<project>/<id>.jsonl`.
"""

import glob
import hashlib
import os
import shutil
import time
from collections.abc import Collection, Iterator
from contextlib import suppress
from pathlib import Path
from sqlite3 import DatabaseError
from typing import BinaryIO, NamedTuple

from donewatch.claude import reading
from donewatch.disk import copying, places
from donewatch.sessions.event import Event
from donewatch.sessions.transcript import session_of
from donewatch.state.codec import pack, unpack
from donewatch.state.events import Origin

NAME = "held"
_EVENT = "event.json"


class Held(NamedTuple):
    transcript: Path
    event: Event
    """The event that the script ran on."""
    origin: Origin
    typed_at: float
    """The latest date of a prompt or marker in it."""


def folder_of(state: Path, session_id: str) -> Path:
    return state / NAME / hashlib.sha256(session_id.encode()).hexdigest()[:32]


def save(state: Path, file: BinaryIO, event: Event, commands: Collection[str]) -> None:
    """The transcript gets its name last, so one that has it is whole."""
    folder = folder_of(state, event.session_id) / str(time.time_ns())
    target = folder.joinpath(*Path(event.transcript).parts[-2:])
    try:
        places.make_private_folder(target.parent)
        with copying.temporary_copy(file, copying.size_of(file), folder / ".partial") as copy:
            session = session_of(event.session_id, commands, reading.chunks(copy))
            origin = Origin.of(session).including(event)
            with open(folder / _EVENT, "w", encoding="utf-8", opener=places.open_private) as about:
                print(pack((event, origin, session.typed_at)), file=about, flush=True)
                copying.sync(about.fileno())
            (folder / ".partial").rename(target)
    except OSError:
        shutil.rmtree(folder, ignore_errors=True)
        raise
    for parent in target.parents[:5]:
        copying.sync_folder(parent)


def each(state: Path, session_id: str | None = None) -> Iterator[Held]:
    """Those of one session, newest first, or else those of all."""
    folder, pattern = (folder_of(state, session_id), "*/*/*") if session_id else (state / NAME, "*/*/*/*")
    # Unlike `Path.glob`, this does not raise if a folder is removed meanwhile.
    names = glob.glob(pattern, root_dir=folder, include_hidden=True)
    return filter(None, (at(folder / name) for name in sorted(names, reverse=True)))


def at(transcript: Path) -> Held | None:
    with suppress(OSError, DatabaseError):
        text = (transcript.parents[1] / _EVENT).read_text(encoding="utf-8")
        return Held(transcript, *unpack(text, tuple[Event, Origin, float]))
    return None


def release(transcript: Path) -> None:
    shutil.rmtree(transcript.parents[1], ignore_errors=True)
    with suppress(OSError):  # The session has another.
        os.rmdir(transcript.parents[2])
