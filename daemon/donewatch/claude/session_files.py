"""Lists the files that make up a session in a root: its transcript, side files and agent files."""

import hashlib
import os
import stat
from pathlib import Path
from typing import NamedTuple

from donewatch.claude import agent_files, folders, names
from donewatch.claude.project_search import ProjectSearch, everywhere
from donewatch.common import copying, files


class Companion(NamedTuple):
    """A side file or an agent file."""

    path: Path
    project: Path
    """The project folder that it is in."""

    @property
    def name(self) -> Path:
        return self.path.relative_to(self.project)


class Source(NamedTuple):
    transcript: Path
    companions: list[Companion]
    fingerprint: int
    """A number that changes whenever one of these files does, or one is added or removed."""

    @property
    def files(self) -> list[tuple[Path, Path]]:
        """Each file's name inside a project folder, and its path. The transcript comes first."""
        return [(Path(self.transcript.name), self.transcript), *((c.name, c.path) for c in self.companions)]


def find(transcript: Path, search: ProjectSearch = everywhere) -> Source | None:
    """Returns None if the transcript is gone, or is not a regular file."""
    try:
        status = transcript.stat()
    except (FileNotFoundError, NotADirectoryError):
        return None
    if not stat.S_ISREG(status.st_mode):
        return None
    companions = []
    digest = hashlib.blake2b(b"%d" % files.stamp(status), digest_size=8)
    for project in _projects_with_files(transcript, search):
        agents = agent_files.files_of(project, names.session_id(transcript))
        for path in (
            *copying.files_below(names.side_folder(project, names.id_as_spelled(transcript))),
            *agents,
        ):
            # A symlink could lead to any of the user's files, and a pipe could block for ever.
            if stat.S_ISREG((status := path.lstat()).st_mode):
                companions.append(companion := Companion(path, project))
                digest.update(b"\0%b\0%d" % (bytes(companion.name), files.stamp(status)))
    return Source(transcript, companions, int.from_bytes(digest.digest(), signed=True))


def _projects_with_files(transcript: Path, search: ProjectSearch) -> list[Path]:
    """The transcript's own project folder, and then any in which a move has left its side folder."""
    session = names.id_as_spelled(transcript)
    projects = search(folders.root_of(transcript), session)
    others = [Path(project) for project in projects if os.path.isdir(f"{project}/{session}")]
    return copying.distinct([transcript.parent, *others])
