"""Where an archive keeps a session's files, and how it names its earlier copies and temporary files."""

import itertools
import os
import re
import shutil
import zlib
from collections.abc import Iterator, Set
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from donewatch.claude import folders, names, session_files
from donewatch.claude.names import id_as_spelled, transcript_name
from donewatch.disk import icloud

_NUMBER = re.compile(r"\.~\d+~\Z")
"""The ending of an earlier copy of any other file, as in `out.txt.~1~`."""
_LONGEST_STEM = 245
"""A name may have 255 bytes, and the number needs some of them."""


class Archive(NamedTuple):
    folder: Path

    @property
    def projects(self) -> Path:
        return folders.root_in(self.folder)

    def creation_record(self, session: str) -> Path:
        """See `created.py`."""
        return self.folder / "created" / session

    def project_folders(self) -> list[str]:
        """Raises `OSError` if the archive is missing or cannot be read."""
        return sorted(entry.path for entry in folders.project_folders(str(self.projects)))

    def listing(self) -> session_files.Listing:
        return session_files.Listing(self.projects, is_archive=True)

    def copies_of(self, transcript: str | Path) -> list[Path]:
        """A transcript's current, numbered and conflict copies."""
        found = self.listing().named_after(id_as_spelled(transcript))
        return [path for path in found if names.is_copy(path.name) and path.is_file()]

    def evicted_sessions(self) -> set[str]:
        """The ids of the copies that are only iCloud's placeholders here."""
        evicted = (icloud.real_name(path.name) for path in icloud.placeholders(self.projects, "*/*"))
        return set(map(names.session_id, filter(names.is_copy, evicted)))

    def evicted_companions(self) -> list[Path]:
        """iCloud's placeholders of side files and agent files."""
        patterns = "*/*/**/*", f"*/{session_files.AGENT_FILES}"
        return [path for pattern in patterns for path in icloud.placeholders(self.projects, pattern)]

    def everything_of(self, session_ids: Set[str]) -> list[Path]:
        """Every file and side folder that holds a part of these sessions, whether it is current or not."""
        found: list[Path] = []
        transcript_names = set(map(names.transcript_name, session_ids))
        for project in map(Path, self.project_folders()):
            own = [
                name
                for name in os.listdir(project)
                if names.session_id(icloud.real_name(name)) in session_ids
            ]
            transcript_names.update(own)
            found += [project / name for name in own] + session_files.agent_files_of(project, *session_ids)
        further = [self.projects / temporary_name(name) for name in transcript_names]
        further += map(self.creation_record, session_ids)
        return sorted([*found, *filter(os.path.lexists, (*further, *map(icloud.placeholder_of, further)))])


def remove(path: Path, *projects: Path) -> None:
    """Removes a file or a side folder. If it lay in one of these `projects`, its emptied folder goes too.

    That is because a project folder's name spells out the session's directory.
    """
    if path.is_dir() and not path.is_symlink():
        shutil.rmtree(path)
    else:
        path.unlink(missing_ok=True)
    if path.parent.parent in projects:
        with suppress(OSError):
            os.rmdir(path.parent)


def temporary_name(transcript: str) -> str:
    """A session always uses the same temporary name, so its next copy removes what a crash left behind."""
    return f".{zlib.crc32(os.fsencode(transcript)):08x}.partial"


def without_number(name: str) -> str:
    """The name that a side file or an agent file had before it became an earlier copy."""
    return _NUMBER.sub("", name)


def numbered(path: Path, *, is_transcript: bool) -> Iterator[Path]:
    """The names for a file's earlier copies, in order and without end."""
    stem = os.fsdecode(os.fsencode(without_number(path.name))[:_LONGEST_STEM])
    for number in itertools.count(1):
        yield path.with_name(
            transcript_name(id_as_spelled(path), number) if is_transcript else f"{stem}.~{number}~"
        )
