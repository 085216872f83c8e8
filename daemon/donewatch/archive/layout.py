"""Where an archive keeps a session's files, and how it names its earlier copies and temporary files."""

import itertools
import os
import re
import zlib
from collections.abc import Iterator, Set
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from donewatch.claude import folders, names, session_files
from donewatch.claude.names import id_as_spelled, transcript_name
from donewatch.claude.session_files import ProjectSearch, everywhere

_NUMBER = re.compile(r"\.~\d+~\Z")
"""The ending of an earlier copy of any other file, as in `out.txt.~1~`."""
_LONGEST_STEM = 245
"""A name may have 255 bytes, and the number needs some of them."""


class Archive(NamedTuple):
    folder: Path

    @property
    def projects(self) -> Path:
        return folders.root_in(self.folder)

    def project_folders(self) -> list[str]:
        """Raises `OSError` if the archive is missing or cannot be read."""
        return sorted(entry.path for entry in folders.project_folders(str(self.projects)))

    def current_copies(self, name: str, search: ProjectSearch = everywhere) -> list[Path]:
        """The copies that have a transcript's own name. It looks in each folder that `search` gives."""
        paths = (f"{project}/{name}" for project in search(str(self.projects), name))
        return [Path(path) for path in paths if os.path.isfile(path)]

    def everything_of(self, session_ids: Set[str]) -> list[Path]:
        """Every file and side folder that holds a part of these sessions, whether it is current or not."""
        found: list[Path] = []
        transcript_names = set(map(names.transcript_name, session_ids))
        for project in map(Path, self.project_folders()):
            own = [name for name in os.listdir(project) if names.session_id(name) in session_ids]
            transcript_names.update(own)
            found += [project / name for name in own] + session_files.agent_files_of(project, *session_ids)
        leftovers = (self.projects / temporary_name(name) for name in transcript_names)
        return sorted([*found, *filter(os.path.lexists, leftovers)])


def other_copies_in(project: Path) -> dict[str, list[Path]]:
    """The numbered and conflict copies in a project folder, by the name of their transcript."""
    found: dict[str, list[Path]] = {}
    with suppress(FileNotFoundError, NotADirectoryError):
        for name in sorted(itertools.filterfalse(names.is_transcript, os.listdir(project))):
            if names.is_copy(name):
                found.setdefault(names.current_name(name), []).append(project / name)
    return found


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
