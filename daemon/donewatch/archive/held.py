"""The small archive `held/` in the state. It keeps a session safe from a script until the archives have it.

It lies on this machine's own disk, so a script never waits for a share. `delivery/attempt.py` fills it, and
`delivery/standing_order.py` empties it.
"""

import json
import os
import shutil
from contextlib import suppress
from pathlib import Path
from typing import BinaryIO

from donewatch.archive import layout, writer
from donewatch.archive.layout import Archive
from donewatch.claude import folders, names
from donewatch.claude.session_files import Listing, Source
from donewatch.disk import copying, files, places
from donewatch.disk.background import UNWATCHED, Heartbeat

NAME = "held"


def archive_in(state: Path) -> Archive:
    return Archive(state / NAME)


def has_any(state: Path) -> bool:
    return any(archive_in(state).projects.glob("*/*"))


def has(state: Path, transcript: str) -> bool:
    with suppress(OSError):
        return bool(archive_in(state).copies_of(transcript))
    return False


def created_in(state: Path) -> Archive:
    archive = archive_in(state)
    if not archive.projects.exists():
        places.make_private_folder(archive.projects)
        for folder in (archive.folder, state):
            copying.sync_folder(folder)
    return archive


def hold(state: Path, transcript: Path, file: BinaryIO, heartbeat: Heartbeat) -> None:
    """Adds a live session. `file` has the transcript's bytes, even if that has lost its name."""
    archive = created_in(state)
    listing = Listing(folders.root_of(transcript))
    named = listing.named_after(names.id_as_spelled(transcript))
    source = listing.source(transcript, os.fstat(file.fileno()), found=named)
    writer.add(archive, source, heartbeat, to_last_byte=True, opened=file)
    for namesake in (path for path in named if names.is_copy(path.name) and path != transcript):
        if status := copying.status_of_file(namesake):
            writer.add(archive, Source(namesake, status), heartbeat, to_last_byte=True, is_current=False)


def release(state: Path, sources: list[Source]) -> None:
    """Removes what is held of one session, unless a script has added to it since `sources` were found."""
    archive, transcript = archive_in(state), sources[0].transcript
    with writer.locked(archive.projects, sources[0].name, UNWATCHED):
        everything = archive.everything_of({names.session_id(transcript)})
        paths = [
            file for path in everything for file in (copying.files_below(path) if path.is_dir() else [path])
        ]
        compared = {stamp for source in sources for stamp in source.stamps()}
        if compared.issuperset(
            (str(p), files.stamp_of(p)) for p in paths if p.is_relative_to(archive.projects)
        ):
            # The transcripts go last, since what a crash leaves is found by their names.
            for path in sorted(everything, key=lambda path: names.is_copy(path.name)):
                layout.remove(path, archive.projects)


def recover(state: Path) -> None:
    """For the holder of the state's lock, before any script runs. It tidies what earlier runs have left."""
    for cut_off in archive_in(state).projects.glob(".*.partial"):
        cut_off.unlink()
    migrate(state)


def migrate(state: Path) -> None:
    """Moves the transcripts that version 0.4 has held into the archive, and holds their companions too.

    Each had a folder `held/<hash of the id>/<time>/`, with `event.json` and `<project>/<id>.jsonl`.
    """
    for session_folder in (state / NAME).glob("[0-9a-f]" * 32):
        for transcript in sorted(session_folder.glob("*/*/*")):
            was_at = transcript
            with suppress(OSError, ValueError):  # Without the event, only its companions are not found.
                was_at = Path(
                    json.loads((transcript.parents[1] / "event.json").read_bytes())[0]["transcript"]
                )
            with files.opened(transcript) as file:
                hold(state, was_at, file, UNWATCHED)
        shutil.rmtree(session_folder)
